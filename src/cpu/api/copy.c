/* Copies and fills. Each is a box of rows and slices. */
#include "cpu/api/api.h"

#include "base/lock.h"

#include <inttypes.h>
#include <string.h>

enum { LONG_COPY_BYTES = 4 << 20 };

static CUresult check_box(const cpl_cpu_work *work, const cpl_cpu_box *box, const char *role) {
    unsigned __int128 span = (unsigned __int128)(work->depth - 1) * box->slice +
                             (unsigned __int128)(work->height - 1) * box->pitch + work->width;
    if (!box->start || span > INT64_MAX || (work->height > 1 && box->pitch < work->width))
        return CUDA_ERROR_INVALID_VALUE;
    const cpl_cpu_allocation *allocation = box->is_host ? NULL : cpl_allocation_find(box->start);
    if (box->is_host ||
        (allocation && cpl_allocation_holds(allocation, box->start, (uint64_t)span)))
        return CUDA_SUCCESS;
    char position[400];
    cpl_allocation_describe(box->start, (uint64_t)span, position, sizeof position);
    return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE, "invalid argument: the %" PRIu64 "-byte %s is %s",
                        (uint64_t)span, role, position);
}

CUresult cpl_cpu_copy_check(const cpl_cpu_work *work) {
    if (!work->width || !work->height || !work->depth)
        return CUDA_SUCCESS;
    CPL_CPU_TRY(check_box(work, &work->to, "destination"));
    return work->kind == WORK_COPY ? check_box(work, &work->from, "source") : CUDA_SUCCESS;
}

static void fill_row(char *row, const cpl_cpu_work *work) {
    if (work->pattern_bytes == 1 || work->pattern == 0) {
        memset(row, (int)work->pattern, work->width);
        return;
    }
    memcpy(row, &work->pattern, work->pattern_bytes);
    for (size_t done = work->pattern_bytes; done < work->width; done *= 2)
        memcpy(row + done, row, done < work->width - done ? done : work->width - done);
}

static char *row_of(const cpl_cpu_box *box, uint64_t y, uint64_t z) {
    return cpl_host_pointer(box->start + z * box->slice + y * box->pitch);
}

static uint64_t device_row_of(const cpl_cpu_box *box, uint64_t y, uint64_t z) {
    return box->is_host ? 0 : (uintptr_t)row_of(box, y, z);
}

bool cpl_box_is_pageable(const cpl_cpu_box *box) {
    return box->is_host && !cpl_allocation_find(box->start);
}

static CUresult tell_checker(const cpl_cpu_work *work, CUstream stream) {
    for (uint64_t z = 0; z < work->depth && work->width; z++)
        for (uint64_t y = 0; y < work->height; y++)
            CPL_CPU_TRY(cpl_check_transfer(device_row_of(&work->to, y, z),
                                           device_row_of(&work->from, y, z), work->width));
    if (cpl_box_is_pageable(&work->to) || cpl_box_is_pageable(&work->from))
        cpl_order_host_wait_for_stream(stream);
    return CUDA_SUCCESS;
}

void cpl_cpu_copy_move(const cpl_cpu_work *work) {
    bool is_long = work->width * work->height * work->depth > LONG_COPY_BYTES;
    if (is_long)
        cpl_wait_begin();
    for (uint64_t z = 0; z < work->depth && work->width; z++)
        for (uint64_t y = 0; y < work->height; y++) {
            if (work->kind == WORK_FILL)
                fill_row(row_of(&work->to, y, z), work);
            else
                memmove(row_of(&work->to, y, z), row_of(&work->from, y, z), work->width);
        }
    if (is_long)
        cpl_wait_end();
}

CUresult cpl_cpu_copy_run(const cpl_cpu_work *work, CUstream stream) {
    if (cpl_cpu.checks)
        CPL_CPU_TRY(tell_checker(work, stream));
    cpl_cpu_copy_move(work);
    return CUDA_SUCCESS;
}

