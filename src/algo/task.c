#include "algo/task.h"

#include "lazy/record/record.h"

static cpl_view view_of(const cupola_array *array) {
    return array && array->size > 0 ? (cpl_view){array->buffer, array->offset, NULL, array->dtype}
                                    : (cpl_view){0};
}

static bool defer(cpl_pipeline *pipeline, const cpl_task_request *request, cpl_task task) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    cpl_expression expression;
    expression.kind = CPL_EXPRESSION_TASK;
    expression.op = CUPOLA_OP_COPY;
    expression.dtype = request->arrays[0]->dtype;
    expression.term_count = request->count - 1;
    expression.ndim = 0;
    expression.shape = NULL;
    expression.target = view_of(request->arrays[0]);
    expression.task = task;
    expression.task.name = request->name;
    expression.task.written = request->written - 1;
    expression.task.may_report = request->may_report;
    for (int t = 0; t < expression.term_count; t++)
        expression.terms[t] = (cpl_term){CPL_TERM_VIEW, .view = view_of(request->arrays[1 + t])};
    return CPL_PIPELINE_OK(pipeline, cpl_record_task(pipeline->operation.stream, &expression));
}

bool cpl_pipeline_defer_launch(cpl_pipeline *pipeline, const cpl_task_request *request,
                               cupola_kernel *kernel, int64_t blocks, int64_t threads,
                               const void *parameters, size_t bytes) {
    if (!cpl_pipeline_check_blocks(pipeline, blocks))
        return false;
    return defer(pipeline, request,
                 (cpl_task){.kernel = kernel,
                            .blocks = (uint32_t)blocks,
                            .threads = (uint16_t)threads,
                            .arguments = parameters,
                            .bytes = (uint16_t)bytes});
}

bool cpl_pipeline_defer_call(cpl_pipeline *pipeline, const cpl_task_request *request,
                             const cpl_task_type *type, const void *arguments, size_t bytes) {
    return defer(pipeline, request,
                 (cpl_task){.type = type, .arguments = arguments, .bytes = (uint16_t)bytes});
}

static cupola_status clear_words(const void *words, const uint64_t *addresses,
                                 cupola_stream *stream) {
    return CPL_DRIVER(cuMemsetD32Async, (addresses[0], 0, *(const size_t *)words, stream->handle));
}

bool cpl_pipeline_defer_clear(cpl_pipeline *pipeline, const char *name, const cupola_array *array) {
    static const cpl_task_type clearing = {clear_words};
    const size_t words = array ? (size_t)(array->size * cpl_itemsize(array->dtype) / 4) : 0;
    return cpl_pipeline_defer_call(pipeline, &(cpl_task_request){name, 1, 1, {array}}, &clearing,
                                   &words, sizeof words);
}

static cupola_status call_now(const cpl_task_request *request, const cpl_task_type *type,
                              const void *arguments, cupola_stream *stream) {
    uint64_t addresses[CPL_MAX_TASK_ARRAYS] = {0};
    for (int i = 0; i < request->count; i++) {
        cupola_buffer *buffer = view_of(request->arrays[i]).buffer;
        if (buffer)
            CPL_TRY(cpl_flush_for_read(buffer, stream, NULL));
        if (buffer && i < request->written)
            CPL_TRY(cpl_flush_for_write(buffer));
    }
    for (int i = 0; i < request->count; i++) {
        cpl_view view = view_of(request->arrays[i]);
        if (!view.buffer)
            continue;
        if (!view.buffer->address)
            CPL_TRY(cpl_buffer_back_now(view.buffer, stream));
        CPL_TRY(cpl_buffer_use(view.buffer, stream));
        addresses[i] = view.buffer->address + (uint64_t)view.offset;
    }
    return cpl_stream_queued(stream, type->run(arguments, addresses, stream));
}

bool cpl_pipeline_call_now(cpl_pipeline *pipeline, const cpl_task_request *request,
                           const cpl_task_type *type, const void *arguments) {
    return CPL_PIPELINE_OK(pipeline,
                           call_now(request, type, arguments, pipeline->operation.stream));
}
