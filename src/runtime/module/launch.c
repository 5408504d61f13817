#include "base/memory.h"
#include "runtime/context/client.h"
#include "runtime/context/deferred.h"
#include "runtime/memory/copy.h"
#include "runtime/module/arguments.h"
#include "runtime/module/placement.h"
#include "runtime/profile/profile.h"
#include "runtime/stream/capture.h"

#include <inttypes.h>

/* Every launch touches both, so they share a cache line. */
static _Alignas(16) struct {
    atomic_uint_fast64_t count;
    /* There are several devices or contexts. Until then, no launch need ask where it belongs. */
    atomic_bool have_choice;
} launches;

static cupola_status note_context(cupola_context *context) {
    static atomic_bool had_one;
    (void)context;
    int devices = 0;
    if (atomic_exchange(&had_one, true) || cpl_driver.cuDeviceGetCount(&devices) || devices > 1)
        atomic_store(&launches.have_choice, true);
    return CUPOLA_OK;
}

CPL_CLIENT(1, .open_context = note_context)

typedef struct launch {
    cupola_kernel *kernel;
    const unsigned *grid, *block;
    unsigned shared_bytes;
    cupola_stream *stream;
    const void *parameters;
    size_t bytes;
    bool cooperative;
    const char *label; /* for the profile, or NULL for the kernel's name */
} launch;

uint64_t cupola_launch_count(void) {
    /* Programs count on a write or a reduction having been launched. A failure stays for later. */
    if (cpl_has_deferred_work())
        (void)cpl_deferred.flush(CPL_FLUSH_EFFECTS);
    return atomic_load(&launches.count);
}

void cpl_launches_count(int count) {
    atomic_fetch_add_explicit(&launches.count, (uint64_t)count, memory_order_relaxed);
}

static inline cupola_status issue_plain(const launch *work) {
    size_t bytes = work->bytes;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)work->parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    const unsigned *grid = work->grid, *block = work->block;
    CUlaunchConfig config = {grid[0],
                             grid[1],
                             grid[2],
                             block[0],
                             block[1],
                             block[2],
                             work->shared_bytes,
                             work->stream->handle};
    /* This form is a little quicker. Messages keep the name that programs know. */
    return cpl_driver_check(
        cpl_driver.cuLaunchKernelEx(&config, work->kernel->handle, NULL, bytes ? extra : NULL),
        "cuLaunchKernel");
}

static cupola_status issue_cooperative(const launch *work) {
    const cupola_signature *signature = work->kernel->signature;
    if (!signature)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED, "a cooperative launch needs the kernel's "
                                                  "signature; load it from source, PTX or a cubin");
    void **pointers = (void **)cpl_calloc((size_t)signature->parameter_count, sizeof *pointers);
    if (!pointers)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < signature->parameter_count; i++)
        pointers[i] = (char *)work->parameters + signature->parameters[i].offset;
    const unsigned *grid = work->grid, *block = work->block;
    cupola_status status =
        CPL_DRIVER(cuLaunchCooperativeKernel,
                   (work->kernel->handle, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                    work->shared_bytes, work->stream->handle, pointers));
    free((void *)pointers);
    return status;
}

static void retain_captured(void *kernel, const cpl_capture *capture) {
    (void)capture;
    cupola_kernel_retain(kernel);
}

static void release_captured(void *kernel, const cpl_capture *capture) {
    (void)capture;
    cupola_kernel_release(kernel);
}

static const cpl_resource_type kernel_type = {retain_captured, release_captured};

/* Everything that an ordinary launch on a GPU can skip. */
__attribute__((noinline)) static cupola_status issue_attended(const launch *work) {
    cupola_stream *stream = work->stream;
    if (stream->capture) {
        CPL_TRY(cpl_capture_hold(stream->capture, &kernel_type, work->kernel));
        atomic_fetch_add(&stream->capture->kernel_count, 1);
    }
    bool checking = cupola_checking() && !stream->capture;
    /* The CPU device runs the kernel within the call. */
    bool blocks = checking || stream->context->is_cpu;
    cpl_span *span =
        cpl_span_begin(CPL_SPAN_KERNEL, work->label ? work->label : work->kernel->name, 0, stream);
    if (blocks)
        cpl_wait_begin();
    cupola_status status = work->cooperative ? issue_cooperative(work) : issue_plain(work);
    cpl_span_end(span, status);
    /* On the CPU device a wait would hide streams that nothing else orders. */
    if (status == CUPOLA_OK && checking && !stream->context->is_cpu) {
        status = CPL_DRIVER(cuStreamSynchronize, (stream->handle));
        if (status != CUPOLA_OK)
            cpl_error_explain("kernel '%s' faulted", work->kernel->name);
    }
    if (blocks)
        cpl_wait_end();
    return status;
}

