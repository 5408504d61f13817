/* Builds a tensor map from an array. The driver only says "invalid argument", so each of its rules
 * is checked here, with the cure. */
#include "runtime/texture/tensor_map.h"

#include "array/array.h"
#include "base/memory.h"
#include "driver/capability.h"
#include "runtime/memory/buffer.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_DIMS = CUPOLA_TENSOR_MAP_MAX_DIMS, UNIT = 16, MAX_BOX = 256, MAX_STEP = 8 };
#define MAX_EXTENT ((int64_t)1 << 32)
#define STRIDE_LIMIT ((int64_t)1 << 40)

#define REFUSE(...) cpl_fail(CUPOLA_ERROR_VALUE, __VA_ARGS__)

/* The driver's arguments, with the contiguous axis first. That has no stride. */
typedef struct description {
    int type, swizzle, promotion;
    uint64_t extents[MAX_DIMS], strides[MAX_DIMS];
    uint32_t box[MAX_DIMS], steps[MAX_DIMS];
} description;

/* Narrow types that the hardware lacks are moved as unsigned integers of their size. */
static int type_of(cupola_dtype dtype) {
    switch (dtype) {
    case CUPOLA_INT32:
        return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case CUPOLA_UINT32:
        return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case CUPOLA_INT64:
        return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case CUPOLA_UINT64:
        return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case CUPOLA_FLOAT16:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case CUPOLA_BFLOAT16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case CUPOLA_FLOAT32:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case CUPOLA_FLOAT64:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default:
        return cpl_itemsize(dtype) == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                        : CU_TENSOR_MAP_DATA_TYPE_UINT16;
    }
}

static cupola_status read_type(cupola_dtype dtype, const cupola_tensor_map_options *options,
                               int *type) {
    const char *name = cupola_dtype_name(dtype);
    if (cupola_dtype_kind(dtype) > CUPOLA_KIND_FLOAT)
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "a tensor map cannot hold %s elements; view them as real numbers", name);
    if (options->tf32 && dtype != CUPOLA_FLOAT32)
        return cpl_fail(CUPOLA_ERROR_TYPE,
                        "only float32 can be read as tf32, and the array holds %s", name);
    if (options->fill_nan && (!cpl_dtype_is_float(dtype) || cpl_itemsize(dtype) == 1))
        return cpl_fail(
            CUPOLA_ERROR_TYPE,
            "a tensor map of %s cannot fill with NaN; only floats of 16 bits or more can", name);
    *type = options->tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : type_of(dtype);
    return CUPOLA_OK;
}

/* The driver numbers three sizes that double from 1, and none as 0. */
static cupola_status read_size(const char *what, int bytes, int least, int *number) {
    *number = bytes == least ? 1 : bytes == 2 * least ? 2 : bytes == 4 * least ? 3 : 0;
    if (*number || bytes == 0)
        return CUPOLA_OK;
    return REFUSE("a tensor map's %s is %d, %d or %d bytes, or 0 for none, not %d", what, least,
                  2 * least, 4 * least, bytes);
}

static cupola_status read_layout(const cupola_array *array, description *found) {
    int last = array->ndim - 1;
    int64_t itemsize = cpl_itemsize(array->dtype);
    if (array->ndim < 1 || array->ndim > MAX_DIMS)
        return REFUSE("a tensor map has 1 to %d axes, and the array has %d; reshape it", MAX_DIMS,
                      array->ndim);
    if (array->size == 0)
        return REFUSE(
            "a tensor map needs an array with elements; skip the launch for an empty one");
    if (array->shape[last] > 1 && array->strides[last] != itemsize)
        return REFUSE("a tensor map's last axis must be contiguous, and its stride is %" PRId64
                      " bytes; pass a copy, or the transpose of an array in Fortran order",
                      array->strides[last]);
    for (int axis = last, place = 0; axis >= 0; axis--, place++) {
        int64_t extent = array->shape[axis], stride = array->strides[axis];
        if (extent > MAX_EXTENT)
            return REFUSE(
                "an axis of a tensor map has at most 2^32 elements, and axis %d has %" PRId64
                "; reshape the array",
                axis, extent);
        /* An axis of one element may have any stride. */
        if (extent == 1 && (stride <= 0 || stride % UNIT || stride >= STRIDE_LIMIT))
            stride = UNIT;
        if (axis < last && (stride < 0 || stride % UNIT || stride >= STRIDE_LIMIT))
            return REFUSE("a tensor map's strides are multiples of 16 bytes from 0 to 2^40, and "
                          "that of axis %d is %" PRId64
                          "; copy the array into one whose rows are padded to 16 bytes, and pass a "
                          "slice of that",
                          axis, stride);
        found->extents[place] = (uint64_t)extent;
        found->strides[place] = (uint64_t)stride;
    }
    return CUPOLA_OK;
}

