/* Allocating device, managed and host memory, and questions about pointers. */
#include "cpu/api/api.h"

enum { PITCH_ALIGNMENT = 512, HOST_KINDS = 1 << MEMORY_PINNED | 1 << MEMORY_REGISTERED };

CUresult cpl_cpu_allocate(cpl_cpu_allocation wanted, CUdeviceptr *address) {
    CPL_CPU_TRY(cpl_cpu_context(&wanted.context));
    wanted.device = wanted.context->device;
    cpl_cpu_allocation *allocation;
    CPL_CPU_TRY(wanted.bytes ? cpl_allocation_create(&wanted, &allocation)
                             : CUDA_ERROR_INVALID_VALUE);
    *address = allocation->start;
    return CUDA_SUCCESS;
}

CUresult cpl_allocation_at(uint64_t address, unsigned kinds, cpl_cpu_allocation **allocation) {
    *allocation = cpl_allocation_find(address);
    if (*allocation && (*allocation)->start == address && kinds >> (*allocation)->kind & 1)
        return CUDA_SUCCESS;
    char position[400];
    cpl_allocation_describe(address, 1, position, sizeof position);
    return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE, "invalid argument: the address is %s", position);
}

static CUresult free_at(uint64_t address, unsigned kinds) {
    cpl_cpu_allocation *allocation;
    if (!address)
        return CUDA_SUCCESS;
    CPL_CPU_TRY(cpl_allocation_at(address, kinds, &allocation));
    /* Any context may be copying host memory. */
    cpl_delay_drain(kinds & HOST_KINDS ? NULL : allocation->context);
    cpl_allocation_free(allocation);
    return CUDA_SUCCESS;
}

static CUresult get_info(size_t *available, size_t *total) {
    CUcontext context;
    CPL_CPU_TRY(cpl_cpu_context(&context));
    *total = cpl_cpu.memory_bytes;
    *available = *total - cpl_allocation_device_usage(context->device);
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes) {
    return cpl_cpu_allocate((cpl_cpu_allocation){.kind = MEMORY_DEVICE, .bytes = bytes}, address);
}

static CUresult allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                                 unsigned access) {
    if (access != 4 && access != 8 && access != 16)
        return CUDA_ERROR_INVALID_VALUE;
    size_t bytes;
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return __builtin_mul_overflow(*pitch, height, &bytes) ? CUDA_ERROR_OUT_OF_MEMORY
                                                          : allocate(address, bytes);
}

static CUresult allocate_managed(CUdeviceptr *address, size_t bytes, unsigned flags) {
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return cpl_cpu_allocate((cpl_cpu_allocation){.kind = MEMORY_MANAGED, .bytes = bytes}, address);
}

static CUresult free_device(CUdeviceptr address) {
    return free_at(address, 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED);
}

static CUresult get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    const cpl_cpu_allocation *allocation = cpl_allocation_find(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation->start;
    if (bytes)
        *bytes = allocation->bytes;
    return CUDA_SUCCESS;
}

static CUresult allocate_host(void **memory, size_t bytes, unsigned flags) {
    CUdeviceptr address = 0;
    cpl_cpu_allocation wanted = {.kind = MEMORY_PINNED, .bytes = bytes, .flags = flags};
    if (bytes)
        CPL_CPU_TRY(flags > 7 ? CUDA_ERROR_INVALID_VALUE : cpl_cpu_allocate(wanted, &address));
    *memory = cpl_host_pointer(address);
    return CUDA_SUCCESS;
}

static CUresult free_host(void *memory) {
    return free_at((uintptr_t)memory, 1 << MEMORY_PINNED);
}

static CUresult get_host_flags(unsigned *flags, void *memory) {
    const cpl_cpu_allocation *allocation = cpl_allocation_find((uintptr_t)memory);
    if (!allocation || !(HOST_KINDS >> allocation->kind & 1))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = allocation->flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

static CUresult get_device_pointer(CUdeviceptr *address, void *memory, unsigned flags) {
    *address = (uintptr_t)memory;
    return flags ? CUDA_ERROR_INVALID_VALUE : get_host_flags(&flags, memory);
}

static CUresult register_host(void *memory, size_t bytes, unsigned flags) {
    CUdeviceptr address;
    cpl_cpu_allocation wanted = {(uintptr_t)memory, .bytes = bytes, .kind = MEMORY_REGISTERED,
                                 .flags = flags};
    return !memory || flags > 15 ? CUDA_ERROR_INVALID_VALUE : cpl_cpu_allocate(wanted, &address);
}

static CUresult unregister_host(void *memory) {
    return free_at((uintptr_t)memory, 1 << MEMORY_REGISTERED) == CUDA_SUCCESS
               ? CUDA_SUCCESS
               : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

static CUresult get_attribute(int attribute, void *value, CUdeviceptr address) {
    static const cpl_cpu_allocation unknown = {.device = -2};
    const cpl_cpu_allocation *found = cpl_allocation_find(address),
                             *facts = found ? found : &unknown;
    bool is_host = HOST_KINDS >> facts->kind & 1, is_managed = facts->kind == MEMORY_MANAGED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = facts->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = !found ? 0 : is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = found ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)value = is_host || is_managed ? cpl_host_pointer(address) : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)value = facts->id;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = is_managed;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = facts->device;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = facts->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = facts->bytes;
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static CUresult get_attributes(unsigned count, int *attributes, void **values,
                               CUdeviceptr address) {
    for (unsigned i = 0; i < count; i++)
        CPL_CPU_TRY(get_attribute(attributes[i], values[i], address));
    return CUDA_SUCCESS;
}

void cpl_fill_memory(cpl_driver_table *table) {
    table->cuMemGetInfo = get_info;
    table->cuMemAlloc = allocate;
    table->cuMemAllocPitch = allocate_pitched;
    table->cuMemAllocManaged = allocate_managed;
    table->cuMemFree = free_device;
    table->cuMemGetAddressRange = get_range;
    table->cuMemHostAlloc = allocate_host;
    table->cuMemFreeHost = free_host;
    table->cuMemHostGetDevicePointer = get_device_pointer;
    table->cuMemHostGetFlags = get_host_flags;
    table->cuMemHostRegister = register_host;
    table->cuMemHostUnregister = unregister_host;
    table->cuPointerGetAttributes = get_attributes;
}
