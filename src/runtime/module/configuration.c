#include "runtime/module/configuration.h"

#include "driver/capability.h"

#include <inttypes.h>
#include <stdio.h>

/* Larger clusters work on some GPUs, once the kernel opts in. */
enum { PORTABLE_CLUSTER_BLOCKS = 8, MAX_CLUSTER_BLOCKS = 16 };

static const int64_t grid_limits[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
static const int64_t block_limits[3] = {CPL_MAX_BLOCK_THREADS, CPL_MAX_BLOCK_THREADS,
                                        CPL_MAX_BLOCK_DEPTH};
static const int64_t cluster_limits[3] = {MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS,
                                          MAX_CLUSTER_BLOCKS};
static const int64_t no_limits[3] = {INT64_MAX, INT64_MAX, INT64_MAX};

typedef struct shape {
    int64_t grid[3], block[3], cluster[3];
    bool has_cluster;
} shape;

#define REFUSE(...)                                                                   \
    (cpl_error_set(__VA_ARGS__), cpl_error_set_driver_code(CUDA_ERROR_INVALID_VALUE), \
     CUPOLA_ERROR_VALUE)

static bool is_given(const int64_t extents[3]) {
    return extents[0] | extents[1] | extents[2];
}

static int64_t volume(const int64_t extents[3]) {
    return extents[0] * extents[1] * extents[2];
}

static inline cupola_status read_extents(const cupola_kernel *kernel, const char *what,
                                         const int64_t given[3], const int64_t limits[3],
                                         int64_t extents[3]) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        extents[axis] = given[axis] + (given[axis] == 0 && axis > 0);
        if (extents[axis] < 1 || extents[axis] > limits[axis])
            return REFUSE("the %s of kernel '%s' is %" PRId64 " along %c, where the device allows "
                          "1 to %" PRId64,
                          what, kernel->name, extents[axis], "xyz"[axis], limits[axis]);
    }
    return CUPOLA_OK;
}

static cupola_status read_block(const cupola_kernel *kernel, const cupola_launch_options *options,
                                int64_t block[3]) {
    static const int64_t usual[3][3] = {{256}, {32, 8}, {32, 4, 2}};
    const int64_t *given = options->block, *threads = options->threads;
    if (is_given(threads) && !is_given(given))
        given = usual[threads[2] ? 2 : threads[1] != 0];
    CPL_TRY(read_extents(kernel, "block", given, block_limits, block));
    if (volume(block) > CPL_MAX_BLOCK_THREADS)
        return REFUSE("a block of kernel '%s' has %" PRId64
                      " threads, and the device's limit is %d; use "
                      "smaller blocks and more of them",
                      kernel->name, volume(block), CPL_MAX_BLOCK_THREADS);
    if (volume(block) > kernel->max_threads)
        return REFUSE("a block of kernel '%s' has %" PRId64 " threads, and its registers or "
                      "__launch_bounds__ set a limit of %d; use smaller blocks, or -maxrregcount",
                      kernel->name, volume(block), kernel->max_threads);
    return CUPOLA_OK;
}

static int shared_room(const cupola_kernel *kernel) {
    return kernel->module->context->max_shared_bytes - kernel->static_shared_bytes;
}

