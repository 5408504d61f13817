/* What the device says about itself: an sm_80 or sm_90 part with a multiprocessor for each core. */
#include "cpu/api/api.h"
#include "driver/capability.h"

#include <stdio.h>
#include <string.h>

enum { DRIVER_VERSION = 13000 };

#define A(name) CU_DEVICE_ATTRIBUTE_##name
/* Those that are missing here are 0. */
static const int attributes[] = {[A(MAX_THREADS_PER_BLOCK)] = MAX_THREADS,
                                 [A(MAX_BLOCK_DIM_X)] = 1024,
                                 [A(MAX_BLOCK_DIM_Y)] = 1024,
                                 [A(MAX_BLOCK_DIM_Z)] = 64,
                                 [A(MAX_GRID_DIM_X)] = INT32_MAX,
                                 [A(MAX_GRID_DIM_Y)] = 65535,
                                 [A(MAX_GRID_DIM_Z)] = 65535,
                                 [A(MAX_SHARED_MEMORY_PER_BLOCK)] = MAX_STATIC_SHARED,
                                 [A(RESERVED_SHARED_MEMORY_PER_BLOCK)] = RESERVED_SHARED_BYTES,
                                 [A(TOTAL_CONSTANT_MEMORY)] = MAX_CONST_BYTES,
                                 [A(WARP_SIZE)] = LANES,
                                 [A(MAX_PITCH)] = INT32_MAX,
                                 [A(MAX_REGISTERS_PER_BLOCK)] = 65536,
                                 [A(MAX_REGISTERS_PER_MULTIPROCESSOR)] = 65536,
                                 [A(MAX_THREADS_PER_MULTIPROCESSOR)] = 2048,
                                 [A(MAX_BLOCKS_PER_MULTIPROCESSOR)] = 32,
                                 [A(CLOCK_RATE)] = 1000000,
                                 [A(MEMORY_CLOCK_RATE)] = 1000000,
                                 [A(GLOBAL_MEMORY_BUS_WIDTH)] = 64,
                                 [A(L2_CACHE_SIZE)] = 1 << 20,
                                 [A(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)] = 2,
                                 [A(CAN_MAP_HOST_MEMORY)] = 1,
                                 [A(UNIFIED_ADDRESSING)] = 1,
                                 [A(MANAGED_MEMORY)] = 1,
                                 [A(CONCURRENT_MANAGED_ACCESS)] = 1,
                                 [A(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)] = 1,
                                 [A(HOST_NATIVE_ATOMIC_SUPPORTED)] = 1,
                                 [A(COOPERATIVE_LAUNCH)] = 1,
                                 [A(STREAM_PRIORITIES_SUPPORTED)] = 1,
                                 [A(TEXTURE_ALIGNMENT)] = 512,
                                 [A(SURFACE_ALIGNMENT)] = 512,
                                 [A(TEXTURE_PITCH_ALIGNMENT)] = 32,
                                 [A(MAXIMUM_TEXTURE1D_WIDTH)] = 131072,
                                 [A(MAXIMUM_TEXTURE1D_LINEAR_WIDTH)] = 1 << 28,
                                 [A(MAXIMUM_TEXTURE2D_WIDTH)] = 131072,
                                 [A(MAXIMUM_TEXTURE2D_HEIGHT)] = 65536,
                                 [A(MAXIMUM_TEXTURE2D_LINEAR_WIDTH)] = 131072,
                                 [A(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)] = 65000,
                                 [A(MAXIMUM_TEXTURE2D_LINEAR_PITCH)] = 2097120,
                                 [A(MAXIMUM_TEXTURE2D_GATHER_WIDTH)] = 32768,
                                 [A(MAXIMUM_TEXTURE2D_GATHER_HEIGHT)] = 32768,
                                 [A(MAXIMUM_TEXTURE3D_WIDTH)] = 16384,
                                 [A(MAXIMUM_TEXTURE3D_HEIGHT)] = 16384,
                                 [A(MAXIMUM_TEXTURE3D_DEPTH)] = 16384,
                                 [A(MAXIMUM_TEXTURE1D_LAYERED_WIDTH)] = 32768,
                                 [A(MAXIMUM_TEXTURE1D_LAYERED_LAYERS)] = 2048,
                                 [A(MAXIMUM_TEXTURE2D_LAYERED_WIDTH)] = 32768,
                                 [A(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT)] = 32768,
                                 [A(MAXIMUM_TEXTURE2D_LAYERED_LAYERS)] = 2048,
                                 [A(MAXIMUM_SURFACE1D_WIDTH)] = 32768,
                                 [A(MAXIMUM_SURFACE2D_WIDTH)] = 131072,
                                 [A(MAXIMUM_SURFACE2D_HEIGHT)] = 65536,
                                 [A(MAXIMUM_SURFACE3D_WIDTH)] = 16384,
                                 [A(MAXIMUM_SURFACE3D_HEIGHT)] = 16384,
                                 [A(MAXIMUM_SURFACE3D_DEPTH)] = 16384,
                                 [A(MAXIMUM_SURFACE1D_LAYERED_WIDTH)] = 32768,
                                 [A(MAXIMUM_SURFACE1D_LAYERED_LAYERS)] = 2048,
                                 [A(MAXIMUM_SURFACE2D_LAYERED_WIDTH)] = 32768,
                                 [A(MAXIMUM_SURFACE2D_LAYERED_HEIGHT)] = 32768,
                                 [A(MAXIMUM_SURFACE2D_LAYERED_LAYERS)] = 2048,
                                 [150] = 0};

