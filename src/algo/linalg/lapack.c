#include "algo/linalg/lapack.h"

#include "algo/task.h"
#include "base/memory.h"
#include "runtime/memory/buffer.h"

/* Batched routines count in ints, and their workspace grows with the batch. */
enum { MOST_BATCHED = 1 << 14, MOST_BATCHED_ELEMENTS = 1 << 26 };

/* A context's handles. The mutex keeps their stream from changing under a call. */
typedef struct solver_session {
    cpl_mutex mutex;
    const cpl_cusolver *solver;
    void *handle, *params, *jacobi_params;
} solver_session;

static cupola_status check(int code, const char *name) {
    if (code == 0)
        return CUPOLA_OK;
    if (code == CPL_CUSOLVER_ALLOC_FAILED)
        return cpl_fail(CUPOLA_ERROR_OUT_OF_MEMORY,
                        "cuSOLVER ran out of memory in %s; release some arrays", name);
    return cpl_fail(CUPOLA_ERROR_DRIVER,
                    "cuSOLVER failed in %s (cusolverStatus_t %d); the matrix may be too large for "
                    "it, or `python -m cupola info` may show libraries of different releases",
                    name, code);
}

static void end_session(void *data, bool has_handles) {
    solver_session *session = data;
    if (session->jacobi_params)
        session->solver->destroy_jacobi_params(session->jacobi_params);
    if (session->params)
        session->solver->destroy_params(session->params);
    if (session->handle && has_handles)
        session->solver->destroy(session->handle);
    free(session);
}