__attribute__((always_inline)) static inline cupola_status issue(const launch *work,
                                                                 bool is_tracked) {
    cupola_stream *stream = work->stream;
    bool attended = stream->capture || stream->context->is_cpu || work->cooperative ||
                    atomic_load_explicit(&cpl_observers, memory_order_relaxed);
    cupola_status status = (is_tracked ? cpl_stream_queued_tracked : cpl_stream_queued)(
        stream, __builtin_expect(attended, 0) ? issue_attended(work) : issue_plain(work));
    if (status == CUPOLA_OK)
        atomic_fetch_add_explicit(&launches.count, 1, memory_order_relaxed);
    else if (!cpl_driver_is_fault(cupola_error_driver_code()))
        cpl_error_explain("kernel '%s'", work->kernel->name);
    return status;
}

cupola_status cpl_launch(cupola_kernel *kernel, const unsigned grid[3], const unsigned block[3],
                         unsigned shared_bytes, cupola_stream *stream, const void *parameters,
                         size_t bytes) {
    return issue(&(launch){kernel, grid, block, shared_bytes, stream, parameters, bytes}, true);
}

cupola_status cpl_launch_labelled(const char *label, cupola_kernel *kernel, const unsigned grid[3],
                                  const unsigned block[3], cupola_stream *stream,
                                  const void *parameters, size_t bytes) {
    return issue(&(launch){kernel, grid, block, 0, stream, parameters, bytes, false, label}, true);
}

static cupola_status refuse_shape(void) {
    cpl_error_set_driver_code(CUDA_ERROR_INVALID_VALUE);
    return CUPOLA_ERROR_VALUE;
}

static inline cupola_status read_extents(const cupola_kernel *kernel, const char *what,
                                         const int64_t given[3], const int64_t limits[3],
                                         unsigned extents[3]) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = given[axis] + (given[axis] == 0 && axis > 0);
        if (extent < 1 || extent > limits[axis]) {
            cpl_error_set("the %s of kernel '%s' is %" PRId64 " along %c, where the device allows "
                          "1 to %" PRId64,
                          what, kernel->name, extent, "xyz"[axis], limits[axis]);
            return refuse_shape();
        }
        extents[axis] = (unsigned)extent;
    }
    return CUPOLA_OK;
}

/* The same on every device that CUDA 12 and 13 support. */
enum { MAX_BLOCK_THREADS = 1024 };
static const int64_t grid_limits[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
static const int64_t block_limits[3] = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64};

static cupola_status refuse_threads(const cupola_kernel *kernel, unsigned threads) {
    if (threads > MAX_BLOCK_THREADS)
        cpl_error_set("a block of kernel '%s' has %u threads, and the device's limit is %d; use "
                      "smaller blocks and more of them",
                      kernel->name, threads, MAX_BLOCK_THREADS);
    else
        cpl_error_set("a block of kernel '%s' has %u threads, and its registers or "
                      "__launch_bounds__ set a limit of %d; use smaller blocks, or -maxrregcount",
                      kernel->name, threads, kernel->max_threads);
    return refuse_shape();
}

__attribute__((cold)) static cupola_status allow_shared(cupola_kernel *kernel, int64_t bytes) {
    int room = kernel->module->context->max_shared_bytes - kernel->static_shared_bytes;
    if (bytes >= 0 && bytes <= room)
        return cupola_kernel_set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           (int)bytes);
    cpl_error_set("kernel '%s' is given %" PRId64 " bytes of dynamic shared memory, and the "
                  "device's limit is %d beside its %d static bytes",
                  kernel->name, bytes, room, kernel->static_shared_bytes);
    return refuse_shape();
}

static cupola_status exchange_variables(const launch *work, bool back) {
    for (int i = 0; i < work->kernel->twin_count; i++) {
        const cpl_twin *twin = &work->kernel->twins[i];
        cupola_pointer original = {NULL, twin->original}, copy = {NULL, twin->copy};
        if (!back || twin->writable)
            CPL_TRY(cpl_copy_on_device(back ? original : copy, back ? copy : original, twin->bytes,
                                       work->stream));
    }
    return CUPOLA_OK;
}

