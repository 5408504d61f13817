#include "runtime/context/disposal.h"
#include "runtime/memory/buffer.h"
#include "runtime/stream/event.h"

#include <cupola/ipc.h>

#include <string.h>

static cupola_status export_memory(uint64_t address, cupola_ipc_memory *handle) {
    CUdeviceptr base;
    size_t bytes;
    CUipcMemHandle allocation;
    CPL_TRY(CPL_DRIVER(cuMemGetAddressRange, (&base, &bytes, address)));
    CPL_TRY(CPL_DRIVER(cuIpcGetMemHandle, (&allocation, base)));
    memcpy(handle->allocation, &allocation, sizeof allocation);
    handle->offset = address - base;
    return CUPOLA_OK;
}

cupola_status cupola_ipc_export_memory(cupola_pointer pointer, cupola_ipc_memory *handle) {
    uint64_t address;
    cpl_call call;
    CPL_TRY(cpl_pointer_expose(pointer, 0, &address));
    CPL_TRY(cpl_call_begin(pointer.buffer ? pointer.buffer->context : NULL, NULL, &call));
    return cpl_call_end(&call, export_memory(address, handle));
}

static cupola_status wrap_opened(cupola_context *context, CUdeviceptr opened, uint64_t offset,
                                 cupola_buffer **buffer) {
    CUdeviceptr base;
    size_t bytes;
    CPL_TRY(CPL_DRIVER(cuMemGetAddressRange, (&base, &bytes, opened)));
    uint64_t room = base + bytes - opened;
    if (offset > room)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the IPC handle points past the end of its allocation; "
                                            "pass it on as it was exported");
    CPL_TRY(
        cpl_buffer_create(context, room - offset, CPL_ORIGIN_IPC, CUPOLA_MEMORY_DEVICE, buffer));
    (*buffer)->ipc_base = opened;
    (*buffer)->address = opened + offset;
    return CUPOLA_OK;
}

cupola_status cupola_ipc_open_memory(const cupola_ipc_memory *handle, cupola_buffer **buffer) {
    cupola_context *context;
    CUipcMemHandle allocation;
    CUdeviceptr opened;
    memcpy(&allocation, handle->allocation, sizeof allocation);
    CPL_TRY(cpl_context_current(&context));
    cupola_status status =
        CPL_DRIVER(cuIpcOpenMemHandle, (&opened, allocation, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    if (status != CUPOLA_OK) {
        cpl_error_explain("cannot open the IPC handle, which must come from another process that "
                          "still holds the memory");
        return status;
    }
    status = wrap_opened(context, opened, handle->offset, buffer);
    if (status != CUPOLA_OK)
        cpl_dispose(context, (cpl_disposal){CPL_DISPOSE_IPC, .number = opened});
    return status;
}

cupola_status cupola_ipc_export_event(cupola_event *event, cupola_ipc_event *handle) {
    if (!(event->flags & CUPOLA_EVENT_INTERPROCESS))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "this event cannot be shared; create it with the INTERPROCESS flag");
    cpl_call call;
    CUipcEventHandle exported;
    CPL_TRY(cpl_call_begin(event->context, NULL, &call));
    CPL_TRY(cpl_call_end(&call, CPL_DRIVER(cuIpcGetEventHandle, (&exported, event->handle))));
    memcpy(handle->event, &exported, sizeof exported);
    return CUPOLA_OK;
}

cupola_status cupola_ipc_open_event(const cupola_ipc_event *handle, cupola_event **event) {
    cupola_context *context;
    CUipcEventHandle exported;
    CUevent opened;
    memcpy(&exported, handle->event, sizeof exported);
    CPL_TRY(cpl_context_current(&context));
    CPL_TRY(CPL_DRIVER(cuIpcOpenEventHandle, (&opened, exported)));
    return cpl_event_adopt(context, opened, CUPOLA_EVENT_INTERPROCESS | CUPOLA_EVENT_DISABLE_TIMING,
                           event);
}