static cpl_cpu_box host_box(const void *memory) {
    return (cpl_cpu_box){(uintptr_t)memory, .is_host = true};
}

static CUresult copy_bytes(cpl_cpu_box to, cpl_cpu_box from, size_t bytes, CUstream stream) {
    return cpl_cpu_work_submit(&(cpl_cpu_work){WORK_COPY, to, from, bytes, 1, 1}, stream);
}

static CUresult upload_on(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return copy_bytes((cpl_cpu_box){to}, host_box(from), bytes, stream);
}

static CUresult download_on(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy_bytes(host_box(to), (cpl_cpu_box){from}, bytes, stream);
}

/* A copy without "Async" in its name. The host waits for less than that suggests: for the work
 * before a pageable upload but not for the upload, and not at all between device addresses. */
static CUresult copy_on_legacy_stream(const cpl_cpu_work *work) {
    CUstream legacy = NULL;
    CPL_CPU_TRY(cpl_cpu_stream(&legacy));
    bool is_staged = cpl_box_is_pageable(&work->from) && !work->to.is_host;
    if (is_staged)
        CPL_CPU_TRY(cpl_delay_await_stream(legacy, false));
    CPL_CPU_TRY(cpl_cpu_work_submit(work, NULL));
    if (cpl_cpu.checks)
        cpl_order_host_wait_for_stream(legacy);
    return !is_staged && (work->from.is_host || work->to.is_host)
               ? cpl_delay_await_stream(legacy, false)
               : CUDA_SUCCESS;
}

static CUresult upload(CUdeviceptr to, const void *from, size_t bytes) {
    return copy_on_legacy_stream(&(cpl_cpu_work){WORK_COPY, {to}, host_box(from), bytes, 1, 1});
}

static CUresult download(void *to, CUdeviceptr from, size_t bytes) {
    return copy_on_legacy_stream(&(cpl_cpu_work){WORK_COPY, host_box(to), {from}, bytes, 1, 1});
}

static CUresult copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy_bytes((cpl_cpu_box){to}, (cpl_cpu_box){from}, bytes, stream);
}

static CUresult copy_between_peers(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                   CUcontext from_context, size_t bytes, CUstream stream) {
    (void)to_context, (void)from_context;
    return copy_on_device(to, from, bytes, stream);
}

typedef struct copy_side {
    size_t x, y, z;
    int type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t pitch, height;
} copy_side;