CUresult cpl_cpu_check_device(CUdevice device) {
    return (unsigned)device < cpl_cpu.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult initialise(unsigned flags) {
    (void)flags;
    return cpl_cpu.devices ? CUDA_SUCCESS
                           : cpl_cpu_read_settings(&cpl_vector_portable, cpl_vector_avx2());
}

static CUresult get_version(int *version) {
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

/* In the driver's words, which programs match on. */
static CUresult get_error_string(CUresult result, const char **text) {
    static const struct {
        CUresult result;
        const char *text;
    } texts[] = {{CUDA_ERROR_INVALID_VALUE, "invalid argument"},
                 {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
                 {CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"},
                 {CUDA_ERROR_INVALID_CONTEXT, "invalid device context"},
                 {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
                 {CUDA_ERROR_NOT_FOUND, "named symbol not found"},
                 {CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"}};
    for (size_t i = 0; i < CPL_COUNT(texts); i++)
        if (texts[i].result == result) {
            *text = texts[i].text;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_error_name(CUresult result, const char **text) {
#define CONSTANT_ROW(name, value) {#name, value},
    static const struct {
        const char *name;
        int value;
    } constants[] = {CPL_DRIVER_CONSTANTS(CONSTANT_ROW)};
    for (size_t i = 0; constants[i].value < CUDA_ERROR_UNKNOWN; i++)
        if (constants[i].value == result) {
            *text = constants[i].name;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_count(int *count) {
    *count = (int)cpl_cpu.devices;
    return CUDA_SUCCESS;
}

static CUresult get_name(char *name, int capacity, CUdevice device) {
    snprintf(name, (size_t)capacity, "Cupola CPU device");
    return cpl_cpu_check_device(device);
}

static CUresult get_total_memory(size_t *bytes, CUdevice device) {
    *bytes = cpl_cpu.memory_bytes;
    return cpl_cpu_check_device(device);
}

static int attribute_value(int attribute, CUdevice device) {
    switch (attribute) {
    case A(MULTIPROCESSOR_COUNT):
        return (int)cpl_cpu.multiprocessors;
    case A(CLUSTER_LAUNCH):
        return cpl_cpu.architecture >= CPL_HOPPER;
    case A(PCI_BUS_ID):
        return device;
    case A(COMPUTE_CAPABILITY_MAJOR):
        return (int)cpl_cpu.architecture / 10;
    case A(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN):
        return (int)cpl_cpu.max_shared;
    case A(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR):
        return (int)cpl_cpu.max_shared + RESERVED_SHARED_BYTES;
    default:
        return attributes[attribute];
    }
}

static CUresult get_attribute(int *value, int attribute, CUdevice device) {
    if (attribute < 1 || (size_t)attribute >= CPL_COUNT(attributes))
        return CUDA_ERROR_INVALID_VALUE;
    *value = attribute_value(attribute, device);
    return cpl_cpu_check_device(device);
}

static CUresult get_bus_id(char *id, int capacity, CUdevice device) {
    snprintf(id, (size_t)capacity, "0000:%02X:00.0", (unsigned)device);
    return cpl_cpu_check_device(device);
}

static CUresult find_by_bus_id(CUdevice *device, const char *id) {
    for (*device = 0; *device < (int)cpl_cpu.devices; ++*device) {
        char own[24];
        get_bus_id(own, sizeof own, *device);
        if (strcmp(id, own) == 0 || strcmp(id, own + 5) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_DEVICE;
}

static CUresult can_access_peer(int *can, CUdevice device, CUdevice peer) {
    *can = device != peer;
    CPL_CPU_TRY(cpl_cpu_check_device(peer));
    return cpl_cpu_check_device(device);
}

/* No outside profiler listens. */
static CUresult mark_for_profiler(void) {
    return CUDA_SUCCESS;
}

void cpl_fill_devices(cpl_driver_table *table) {
    table->cuInit = initialise;
    table->cuDriverGetVersion = get_version;
    table->cuGetErrorString = get_error_string;
    table->cuGetErrorName = get_error_name;
    table->cuDeviceGetCount = get_count;
    table->cuDeviceGetName = get_name;
    table->cuDeviceTotalMem = get_total_memory;
    table->cuDeviceGetAttribute = get_attribute;
    table->cuDeviceGetPCIBusId = get_bus_id;
    table->cuDeviceGetByPCIBusId = find_by_bus_id;
    table->cuDeviceCanAccessPeer = can_access_peer;
    table->cuProfilerStart = table->cuProfilerStop = mark_for_profiler;
}
