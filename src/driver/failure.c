/* Turns the driver's results into statuses and messages. */
#include "driver/driver.h"

#include <string.h>

bool cpl_driver_is_fault(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

static cupola_status status_of(CUresult result) {
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
        return CUPOLA_ERROR_NOT_FOUND;
    case CUDA_ERROR_NOT_SUPPORTED:
        return CUPOLA_ERROR_UNSUPPORTED;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
        return CUPOLA_ERROR_LAUNCH;
    case CPL_RESULT_INTERRUPTED:
        return CUPOLA_ERROR_INTERRUPTED;
    default:
        return cpl_driver_is_fault(result) ? CUPOLA_ERROR_LAUNCH : CUPOLA_ERROR_DRIVER;
    }
}

static const char *advice_for(CUresult result, bool is_cpu) {
    if (cpl_driver_is_fault(result) && !is_cpu)
        return ". A kernel faulted, and the context is lost with all its memory. To find the "
               "kernel, run again with CUPOLA_CHECK=1; to find the line, with CUPOLA_DEVICE=cpu";
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return is_cpu ? "" : ". nvidia-smi shows whether other processes hold the GPU's memory";
    case CUDA_ERROR_NO_DEVICE:
        return ". Check CUDA_VISIBLE_DEVICES and nvidia-smi, or set CUPOLA_DEVICE=cpu";
    case CUDA_ERROR_NOT_SUPPORTED:
        return is_cpu ? " by the CPU device" : " by this GPU or driver";
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
        return ". All blocks must fit at once: at most the kernel's occupancy times the number of "
               "multiprocessors";
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
        return ". Use a smaller cluster, or less shared memory";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
        return ". Compile for this device's architecture";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return ". Upgrade the driver, or load a cubin";
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return ". Wait for results and read them outside the captured block";
    default:
        return "";
    }
}

static const char *description_of(CUresult result) {
    const char *text = NULL;
    if (cpl_driver.cuGetErrorString(result, &text) == CUDA_SUCCESS && text)
        return text;
#define CONSTANT_ROW(name, value) {#name, value},
    static const struct {
        const char *name;
        int value;
    } constants[] = {CPL_DRIVER_CONSTANTS(CONSTANT_ROW)};
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        return "operation not supported";
    for (size_t i = 0; i < CPL_COUNT(constants); i++)
        if (constants[i].value == result && strstr(constants[i].name, "CUDA_ERROR_"))
            return constants[i].name;
    return result == CPL_RESULT_INTERRUPTED ? "interrupted" : "unknown error";
}

cupola_status cpl_driver_fail(CUresult result, const char *function) {
    bool is_cpu = cpl_driver.failure_detail != NULL;
    const char *detail = is_cpu ? cpl_driver.failure_detail() : NULL;
    if (detail && *detail)
        cpl_error_set("%s failed: %s", function, detail);
    else
        cpl_error_set("%s failed: %s%s", function, description_of(result),
                      advice_for(result, is_cpu));
    cpl_error_set_driver_code(result == CPL_RESULT_INTERRUPTED ? 0 : result);
    return status_of(result);
}