/* Under a lock, or one thread could lower the limit that another has just raised for its launch. */
static cupola_status raise_shared_limit(cupola_kernel *kernel, int bytes) {
    cupola_status status = CUPOLA_OK;
    cpl_lock(&kernel->module->mutex);
    if (bytes > atomic_load(&kernel->max_dynamic_shared_bytes))
        status = cupola_kernel_set_attribute(
            kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
    cpl_unlock(&kernel->module->mutex);
    return status;
}

static cupola_status allow_shared(cupola_kernel *kernel, int64_t bytes) {
    if (bytes >= 0 && bytes <= atomic_load(&kernel->max_dynamic_shared_bytes))
        return CUPOLA_OK;
    if (bytes >= 0 && bytes <= shared_room(kernel))
        return raise_shared_limit(kernel, (int)bytes);
    return REFUSE("kernel '%s' is given %" PRId64 " bytes of dynamic shared memory, and the "
                  "device's limit is %d beside its %d static bytes",
                  kernel->name, bytes, shared_room(kernel), kernel->static_shared_bytes);
}

static cupola_status refuse_clusters(const cupola_kernel *kernel) {
    const cupola_context *context = kernel->module->context;
    return cpl_fail(
        CUPOLA_ERROR_UNSUPPORTED,
        "clusters need compute capability 9.0, and the device of kernel '%s' has %d.%d; %s",
        kernel->name, context->capability / 10, context->capability % 10,
        context->is_cpu ? "set CUPOLA_CPU_CAPABILITY=9.0" : "launch it with no cluster");
}

static cupola_status read_cluster(cupola_kernel *kernel, const int64_t given[3], shape *found) {
    const int *own = kernel->cluster;
    int64_t *cluster = found->cluster;
    found->has_cluster = is_given(given) || own[0];
    if (!found->has_cluster && kernel->needs_cluster)
        return REFUSE("kernel '%s' runs only in clusters; give the launch a cluster shape",
                      kernel->name);
    const int64_t fallback[3] = {own[0] ? own[0] : 1, own[1], own[2]};
    CPL_TRY(read_extents(kernel, "cluster", is_given(given) ? given : fallback, cluster_limits,
                         cluster));
    if (own[0] && (cluster[0] != own[0] || cluster[1] != own[1] || cluster[2] != own[2]))
        return REFUSE("kernel '%s' has __cluster_dims__(%d, %d, %d); launch it with that cluster "
                      "shape, or with none",
                      kernel->name, own[0], own[1], own[2]);
    if (kernel->module->context->capability < CPL_HOPPER) {
        found->has_cluster = false;
        return volume(cluster) > 1 ? refuse_clusters(kernel) : CUPOLA_OK;
    }
    if (volume(cluster) > MAX_CLUSTER_BLOCKS)
        return REFUSE("a cluster of kernel '%s' has %" PRId64 " blocks, and the limit is %d; use "
                      "smaller clusters",
                      kernel->name, volume(cluster), MAX_CLUSTER_BLOCKS);
    if (volume(cluster) > PORTABLE_CLUSTER_BLOCKS && !atomic_load(&kernel->allows_large_clusters))
        return cupola_kernel_set_attribute(kernel,
                                           CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return CUPOLA_OK;
}

static cupola_status cover_threads(const cupola_kernel *kernel,
                                   const cupola_launch_options *options, shape *found) {
    if (is_given(options->grid))
        return REFUSE("kernel '%s' is given both a grid and a number of threads; give one",
                      kernel->name);
    int64_t threads[3], grid[3];
    CPL_TRY(read_extents(kernel, "number of threads", options->threads, no_limits, threads));
    for (int axis = 0; axis < 3; axis++) {
        int64_t clusters = (threads[axis] - 1) / (found->block[axis] * found->cluster[axis]) + 1;
        if (__builtin_mul_overflow(clusters, found->cluster[axis], &grid[axis]))
            grid[axis] = INT64_MAX;
    }
    return read_extents(kernel, "grid", grid, grid_limits, found->grid);
}

static cupola_status read_grid(const cupola_kernel *kernel, const cupola_launch_options *options,
                               shape *found) {
    if (is_given(options->threads))
        return cover_threads(kernel, options, found);
    CPL_TRY(read_extents(kernel, "grid", options->grid, grid_limits, found->grid));
    for (int axis = 0; axis < 3; axis++)
        if (found->cluster[axis] > 1 &&
            (uint32_t)found->grid[axis] % (uint32_t)found->cluster[axis])
            return REFUSE("the grid of kernel '%s' is %" PRId64
                          " along %c, which is no multiple of its "
                          "cluster's %" PRId64 "; round the grid up",
                          kernel->name, found->grid[axis], "xyz"[axis], found -> cluster[axis]);
    return CUPOLA_OK;
}

/* In any other launch grid.sync() traps, which on a GPU ends the context. */
static cupola_status check_grid_sync(cupola_kernel *kernel) {
    cupola_grid_sync use = kernel->signature ? kernel->signature->grid_sync : CUPOLA_GRID_SYNC_NONE;
    if (use == CUPOLA_GRID_SYNC_NEEDED)
        return cpl_fail(CUPOLA_ERROR_LAUNCH,
                        "kernel '%s' waits for its whole grid, which only a cooperative launch "
                        "allows; pass cooperative=True",
                        kernel->name);
    if (use == CUPOLA_GRID_SYNC_NONE || atomic_exchange(&kernel->was_warned_of_grid_sync, true))
        return CUPOLA_OK;
    char message[400];
    snprintf(
        message, sizeof message,
        "kernel '%.200s' can wait for its whole grid, and faults if it does so in this launch; "
        "pass cooperative=True",
        kernel->name);
    if (cpl_warn_and_confirm(message))
        return CUPOLA_OK;
    atomic_store(&kernel->was_warned_of_grid_sync, false);
    return cpl_fail(CUPOLA_ERROR_TYPE, "%s", message);
}

static CUlaunchAttribute *add_attribute(cpl_configuration *configuration, int id, int number) {
    CUlaunchAttribute *attribute = &configuration->attributes[configuration->driver.numAttrs++];
    configuration->driver.attrs = configuration->attributes;
    *attribute = (CUlaunchAttribute){id};
    attribute->value.number = number;
    return attribute;
}

static void write_shape(const shape *found, int64_t shared_bytes,
                        cpl_configuration *configuration) {
    const int64_t *grid = found->grid, *block = found->block;
    configuration->driver = (CUlaunchConfig){
        (unsigned)grid[0],  (unsigned)grid[1],  (unsigned)grid[2],     (unsigned)block[0],
        (unsigned)block[1], (unsigned)block[2], (unsigned)shared_bytes};
    if (!found->has_cluster)
        return;
    CUlaunchAttribute *attribute =
        add_attribute(configuration, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0);
    for (int axis = 0; axis < 3; axis++)
        attribute->value.clusterDim[axis] = (unsigned)found->cluster[axis];
}

cupola_status cpl_configure_fully(cupola_kernel *kernel, const cupola_launch_options *options,
                                  cpl_configuration *configuration) {
    shape found;
    CPL_TRY(read_block(kernel, options, found.block));
    CPL_TRY(read_cluster(kernel, options->cluster, &found));
    CPL_TRY(read_grid(kernel, options, &found));
    CPL_TRY(allow_shared(kernel, options->shared_bytes));
    write_shape(&found, options->shared_bytes, configuration);
    if (options->cooperative)
        add_attribute(configuration, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1);
    else if (kernel->has_demands)
        CPL_TRY(check_grid_sync(kernel));
    if (options->programmatic && kernel->module->context->capability >= CPL_HOPPER)
        add_attribute(configuration, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1);
    if (options->priority)
        add_attribute(configuration, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                      options->priority < 0 ? options->priority : 0);
    return CUPOLA_OK;
}

/* The driver answers 0 for more shared memory than the kernel has opted in to, as a launch would.
 */
cupola_status cupola_kernel_occupancy(cupola_kernel *kernel, int block_threads,
                                      uint64_t shared_bytes, int *blocks) {
    if (shared_bytes <= (uint64_t)shared_room(kernel))
        CPL_TRY(allow_shared(kernel, (int64_t)shared_bytes));
    CPL_RETURN_DRIVER_CALL(kernel->module->context, cuOccupancyMaxActiveBlocksPerMultiprocessor,
                           (blocks, kernel->handle, block_threads, shared_bytes));
}

cupola_status cupola_kernel_cluster_occupancy(cupola_kernel *kernel,
                                              const cupola_launch_options *options, int *clusters) {
    cupola_launch_options settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    if (kernel->module->context->capability < CPL_HOPPER)
        return refuse_clusters(kernel);
    shape found;
    CPL_TRY(read_extents(kernel, "block", settings.block, block_limits, found.block));
    CPL_TRY(read_cluster(kernel, settings.cluster, &found));
    if (volume(found.block) > kernel->max_threads || settings.shared_bytes > shared_room(kernel)) {
        *clusters = 0;
        return CUPOLA_OK;
    }
    CPL_TRY(allow_shared(kernel, settings.shared_bytes));
    found.has_cluster = true;
    for (int axis = 0; axis < 3; axis++)
        found.grid[axis] = found.cluster[axis];
    cpl_configuration configuration;
    write_shape(&found, settings.shared_bytes, &configuration);
    CPL_RETURN_DRIVER_CALL(kernel->module->context, cuOccupancyMaxActiveClusters,
                           (clusters, kernel->handle, &configuration.driver));
}