/* Under the module's lock, so that no other thread changes the variables in between. */
__attribute__((noinline)) static cupola_status issue_with_variables(const launch *work) {
    CPL_TRY(cpl_texture_references_apply(work->kernel->module, work->stream));
    CPL_TRY(exchange_variables(work, false));
    CPL_TRY(issue(work, false));
    return exchange_variables(work, true);
}

static cupola_status issue_user_kernel(const launch *work) {
    cupola_module *module = work->kernel->module;
    if (__builtin_expect(work->kernel->twin_count == 0 && !module->texture_references, 1))
        return issue(work, false);
    cpl_lock(&module->mutex);
    cupola_status status = issue_with_variables(work);
    cpl_unlock(&module->mutex);
    return status;
}

static cupola_status check_and_issue(cupola_kernel *kernel, const cupola_launch_options *options,
                                     const cupola_argument *arguments, int count,
                                     cupola_stream *stream) {
    unsigned grid[3], block[3];
    CPL_TRY(read_extents(kernel, "grid", options->grid, grid_limits, grid));
    CPL_TRY(read_extents(kernel, "block", options->block, block_limits, block));
    unsigned threads = block[0] * block[1] * block[2];
    if (threads > (unsigned)kernel->max_threads)
        return refuse_threads(kernel, threads);
    if (options->shared_bytes < 0 ||
        options->shared_bytes >
            atomic_load_explicit(&kernel->max_dynamic_shared_bytes, memory_order_relaxed))
        CPL_TRY(allow_shared(kernel, options->shared_bytes));

    /* A frame with room for the most would cost a probe of each of its pages. */
    _Alignas(16) unsigned char usual[CPL_USUAL_ARGUMENT_BYTES];
    bool is_usual = kernel->signature && kernel->signature->argument_bytes <= (int64_t)sizeof usual;
    cpl_packed_arguments packed = {0, usual};
    if (__builtin_expect(!is_usual, 0))
        packed.data = cpl_malloc(CPL_MAX_ARGUMENT_BYTES);
    if (!packed.data)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cupola_status status =
        cpl_arguments_pack(kernel, arguments, count, options->lenient, stream, &packed);
    if (status == CUPOLA_OK)
        status =
            issue_user_kernel(&(launch){kernel, grid, block, (unsigned)options->shared_bytes,
                                        stream, packed.data, packed.bytes, options->cooperative});
    if (!is_usual)
        free(packed.data);
    return status;
}

/* Whether memory among the arguments plainly keeps the launch in the module's own context. */
static inline bool stays_home(const cupola_context *home, const cupola_stream *stream,
                              const cupola_argument *arguments, int count) {
    bool has_memory = false;
    for (int i = 0; i < count; i++) {
        if (arguments[i].type_class == CUPOLA_ARGUMENT_SCALAR)
            continue;
        const cupola_buffer *buffer = arguments[i].type_class == CUPOLA_ARGUMENT_POINTER
                                          ? arguments[i].value.pointer.buffer
                                          : NULL;
        if (!buffer || buffer->context != home)
            return false;
        has_memory |= buffer->pool == home->pool;
    }
    return has_memory && (!stream || stream->context == home);
}

cupola_status cupola_kernel_launch(cupola_kernel *kernel, const cupola_launch_options *options,
                                   const cupola_argument *arguments, int count) {
    cupola_launch_options settings;
    if (!options || options->size != sizeof settings) {
        CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
        options = &settings;
    }
    if (__builtin_expect(atomic_load_explicit(&launches.have_choice, memory_order_relaxed), 0) &&
        kernel->module->portable &&
        !stays_home(kernel->module->context, options->stream, arguments, count)) {
        cupola_kernel *other;
        CPL_TRY(cpl_kernel_place(kernel, options->stream, arguments, count, &other));
        if (other) {
            /* A replica is not portable itself. */
            cupola_status status = cupola_kernel_launch(other, options, arguments, count);
            cupola_kernel_release(other);
            return status;
        }
    }
    cpl_call call;
    CPL_TRY(cpl_call_begin(kernel->module->context, options->stream, &call));
    return cpl_call_end(&call, check_and_issue(kernel, options, arguments, count, call.stream));
}