static cupola_status read_box(const cupola_array *array, const cupola_tensor_map_options *options,
                              int64_t shared_bytes, description *found) {
    int last = array->ndim - 1;
    int64_t itemsize = cpl_itemsize(array->dtype), bytes = itemsize;
    for (int axis = array->ndim; axis < MAX_DIMS; axis++)
        if (options->box[axis] || options->steps[axis])
            return REFUSE(
                "a tensor map's box and steps have one number for each of the array's %d axes",
                array->ndim);
    for (int axis = last, place = 0; axis >= 0; axis--, place++) {
        int64_t extent = options->box[axis], step = options->steps[axis] ? options->steps[axis] : 1;
        if (extent < 1 || extent > MAX_BOX)
            return REFUSE("a tensor map's box spans 1 to %d elements of an axis, not %" PRId64
                          " of axis %d; copy a larger tile in several boxes",
                          MAX_BOX, extent, axis);
        if (step < 1 || step > (axis == last ? 1 : MAX_STEP))
            return REFUSE("a tensor map's steps are 1 to %d, and 1 on the last axis, not %" PRId64
                          " on axis %d",
                          MAX_STEP, step, axis);
        found->box[place] = (uint32_t)extent;
        found->steps[place] = (uint32_t)step;
        bytes *= (extent + step - 1) / step;
    }
    int64_t row = options->box[last] * itemsize;
    if (row % UNIT)
        return REFUSE("a row of a tensor map's box is a multiple of 16 bytes, not %" PRId64
                      "; make its last extent a multiple of %" PRId64,
                      row, UNIT / itemsize);
    if (options->swizzle_bytes && row > options->swizzle_bytes)
        return REFUSE(
            "a row of the box has %" PRId64
            " bytes, which is more than the swizzle's %d; make its last extent at most %" PRId64,
            row, options->swizzle_bytes, options->swizzle_bytes / itemsize);
    if (bytes > shared_bytes)
        return REFUSE("a tensor map's box has %" PRId64 " bytes, and a block at most %" PRId64
                      " of shared memory; use a smaller box",
                      bytes, shared_bytes);
    return CUPOLA_OK;
}

static cupola_status encode(const cupola_array *array, const cupola_tensor_map_options *options,
                            description *found, cupola_stream *stream, CUtensorMap *encoded) {
    const cupola_context *context = stream->context;
    if (context->capability < CPL_HOPPER)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "tensor maps need compute capability 9.0, and the device has %d.%d; %s",
                        context->capability / 10, context->capability % 10,
                        context->is_cpu ? "set CUPOLA_CPU_CAPABILITY=9.0"
                                        : "copy tiles with cp.async");
    CPL_TRY(read_box(array, options, context->max_shared_bytes, found));
    uint64_t address;
    CPL_TRY(cpl_pointer_use((cupola_pointer){array->buffer, (uint64_t)array->offset}, 0, stream,
                            "source", &address));
    if (address % UNIT)
        return REFUSE(
            "a tensor map's array starts at a multiple of 16 bytes, and this view is %d past one; "
            "map the whole array and add the offset to the coordinates, or pass a copy",
            (int)(address % UNIT));
    void *start = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    return CPL_DRIVER(cuTensorMapEncodeTiled,
                      (encoded, found->type, (uint32_t)array->ndim, start, found->extents,
                       found->strides + 1, found->box, found->steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                       found->swizzle, found->promotion, options->fill_nan));
}

cupola_status cupola_tensor_map_create(const cupola_array *array,
                                       const cupola_tensor_map_options *options,
                                       cupola_tensor_map **map) {
    cupola_tensor_map_options settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    description found = {0};
    CPL_TRY(read_type(array->dtype, &settings, &found.type));
    CPL_TRY(read_size("swizzle", settings.swizzle_bytes, 32, &found.swizzle));
    CPL_TRY(read_size("L2 promotion", settings.l2_promotion_bytes, 64, &found.promotion));
    CPL_TRY(read_layout(array, &found));
    cpl_call call;
    CPL_TRY(cpl_call_begin(array->buffer->context, NULL, &call));
    CUtensorMap encoded;
    CPL_TRY(cpl_call_end(&call, encode(array, &settings, &found, call.stream, &encoded)));
    cupola_tensor_map *made = cpl_malloc(sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    *made = (cupola_tensor_map){1, cupola_buffer_retain(array->buffer)};
    memcpy(made->bytes, &encoded, sizeof made->bytes);
    *map = made;
    return CUPOLA_OK;
}

cupola_tensor_map *cupola_tensor_map_retain(cupola_tensor_map *map) {
    if (map)
        cpl_retain(&map->references);
    return map;
}

void cupola_tensor_map_release(cupola_tensor_map *map) {
    if (!map || !cpl_release(&map->references))
        return;
    cupola_buffer_release(map->buffer);
    free(map);
}

cupola_argument cupola_argument_tensor_map(const cupola_tensor_map *map) {
    return (cupola_argument){CUPOLA_ARGUMENT_TENSOR_MAP, .value.tensor_map = map};
}

cupola_status cupola_tensor_map_encode(const cupola_tensor_map *map,
                                       unsigned char bytes[CUPOLA_TENSOR_MAP_BYTES]) {
    uint64_t address;
    CPL_TRY(cupola_buffer_address(map->buffer, &address));
    memcpy(bytes, map->bytes, sizeof map->bytes);
    return CUPOLA_OK;
}