#define SIDE_OF(copy, side)                                                          \
    ((copy_side){(copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z,           \
                 (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, \
                 (copy)->side##Array, (copy)->side##Pitch, (copy)->side##Height})

static bool fits(size_t start, size_t count, size_t extent) {
    return start <= extent && count <= extent - start;
}

static CUresult box_of(copy_side side, const cpl_cpu_work *work, cpl_cpu_box *box) {
    *box = (cpl_cpu_box){side.device};
    if (side.type == CU_MEMORYTYPE_ARRAY) {
        const cpl_cpu_image *image;
        CPL_CPU_TRY(cpl_cpu_array_image(side.array, &image));
        if (!fits(side.x, work->width, image->pitch) ||
            !fits(side.y, work->height, image->extents[1]) ||
            !fits(side.z, work->depth, image->extents[2]))
            return cpl_cpu_fail(CUDA_ERROR_INVALID_VALUE,
                                "invalid argument: the copy reaches outside the CUDA array");
        box->start = image->start;
        side.pitch = image->pitch;
        side.height = image->extents[1];
    } else if (side.type == CU_MEMORYTYPE_HOST) {
        *box = host_box(side.host);
    } else if (side.type == CU_MEMORYTYPE_UNIFIED) {
        box->is_host = !cpl_allocation_find(side.device);
    } else if (side.type != CU_MEMORYTYPE_DEVICE) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    box->pitch = side.pitch ? side.pitch : side.x + work->width;
    side.height = side.height ? side.height : side.y + work->height;
    if (!box->start || (work->depth > 1 && side.height < work->height))
        return CUDA_ERROR_INVALID_VALUE;
    box->slice = box->pitch * side.height;
    box->start += side.z * box->slice + side.y * box->pitch + side.x;
    return CUDA_SUCCESS;
}

static CUresult copy_3d(const CUDA_MEMCPY3D *copy, CUstream stream) {
    cpl_cpu_work work = {WORK_COPY, .width = copy->WidthInBytes, copy->Height, copy->Depth};
    CPL_CPU_TRY(box_of(SIDE_OF(copy, dst), &work, &work.to));
    CPL_CPU_TRY(box_of(SIDE_OF(copy, src), &work, &work.from));
    return cpl_cpu_work_submit(&work, stream);
}

#define PLANE_OF(copy, side)                                                           \
    ((copy_side){(copy)->side##XInBytes, (copy)->side##Y, 0, (copy)->side##MemoryType, \
                 (copy)->side##Host, (copy)->side##Device, (copy)->side##Array,        \
                 (copy)->side##Pitch})

static CUresult describe_2d(const CUDA_MEMCPY2D *copy, cpl_cpu_work *work) {
    *work = (cpl_cpu_work){WORK_COPY, .width = copy->WidthInBytes, copy->Height, 1};
    CPL_CPU_TRY(box_of(PLANE_OF(copy, dst), work, &work->to));
    return box_of(PLANE_OF(copy, src), work, &work->from);
}

static CUresult copy_2d_on(const CUDA_MEMCPY2D *copy, CUstream stream) {
    cpl_cpu_work work;
    CPL_CPU_TRY(describe_2d(copy, &work));
    return cpl_cpu_work_submit(&work, stream);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *copy) {
    cpl_cpu_work work;
    CPL_CPU_TRY(describe_2d(copy, &work));
    return copy_on_legacy_stream(&work);
}

static CUresult fill(cpl_cpu_box to, uint32_t value, uint32_t bytes, size_t width, size_t height,
                     CUstream stream) {
    if ((to.start | to.pitch) % bytes || width > SIZE_MAX / bytes)
        return CUDA_ERROR_INVALID_VALUE;
    cpl_cpu_work work = {WORK_FILL, to, .width = width * bytes, height, 1, value, bytes};
    return cpl_cpu_work_submit(&work, stream);
}

#define DEFINE_FILLS(bits, type)                                                             \
    static CUresult fill_##bits(CUdeviceptr to, type value, size_t count, CUstream stream) { \
        return fill((cpl_cpu_box){to}, value, sizeof value, count, 1, stream);               \
    }                                                                                        \
    static CUresult fill_rows_##bits(CUdeviceptr to, size_t pitch, type value, size_t width, \
                                     size_t height, CUstream stream) {                       \
        return fill((cpl_cpu_box){to, pitch}, value, sizeof value, width, height, stream);   \
    }
DEFINE_FILLS(8, unsigned char)
DEFINE_FILLS(16, unsigned short)
DEFINE_FILLS(32, unsigned)

void cpl_fill_copies(cpl_driver_table *table) {
    table->cuMemcpyHtoD = upload;
    table->cuMemcpyDtoH = download;
    table->cuMemcpyHtoDAsync = upload_on;
    table->cuMemcpyDtoHAsync = download_on;
    table->cuMemcpyDtoDAsync = copy_on_device;
    table->cuMemcpyPeerAsync = copy_between_peers;
    table->cuMemcpy2DUnaligned = copy_2d;
    table->cuMemcpy2DAsync = copy_2d_on;
    table->cuMemcpy3DAsync = table->cuMemcpy3DPeerAsync = copy_3d;
    table->cuMemsetD8Async = fill_8;
    table->cuMemsetD16Async = fill_16;
    table->cuMemsetD32Async = fill_32;
    table->cuMemsetD2D8Async = fill_rows_8;
    table->cuMemsetD2D16Async = fill_rows_16;
    table->cuMemsetD2D32Async = fill_rows_32;
}
