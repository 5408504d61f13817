#include "cpu/api/api.h"

#include <string.h>

CUresult cpl_cpu_kernel_run(const cpl_cpu_work *work, CUcontext context) {
    cpl_cpu_launch launch = {work->kernel,
                             {work->grid[0], work->grid[1], work->grid[2]},
                             {work->block[0], work->block[1], work->block[2]},
                             work->dynamic_shared,
                             work->parameters,
                             work->is_cooperative,
                             context->limits[CU_LIMIT_MALLOC_HEAP_SIZE],
                             context,
                             context->device};
    return cpl_cpu_launch_run(&launch);
}

static CUresult pack_parameters(const cpl_cpu_function *kernel, void **parameters, void **extra,
                                char *packed) {
    const ptx_function *code = kernel->symbol->function;
    if (parameters) {
        for (size_t i = 0; i < code->parameter_count; i++)
            memcpy(packed + (code->parameters[i]->address - PARAM_ORIGIN), parameters[i],
                   code->parameters[i]->bytes);
        return CUDA_SUCCESS;
    }
    const void *buffer = NULL;
    size_t bytes = 0;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            bytes = *(const size_t *)extra[1];
    }
    if (kernel->parameter_bytes && (!buffer || bytes < kernel->parameter_bytes))
        return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE, "'%s' takes %u bytes of arguments, not %zu",
                            kernel->name, kernel->parameter_bytes, bytes);
    if (buffer)
        memcpy(packed, buffer, kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

CUresult cpl_cpu_launch_prepare(cpl_cpu_work *work, void **parameters, void **extra) {
    /* The device's lock guards it. */
    static _Alignas(64) char packed[MAX_PARAMETER_BYTES];
    CPL_CPU_TRY(cpl_cpu_function_check(work->kernel));
    CPL_CPU_TRY(
        cpl_cpu_launch_validate(work->kernel, work->grid, work->block, work->dynamic_shared));
    if (work->is_cooperative) {
        uint32_t threads = work->block[0] * work->block[1] * work->block[2];
        uint32_t most = cpl_cpu.multiprocessors *
                        cpl_resident_blocks(work->kernel, threads, work->dynamic_shared);
        if ((uint64_t)work->grid[0] * work->grid[1] * work->grid[2] > most)
            return cpl_cpu_fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                                "too many blocks in cooperative launch: at most %u fit", most);
    }
    CPL_CPU_TRY(pack_parameters(work->kernel, parameters, extra, packed));
    work->kind = WORK_LAUNCH;
    work->parameters = packed;
    return CUDA_SUCCESS;
}

static CUresult submit(cpl_cpu_work work, CUstream stream, void **parameters, void **extra) {
    CPL_CPU_TRY(cpl_cpu_launch_prepare(&work, parameters, extra));
    return cpl_cpu_work_submit(&work, stream);
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra) {
    cpl_cpu_work work = {.kernel = (cpl_cpu_function *)function,
                         {config->gridDimX, config->gridDimY, config->gridDimZ},
                         {config->blockDimX, config->blockDimY, config->blockDimZ},
                         config->sharedMemBytes};
    return submit(work, config->hStream, parameters, extra);
}

static CUresult launch_cooperative(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
                                   CUstream stream, void **parameters) {
    cpl_cpu_work work = {
        .kernel = (cpl_cpu_function *)function, {gx, gy, gz}, {bx, by, bz}, shared_bytes, true};
    return submit(work, stream, parameters, NULL);
}

void cpl_fill_launches(cpl_driver_table *table) {
    table->cuLaunchKernelEx = launch;
    table->cuLaunchCooperativeKernel = launch_cooperative;
}
