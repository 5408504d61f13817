/* Memory that other code allocated. */
#include "runtime/context/process.h"
#include "runtime/memory/buffer.h"

#include <inttypes.h>

static cupola_status describe(uint64_t address, cupola_address_info *info) {
    unsigned type = 0, managed = 0;
    *info = (cupola_address_info){0};
    int attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    void *values[] = {&type,
                      &managed,
                      &info->device,
                      &info->base,
                      &info->bytes,
                      &info->device_address,
                      (void *)&info->host};
    CUresult result =
        cpl_driver.cuPointerGetAttributes(CPL_COUNT(attributes), attributes, values, address);
    if (result != CUDA_ERROR_INVALID_VALUE)
        CPL_TRY(cpl_driver_check(result, "cuPointerGetAttributes"));
    if (result != CUDA_SUCCESS || type == 0)
        *info = (cupola_address_info){.kind = CUPOLA_MEMORY_UNKNOWN, .device = -1};
    else
        info->kind = managed                      ? CUPOLA_MEMORY_MANAGED
                     : type == CU_MEMORYTYPE_HOST ? CUPOLA_MEMORY_PINNED
                                                  : CUPOLA_MEMORY_DEVICE;
    return CUPOLA_OK;
}

cupola_status cupola_address_describe(uint64_t address, cupola_address_info *info) {
    cupola_context *context;
    cupola_address_info found;
    CPL_TRY(cpl_context_current(&context));
    CPL_TRY(describe(address, &found));
    return cpl_report_write(info, &found, sizeof found);
}

static cupola_status check_extent(uint64_t address, uint64_t bytes, cupola_address_info *info) {
    CPL_TRY(describe(address, info));
    if (info->kind == CUPOLA_MEMORY_UNKNOWN)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "0x%" PRIx64 " is no device address in this process: it is an ordinary "
                        "host pointer (copy the data, or register it), memory that was freed, or a "
                        "pointer from another process (share it with an IPC handle)",
                        address);
    /* The driver gives no extent for some kinds of memory. */
    uint64_t room = info->base + info->bytes - address;
    if (info->bytes && address - info->base < info->bytes && bytes > room)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "%" PRIu64 " bytes at 0x%" PRIx64 " run past the end of the allocation, "
                        "which has %" PRIu64 " from there; check the shape, strides and dtype",
                        bytes, address, room);
    return CUPOLA_OK;
}

/* Memory on another device goes with that device's primary context, as the CUDA runtime has it. */
static cupola_status choose_context(const cupola_address_info *info, cupola_context **context) {
    cupola_context *current;
    CPL_TRY(cpl_context_current(&current));
    if (info->kind != CUPOLA_MEMORY_DEVICE || info->device == current->device) {
        *context = cupola_context_retain(current);
        return CUPOLA_OK;
    }
    CPL_TRY(cupola_context_primary(info->device, context));
    atomic_fetch_sub(&(*context)->users, 1);
    return CUPOLA_OK;
}

cupola_status cupola_buffer_wrap(uint64_t address, uint64_t bytes, unsigned flags,
                                 cupola_deleter deleter, void *owner, cupola_buffer **buffer) {
    cupola_context *context;
    CPL_TRY(cpl_context_current(&context));
    cupola_address_info info = {.kind = CUPOLA_MEMORY_DEVICE, .device = context->device};
    if (bytes > 0 && (!(flags & CUPOLA_WRAP_UNCHECKED) || address == 0))
        CPL_TRY(check_extent(address, bytes, &info));
    CPL_TRY(choose_context(&info, &context));
    cupola_status status = cpl_buffer_create(context, bytes, CPL_ORIGIN_FOREIGN, info.kind, buffer);
    cupola_context_release(context);
    CPL_TRY(status);
    cupola_buffer *wrapped = *buffer;
    wrapped->address = info.device_address ? info.device_address : address;
    wrapped->host = info.kind == CUPOLA_MEMORY_DEVICE ? NULL : info.host;
    wrapped->deleter = deleter;
    wrapped->owner = owner;
    wrapped->no_wait = !deleter || (flags & CUPOLA_WRAP_NO_WAIT);
    return CUPOLA_OK;
}