static cupola_status find_session(cupola_context *context, const char *name,
                                  solver_session **found) {
    if ((*found = cpl_context_attachment(context, CPL_OWNER_SOLVER)))
        return CUPOLA_OK;
    const cpl_cusolver *solver;
    CPL_TRY(cpl_cusolver_open(&solver));
    solver_session *made = cpl_malloc(sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *made = (solver_session){CPL_MUTEX_INIT, solver};
    cpl_wait_begin();
    int mode = cpl_capture_mode_relax(), code = solver->create(&made->handle);
    code = code ? code : solver->create_params(&made->params);
    code = code ? code : solver->create_jacobi_params(&made->jacobi_params);
    cpl_capture_mode_restore(mode);
    cpl_wait_end();
    if (code != 0) {
        end_session(made, true);
        return check(code, name);
    }
    *found = cpl_context_attach(context, CPL_OWNER_SOLVER, made, end_session);
    return CUPOLA_OK;
}

static solver_session *open_session(cpl_pipeline *pipeline, const cpl_stack *stack) {
    solver_session *session = NULL;
    return cpl_pipeline_check_gpu(pipeline, stack->name, "cuSOLVER") &&
                   CPL_PIPELINE_OK(pipeline,
                                   find_session(pipeline->operation.context, stack->name, &session))
               ? session
               : NULL;
}

const cpl_cusolver *cpl_pipeline_cusolver(cpl_pipeline *pipeline, const cpl_stack *stack) {
    const solver_session *session = open_session(pipeline, stack);
    return session ? session->solver : NULL;
}

typedef struct stack_run {
    solver_session *session;
    const cpl_stack *stack;
    cpl_lapack *call;
} stack_run;

static cupola_status run_stack(const void *arguments, const uint64_t *addresses,
                               cupola_stream *stream) {
    const stack_run *run = arguments;
    cpl_lapack *call = run->call;
    int64_t batch = call->count;
    call->work = addresses[1];
    cpl_wait_begin();
    cpl_lock(&run->session->mutex);
    int mode = cpl_capture_mode_relax();
    int code = call->solver->set_stream(call->handle, stream->handle);
    for (int64_t first = 0; first < run->stack->count && code == 0; first += batch) {
        call->count = (int)cpl_min(batch, run->stack->count - first);
        call->info = addresses[0] + (uint64_t)first * sizeof(int32_t);
        for (int i = 0; i < CPL_MAX_LAPACK_ARRAYS; i++)
            if (call->arrays[i])
                call->at[i] = addresses[2 + i] + (uint64_t)(first * call->arrays[i]->strides[0]);
        code = call->routine->run(call);
    }
    cpl_capture_mode_restore(mode);
    cpl_unlock(&run->session->mutex);
    cpl_wait_end();
    return check(code, run->stack->name);
}

static cupola_status measure(solver_session *session, const cpl_stack *stack, cpl_lapack *call) {
    call->solver = session->solver;
    call->handle = session->handle;
    call->params = session->params;
    call->jacobi_params = session->jacobi_params;
    call->type = cpl_dtypes[stack->dtype].blas_type;
    call->real_type = cpl_dtypes[cpl_dtype_real(stack->dtype)].blas_type;
    call->precision = cpl_blas_precision(stack->dtype);
    call->itemsize = (size_t)cpl_itemsize(stack->dtype);
    int64_t fitting = MOST_BATCHED_ELEMENTS / (stack->rows * stack->columns);
    call->count = !call->routine->is_batched
                      ? 1
                      : (int)cpl_max(cpl_min(cpl_min(stack->count, MOST_BATCHED), fitting), 1);
    call->work_bytes = call->host_bytes = 0;
    if (!call->routine->measure)
        return CUPOLA_OK;
    cpl_lock(&session->mutex);
    int code = call->routine->measure(call);
    cpl_unlock(&session->mutex);
    return check(code, stack->name);
}

const cupola_array *cpl_pipeline_lapack(cpl_pipeline *pipeline, const cpl_stack *stack,
                                        cpl_lapack *call) {
    static const cpl_task_type type = {run_stack};
    const stack_run run = {open_session(pipeline, stack), stack, call};
    if (!run.session || !CPL_PIPELINE_OK(pipeline, measure(run.session, stack, call)))
        return NULL;
    if ((call->routine->works_with_host || call->host_bytes) &&
        cpl_stream_is_capturing(pipeline->operation.stream))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_STATE,
                                 "cuSOLVER's %s works with the host, so it cannot be part of a "
                                 "graph; call it before or after the capture",
                                 stack->name);
    const cupola_array *info = cpl_stack_reserve_flags(pipeline, stack);
    const cupola_array *work =
        cpl_pipeline_reserve(pipeline, CUPOLA_UINT8, 1, &(int64_t){(int64_t)call->work_bytes});
    cpl_task_request request = {
        stack->name, 2 + CPL_MAX_LAPACK_ARRAYS, 2 + CPL_MAX_LAPACK_ARRAYS, {info, work}};
    for (int i = 0; i < CPL_MAX_LAPACK_ARRAYS; i++)
        request.arrays[2 + i] = call->arrays[i];
    call->host_work = call->host_bytes ? cpl_malloc(call->host_bytes) : NULL;
    if (call->host_bytes && !call->host_work)
        pipeline->status = CUPOLA_ERROR_OUT_OF_MEMORY;
    cpl_pipeline_call_now(pipeline, &request, &type, &run);
    if (call->host_work) {
        /* The stream may still be copying to or from it. */
        cupola_status status = cpl_stream_finish(pipeline->operation.stream);
        pipeline->status = pipeline->status == CUPOLA_OK ? status : pipeline->status;
        free(call->host_work);
    }
    cpl_pipeline_drop(pipeline, work);
    return pipeline->status == CUPOLA_OK ? info : NULL;
}

const cupola_array *cpl_pipeline_addresses(cpl_pipeline *pipeline, const cupola_array **matrices) {
    const cupola_array *given = *matrices;
    cupola_array *copy =
        given ? cpl_pipeline_empty(pipeline, given->dtype, given->ndim, given->shape) : NULL;
    if (!cpl_pipeline_assign(pipeline, copy, given))
        return NULL;
    cpl_pipeline_drop(pipeline, given);
    *matrices = copy;
    return CPL_PIPELINE_CALL(pipeline, cupola_array_sequence, CUPOLA_INT64,
                             cupola_scalar_int((int64_t)copy->buffer->address + copy->offset),
                             cupola_scalar_int(copy->strides[0]), copy->shape[0]);
}
