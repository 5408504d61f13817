/* A plan owns no workspace: each run takes one from the pool. So one plan serves any stream.
 *
 * Pending work and graphs hold references to a plan, but only the cache destroys cuFFT's handle,
 * since that takes a wait for the context, which is not possible wherever a reference may go. */
#include "algo/fft/plans.h"

#include "algo/task.h"
#include "base/memory.h"
#include "runtime/context/deferred.h"
#include "runtime/context/in_callback.h"
#include "runtime/memory/buffer.h"
#include "runtime/stream/capture.h"
#include "vendor/cufft.h"

#include <cupola/fft.h>

#include <string.h>

enum { KEPT_PLANS = 32, LARGEST_RADIX = 127 };

typedef struct fft_plan {
    cpl_refcount references;
    cpl_fft_shape shape;
    const cpl_cufft *cufft;
    int handle;
    size_t work_bytes;
    struct fft_plan *older;
    cpl_mutex mutex; /* for a run, which sets its stream and workspace */
} fft_plan;

typedef struct plan_cache {
    cpl_mutex mutex;
    fft_plan *newest;
} plan_cache;

static void release_plan(fft_plan *plan) {
    if (cpl_release(&plan->references))
        free(plan);
}

static void destroy_plans(fft_plan *plan, bool has_handles) {
    while (plan) {
        fft_plan *older = plan->older;
        if (has_handles)
            plan->cufft->destroy(plan->handle);
        release_plan(plan);
        plan = older;
    }
}

static void destroy_cache(void *cache, bool has_handles) {
    destroy_plans(((plan_cache *)cache)->newest, has_handles);
    free(cache);
}

