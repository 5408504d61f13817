/* Transfers between contexts. The source's device lays the elements out as the result has them, and
 * they cross in one dense block. */
#include "array/elementwise.h"
#include "runtime/context/deferred.h"
#include "runtime/memory/copy.h"
#include "runtime/memory/pool.h"
#include "runtime/stream/slots.h"

#include <cupola/transfer.h>

/* The array itself if it has the dtype and strides of `model`, and otherwise such a copy. */
static cupola_status arrange(const cpl_operation *source, const cupola_array *array,
                             const cupola_array *model, cupola_array **result) {
    if (array->buffer->context == source->context)
        CPL_TRY(cpl_slots_order(source->stream, atomic_load(&array->buffer->used)));
    if (array->dtype == model->dtype &&
        cpl_strides_equal(array->ndim, array->shape, array->strides, model->strides)) {
        *result = cupola_array_retain((cupola_array *)array);
        return CUPOLA_OK;
    }
    cupola_array *image;
    CPL_TRY(cpl_operation_reserve(source, model->dtype, model->ndim, model->shape, model->strides,
                                  &image));
    return cpl_array_hand_out(cupola_array_assign(image, array, source->stream), image, result);
}

static cupola_pointer start_of(const cupola_array *array) {
    return (cupola_pointer){array->buffer, (uint64_t)array->offset};
}

static cupola_status send(const cpl_operation *source, const cupola_array *array,
                          cupola_stream *to_stream, cupola_array *to) {
    if (source->context == to_stream->context)
        return cupola_array_assign(to, array, to_stream);
    CPL_TRY(cpl_stream_forbid_capture(source->stream, "copy between devices"));
    CPL_TRY(cpl_stream_forbid_capture(to_stream, "copy between devices"));
    /* Only work that has been launched has left its stamps. */
    CPL_TRY(cpl_flush_deferred());
    cupola_array *image;
    CPL_TRY(arrange(source, array, to, &image));
    cupola_status status = cpl_copy_across(start_of(to), to_stream, start_of(image), source->stream,
                                           (uint64_t)(to->size * cpl_itemsize(to->dtype)));
    cupola_array_release(image);
    return status;
}

/* `from_stream` may be NULL. */
static cupola_status receive(const cpl_operation *target, const cupola_array *array,
                             cupola_stream *from_stream, cupola_array **result) {
    const cupola_array_options *options = &target->options;
    cupola_dtype dtype = options->dtype ? options->dtype : array->dtype;
    const int64_t *model = array->strides;
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_result_strides(options->order, dtype, array->ndim, array->shape, 1, &model, strides);
    cupola_array *made;
    CPL_TRY(cpl_operation_allocate(target, dtype, array->ndim, array->shape, strides, &made));
    if (array->size == 0)
        return cpl_array_hand_out(CUPOLA_OK, made, result);
    cpl_operation source;
    cupola_array_options sending = {sizeof sending, from_stream};
    cupola_status status = cpl_operation_begin(&source, &sending, 1, &array);
    if (status == CUPOLA_OK)
        status = cpl_operation_end(&source, send(&source, array, target->stream, made));
    return cpl_array_hand_out(status, made, result);
}

cupola_status cupola_array_copy_to_context(const cupola_array *array, cupola_context *context,
                                           const cupola_array_options *options,
                                           cupola_array **result) {
    cupola_array_options settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(context, &scope));
    cupola_stream *from_stream = NULL;
    if (settings.stream && settings.stream->context != scope.context) {
        from_stream = settings.stream;
        settings.stream = NULL;
    }
    cpl_operation target;
    cupola_status status =
        settings.out || (settings.pool && settings.pool->context != scope.context)
            ? cpl_fail(CUPOLA_ERROR_VALUE, "a copy to a context is a new array there, so it takes "
                                           "no output, and no pool of another context")
            : cpl_operation_prepare(&target, &settings, 0, NULL);
    if (status == CUPOLA_OK)
        status = receive(&target, array, from_stream, result);
    cpl_context_leave(&scope);
    return status;
}
