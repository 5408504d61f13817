/* Texture fetches, and surface loads and stores. */
#include "cpu/exec/steps.h"
#include "cpu/image.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct fetch {
    cpl_cpu_warp *warp;
    const cpl_cpu_op *op;
    uint32_t lane, dimensions;
    const cpl_cpu_image *image;
    int64_t layer;
    cpl_cpu_slot const *coordinates;
} fetch;

static bool begin_fetch(fetch *state, cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lane,
                        bool wants_surface) {
    bool is_layered = HAS(a1d) || HAS(a2d);
    *state = (fetch){warp,
                     op,
                     lane,
                     HAS(3d)               ? 3
                     : HAS(2d) || HAS(a2d) ? 2
                                           : 1,
                     cpl_image_of(cpl_get(warp, op->sources[0], lane)),
                     is_layered ? (int32_t)cpl_get(warp, op->sources[1], lane) : 0,
                     op->sources + 1 + is_layered};
    if (state->image && state->image->is_surface == wants_surface)
        return true;
    cpl_fault(warp, op, lane, CUDA_ERROR_ILLEGAL_ADDRESS,
              "it was never bound, or has been destroyed", "use of an invalid %s",
              wants_surface ? "surface" : "texture");
    return false;
}

static uint64_t address_in(const cpl_cpu_image *image, uint64_t x_bytes, int64_t y, int64_t z) {
    return image->start + ((uint64_t)z * image->extents[1] + (uint64_t)y) * image->pitch + x_bytes;
}

/* The texel that stands for `index`, or -1 for the border. */
static int64_t apply_address_mode(const cpl_cpu_image *image, uint32_t axis, int64_t index) {
    int64_t extent = (int64_t)image->extents[axis];
    int mode = image->is_linear ? CU_TR_ADDRESS_MODE_BORDER : image->sampling.addressMode[axis];
    bool repeats = image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES;
    if (index >= 0 && index < extent)
        return index;
    if (mode == CU_TR_ADDRESS_MODE_BORDER)
        return -1;
    if (repeats && mode == CU_TR_ADDRESS_MODE_WRAP)
        return (index % extent + extent) % extent;
    if (repeats && mode == CU_TR_ADDRESS_MODE_MIRROR) {
        index = (index % (2 * extent) + 2 * extent) % (2 * extent);
        return index < extent ? index : 2 * extent - 1 - index;
    }
    return index < 0 ? 0 : extent - 1;
}

static bool gives_floats(const cpl_cpu_image *image) {
    return image->format >= CU_AD_FORMAT_HALF ||
           (image->channel_bytes < 4 && !(image->sampling.flags & CU_TRSF_READ_AS_INTEGER));
}

static uint32_t decode_channel(const cpl_cpu_image *image, const char *from) {
    uint32_t bits = 0, width = 8 * image->channel_bytes;
    memcpy(&bits, from, image->channel_bytes);
    if (width == 32)
        return bits;
    if (image->format == CU_AD_FORMAT_HALF)
        return (uint32_t)cpl_float_bits(cpl_float_value(bits, PTX_f16), PTX_f32);
    bool is_signed = image->format >= CU_AD_FORMAT_SIGNED_INT8;
    int32_t value = is_signed ? (int32_t)(bits << (32 - width)) >> (32 - width) : (int32_t)bits;
    double fraction = value / (double)((1 << (width - is_signed)) - 1);
    return gives_floats(image) ? (uint32_t)cpl_float_bits(fmax(fraction, -1), PTX_f32)
                               : (uint32_t)value;
}

static bool read_texel(const fetch *state, const int64_t *wanted, uint32_t texel[4]) {
    const cpl_cpu_image *image = state->image;
    int64_t last_layer = (int64_t)image->extents[2] - 1;
    int64_t at[3] = {0, 0,
                     state->layer < 0            ? 0
                     : state->layer > last_layer ? last_layer
                                                 : state->layer};
    memset(texel, 0, 4 * sizeof *texel);
    for (uint32_t axis = 0; axis < state->dimensions; axis++) {
        at[axis] = apply_address_mode(image, axis, wanted[axis]);
        if (at[axis] < 0) {
            memcpy(texel, image->sampling.borderColor, image->channels * sizeof *texel);
            return true;
        }
    }
    uint32_t bytes = image->channels * image->channel_bytes;
    const char *from =
        cpl_locate(state->warp, state->op, state->lane, PTX_GLOBAL,
                   address_in(image, (uint64_t)at[0] * bytes, at[1], at[2]), bytes, ACCESS_READ);
    for (size_t i = 0; from && i < image->channels; i++)
        texel[i] = decode_channel(image, from + i * image->channel_bytes);
    return from != NULL;
}

static double coordinate_of(const fetch *state, uint32_t axis) {
    uint64_t bits = cpl_get(state->warp, state->coordinates[axis], state->lane);
    if (state->op->form.types[1] != PTX_f32)
        return (int32_t)bits;
    double value = cpl_float_value(bits, PTX_f32);
    if (state->image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES)
        value *= (double)state->image->extents[axis];
    return isnan(value) ? 0 : fmax(-0x1p40, fmin(value, 0x1p40));
}