static cupola_status find_cache(cupola_context *context, plan_cache **cache) {
    if ((*cache = cpl_context_attachment(context, CPL_OWNER_FFT)))
        return CUPOLA_OK;
    plan_cache *made = cpl_malloc(sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *made = (plan_cache){CPL_MUTEX_INIT};
    *cache = cpl_context_attach(context, CPL_OWNER_FFT, made, destroy_cache);
    return CUPOLA_OK;
}

/* Destroys the plans beyond the newest `kept` that nothing else refers to. During a capture, that
 * is left to a later call. */
static void trim(cupola_context *context, plan_cache *cache, int kept) {
    if (!cpl_whole_wait_begin(context))
        return;
    fft_plan *unused = NULL;
    cpl_lock(&cache->mutex);
    for (fft_plan **link = &cache->newest, *plan; (plan = *link);) {
        if (kept-- > 0 || atomic_load(&plan->references) > 1) {
            link = &plan->older;
        } else {
            *link = plan->older;
            plan->older = unused;
            unused = plan;
        }
    }
    cpl_unlock(&cache->mutex);
    if (unused)
        cpl_driver.cuCtxSynchronize();
    destroy_plans(unused, true);
    cpl_whole_wait_end(context);
}

static cupola_status check(int code, const cpl_fft_shape *shape) {
    if (code == 0)
        return CUPOLA_OK;
    bool lacks_memory = code == CPL_CUFFT_ALLOC_FAILED;
    return cpl_fail(lacks_memory ? CUPOLA_ERROR_OUT_OF_MEMORY : CUPOLA_ERROR_DRIVER,
                    "cuFFT %s (cufftResult %d) for %lld transforms of the lengths %s; free some "
                    "memory, work in parts, or pad to lengths with no prime factor above 7",
                    lacks_memory ? "ran out of memory" : "failed", code, (long long)shape->count,
                    cpl_shape_format(shape->rank, shape->lengths).text);
}

static int make_handle(fft_plan *plan) {
    const cpl_cufft *cufft = plan->cufft;
    const cpl_fft_shape *shape = &plan->shape;
    bool to_real = cpl_dtype_is_float(shape->to), from_real = cpl_dtype_is_float(shape->from);
    int64_t halved[CPL_MAX_FFT_RANK];
    memcpy(halved, shape->lengths, sizeof halved);
    halved[shape->rank - 1] = halved[shape->rank - 1] / 2 + 1;
    /* With no extents, cuFFT takes the transforms to follow each other. */
    const int64_t *in = !shape->is_interleaved ? NULL : to_real ? halved : shape->lengths;
    const int64_t *out = !shape->is_interleaved ? NULL : from_real ? halved : shape->lengths;
    int64_t stride = shape->is_interleaved ? shape->count : 1;
    int from = cpl_dtypes[shape->from].blas_type, to = cpl_dtypes[shape->to].blas_type;
    int code = cufft->create(&plan->handle);
    if (code != 0)
        return code;
    if ((code = cufft->set_auto_allocation(plan->handle, false)) == 0)
        code =
            cufft->make_plan(plan->handle, shape->rank, shape->lengths, in, stride, 1, from, out,
                             stride, 1, to, shape->count, &plan->work_bytes, to_real ? from : to);
    if (code != 0)
        cufft->destroy(plan->handle);
    return code;
}

/* For those, cuFFT uses Bluestein's method, and waits for the whole context as it plans. */
static bool has_large_factor(const cpl_fft_shape *shape) {
    for (int i = 0; i < shape->rank; i++) {
        int64_t rest = shape->lengths[i];
        for (int factor = 2; factor <= LARGEST_RADIX; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest > 1)
            return true;
    }
    return false;
}

static cupola_status complete_plan(fft_plan *plan, const cupola_stream *stream) {
    bool waits = has_large_factor(&plan->shape);
    if (waits && (cpl_stream_is_capturing(stream) || !cpl_whole_wait_begin(stream->context)))
        return cpl_fail(CUPOLA_ERROR_STATE,
                        "cuFFT cannot plan for the lengths %s, with a prime factor above %d, while "
                        "a graph is being captured; run that transform once before the capture",
                        cpl_shape_format(plan->shape.rank, plan->shape.lengths).text,
                        LARGEST_RADIX);
    cpl_wait_begin();
    int mode = cpl_capture_mode_relax(), code = make_handle(plan);
    /* cuFFT fills its tables on the legacy stream, which others need not wait for. */
    if (code == 0)
        cpl_driver.cuStreamSynchronize(NULL);
    cpl_capture_mode_restore(mode);
    cpl_wait_end();
    if (waits)
        cpl_whole_wait_end(stream->context);
    return check(code, &plan->shape);
}

static cupola_status make_plan(const cupola_stream *stream, plan_cache *cache,
                               const cpl_fft_shape *shape, fft_plan **retained) {
    cupola_context *context = stream->context;
    fft_plan *plan = cpl_malloc(sizeof *plan);
    if (!plan)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *plan = (fft_plan){2, *shape, .mutex = CPL_MUTEX_INIT};
    cupola_status status = cpl_cufft_open(&plan->cufft);
    if (status == CUPOLA_OK) {
        trim(context, cache, KEPT_PLANS - 1);
        status = complete_plan(plan, stream);
    }
    /* cuFFT cannot use what the pool holds, and has several codes for a lack of memory. */
    if (status != CUPOLA_OK && status != CUPOLA_ERROR_STATE && plan->cufft &&
        cpl_buffer_make_room(context) == CUPOLA_OK) {
        trim(context, cache, 0);
        status = complete_plan(plan, stream);
    }
    if (status != CUPOLA_OK) {
        free(plan);
        return status;
    }
    cpl_lock(&cache->mutex);
    plan->older = cache->newest;
    *retained = cache->newest = plan;
    cpl_unlock(&cache->mutex);
    return CUPOLA_OK;
}

static cupola_status find_plan(const cupola_stream *stream, const cpl_fft_shape *shape,
                               fft_plan **retained) {
    plan_cache *cache;
    CPL_TRY(find_cache(stream->context, &cache));
    cpl_lock(&cache->mutex);
    fft_plan **link = &cache->newest, *plan;
    while ((plan = *link) && memcmp(&plan->shape, shape, sizeof *shape) != 0)
        link = &plan->older;
    if (plan) {
        *link = plan->older;
        plan->older = cache->newest;
        *retained = cache->newest = plan;
        cpl_retain(&plan->references);
    }
    cpl_unlock(&cache->mutex);
    return plan ? CUPOLA_OK : make_plan(stream, cache, shape, retained);
}

typedef struct fft_run {
    fft_plan *plan;
    int direction;
} fft_run;

static void retain_captured(void *plan, const cpl_capture *capture) {
    (void)capture;
    cpl_retain(&((fft_plan *)plan)->references);
}

static void release_captured(void *plan, const cpl_capture *capture) {
    (void)capture;
    release_plan(plan);
}

static void retain_run(const void *run) {
    cpl_retain(&((const fft_run *)run)->plan->references);
}

static void release_run(const void *run) {
    release_plan(((const fft_run *)run)->plan);
}

static cupola_status execute(const void *arguments, const uint64_t *addresses,
                             cupola_stream *stream) {
    static const cpl_resource_type plan_type = {retain_captured, release_captured};
    const fft_run *run = arguments;
    fft_plan *plan = run->plan;
    if (stream->capture)
        CPL_TRY(cpl_capture_hold(stream->capture, &plan_type, plan));
    uint64_t out = addresses[0], work = addresses[1], in = addresses[2];
    cpl_lock(&plan->mutex);
    int code = plan->cufft->set_stream(plan->handle, stream->handle);
    if (code == 0 && work)
        code = plan->cufft->set_work_area(plan->handle, work);
    if (code == 0)
        code = plan->cufft->execute(plan->handle, in ? in : out, out, run->direction);
    cpl_unlock(&plan->mutex);
    return check(code, &plan->shape);
}

bool cpl_pipeline_run_fft(cpl_pipeline *pipeline, const cpl_fft_shape *shape, bool is_inverse,
                          const cupola_array *in, const cupola_array *out) {
    static const cpl_task_type type = {execute, retain_run, release_run};
    fft_run run = {NULL, is_inverse ? CPL_CUFFT_INVERSE : CPL_CUFFT_FORWARD};
    if (!CPL_PIPELINE_OK(pipeline, find_plan(pipeline->operation.stream, shape, &run.plan)))
        return false;
    int64_t work_bytes = (int64_t)run.plan->work_bytes;
    const cupola_array *work =
        work_bytes ? cpl_pipeline_reserve(pipeline, CUPOLA_UINT8, 1, &work_bytes) : NULL;
    const cpl_task_request request = {is_inverse ? "ifft" : "fft",
                                      3,
                                      cpl_dtype_is_float(shape->to) ? 3 : 2,
                                      {out, work, in == out ? NULL : in}};
    cpl_pipeline_defer_call(pipeline, &request, &type, &run, sizeof run);
    cpl_pipeline_drop(pipeline, work);
    release_plan(run.plan);
    return pipeline->status == CUPOLA_OK;
}

cupola_status cupola_fft_plan_count(int *count) {
    cupola_context *context;
    plan_cache *cache;
    CPL_TRY(cpl_context_current(&context));
    CPL_TRY(find_cache(context, &cache));
    *count = 0;
    cpl_lock(&cache->mutex);
    for (const fft_plan *plan = cache->newest; plan; plan = plan->older)
        ++*count;
    cpl_unlock(&cache->mutex);
    return CUPOLA_OK;
}

cupola_status cupola_fft_clear_plans(void) {
    cupola_context *context;
    plan_cache *cache;
    CPL_TRY(cpl_context_current(&context));
    CPL_TRY(find_cache(context, &cache));
    CPL_TRY(cpl_flush_deferred());
    cpl_postponed_run();
    trim(context, cache, 0);
    return CUPOLA_OK;
}
