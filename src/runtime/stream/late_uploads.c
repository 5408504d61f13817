#include "runtime/stream/late_uploads.h"

#include "runtime/context/client.h"

cupola_status cpl_late_uploads_add(cupola_context *context) {
    CUevent event = atomic_load(&context->last_upload), none = NULL;
    if (!event) {
        CPL_TRY(CPL_DRIVER(cuEventCreate, (&event, CU_EVENT_DISABLE_TIMING)));
        if (!atomic_compare_exchange_strong(&context->last_upload, &none, event))
            cpl_driver.cuEventDestroy(event);
    }
    CPL_TRY(CPL_DRIVER(cuEventRecord, (atomic_load(&context->last_upload), NULL)));
    atomic_fetch_add(&context->uploads_begun, 1);
    return CUPOLA_OK;
}

cupola_status cpl_late_uploads_await_slowly(cupola_context *context) {
    uint64_t begun = atomic_load(&context->uploads_begun);
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(context, &scope));
    cpl_wait_begin();
    cupola_status status = CPL_DRIVER(cuEventSynchronize, (atomic_load(&context->last_upload)));
    cpl_wait_end();
    cpl_context_leave(&scope);
    if (status == CUPOLA_OK)
        atomic_store(&context->uploads_arrived, begun);
    return status;
}

static void destroy_event(cupola_context *context) {
    if (context->last_upload)
        cpl_driver.cuEventDestroy(context->last_upload);
}

CPL_CLIENT(1, .destroy_handles = destroy_event)