/* Weights have eight fractional bits, as in the hardware. tld4 takes the corners themselves. */
static bool read_around(const fetch *state, uint32_t result[4]) {
    const cpl_cpu_op *op = state->op;
    int64_t low[3];
    double fractions[3], sums[4] = {0};
    for (uint32_t axis = 0; axis < state->dimensions; axis++) {
        double position = floor((coordinate_of(state, axis) - 0.5) * 256 + 0.5) / 256;
        low[axis] = (int64_t)floor(position);
        fractions[axis] = position - floor(position);
    }
    for (uint32_t corner = 0; corner < 1u << state->dimensions; corner++) {
        int64_t at[3];
        double weight = 1;
        for (uint32_t axis = 0; axis < state->dimensions; axis++) {
            at[axis] = low[axis] + (corner >> axis & 1);
            weight *= corner >> axis & 1 ? fractions[axis] : 1 - fractions[axis];
        }
        uint32_t texel[4];
        if (!read_texel(state, at, texel))
            return false;
        if (op->offset)
            result[(int[]){3, 2, 0, 1}[corner % 4]] = texel[HAS(g) + 2 * HAS(b) + 3 * HAS(a)];
        for (int i = 0; i < 4 && weight != 0; i++)
            sums[i] += weight * cpl_float_value(texel[i], PTX_f32);
    }
    for (int i = 0; i < 4 && !op->offset; i++)
        result[i] = (uint32_t)cpl_float_bits(sums[i], PTX_f32);
    return true;
}

cpl_cpu_flow cpl_cpu_step_texture(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    FOR_LANES(lane, lanes) {
        fetch state;
        if (!begin_fetch(&state, warp, op, lane, false))
            return FLOW_STOP;
        const cpl_cpu_image *image = state.image;
        bool filters = image->sampling.filterMode == CU_TR_FILTER_MODE_LINEAR &&
                       !image->is_linear && op->form.types[1] == PTX_f32 && gives_floats(image);
        int64_t nearest[3];
        for (uint32_t axis = 0; axis < state.dimensions; axis++)
            nearest[axis] = (int64_t)floor(coordinate_of(&state, axis));
        uint32_t texel[4] = {0};
        if (!(filters || op->offset ? read_around(&state, texel)
                                    : read_texel(&state, nearest, texel)))
            return FLOW_STOP;
        for (uint32_t i = 0; i < op->count; i++)
            cpl_set(warp, op->results[i], lane, texel[i]);
    }
    return FLOW_NEXT;
}

/* Gives `nowhere` for an access that .zero drops, and NULL after a fault. */
static char *locate_in_surface(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lane,
                               cpl_cpu_access access, char *nowhere) {
    fetch state;
    if (!begin_fetch(&state, warp, op, lane, true))
        return NULL;
    const cpl_cpu_image *image = state.image;
    uint32_t bytes = (uint32_t)op->count * op->bytes;
    int64_t at[3] = {0, 0, state.layer};
    int64_t last[] = {(int64_t)image->pitch - bytes, (int64_t)image->extents[1] - 1,
                      (int64_t)image->extents[2] - 1};
    bool is_inside = true;
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (axis < state.dimensions)
            at[axis] = (int32_t)cpl_get(warp, state.coordinates[axis], lane);
        if (HAS(clamp))
            at[axis] = at[axis] < 0 ? 0 : at[axis] > last[axis] ? last[axis] : at[axis];
        is_inside &= at[axis] >= 0 && at[axis] <= last[axis];
    }
    if (is_inside)
        return cpl_locate(warp, op, lane, PTX_GLOBAL,
                          address_in(image, (uint64_t)at[0], at[1], at[2]), bytes, access);
    if (HAS(zero))
        return nowhere;
    char detail[200];
    snprintf(detail, sizeof detail,
             "byte %" PRId64 " of row %" PRId64 " of slice %" PRId64 " is outside %" PRIu64
             " bytes by %" PRIu64 " rows by %" PRIu64 " slices",
             at[0], at[1], at[2], image->pitch, image->extents[1], image->extents[2]);
    cpl_fault(warp, op, lane, CUDA_ERROR_ILLEGAL_ADDRESS, detail, "out-of-bounds surface %s",
              access == ACCESS_READ ? "read" : "write");
    return NULL;
}

cpl_cpu_flow cpl_cpu_step_surface_load(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    char zeros[32] = {0};
    FOR_LANES(lane, lanes) {
        const char *from = locate_in_surface(warp, op, lane, ACCESS_READ, zeros);
        if (!from)
            return FLOW_STOP;
        for (size_t i = 0; i < op->count; i++) {
            uint64_t value = 0;
            memcpy(&value, from + i * op->bytes, op->bytes);
            cpl_set(warp, op->results[i], lane, value);
        }
    }
    return FLOW_NEXT;
}

cpl_cpu_flow cpl_cpu_step_surface_store(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    char dropped[32];
    FOR_LANES(lane, lanes) {
        char *to = locate_in_surface(warp, op, lane, ACCESS_WRITE, dropped);
        if (!to)
            return FLOW_STOP;
        for (size_t i = 0; i < op->count; i++) {
            uint64_t value = cpl_get(warp, op->sources[4 + i], lane);
            memcpy(to + i * op->bytes, &value, op->bytes);
        }
    }
    return FLOW_NEXT;
}
