/* cuFFT wants the transformed axes next to each other, as the fastest or the slowest in memory. An
 * input that is not so, or that must be padded, converted or scaled, is copied first. That copy is
 * a map, which fuses with the work that makes the input, and the transform then runs in place.
 *
 * So `ifft2(f * g)` is one kernel for `f * g / n`, and cuFFT's. */
#include "algo/fft/pass.h"

#include "algo/task.h"
#include "algo/variant.h"

#include <cupola/rearrange.h>
#include <cupola/view.h>

#include <string.h>

enum { THREADS = 256 };

/* Lets `old` go once `new` stands for it, unless it is the pass's input. */
static const cupola_array *advance(cpl_pipeline *pipeline, const cupola_array *input,
                                   const cupola_array *old, const cupola_array *new) {
    if (old != input && old != new)
        cpl_pipeline_drop(pipeline, old);
    return new;
}

static const cupola_array *pad(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                               int64_t length) {
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, array->shape, (size_t)array->ndim * sizeof *shape);
    shape[axis] = length - shape[axis];
    const cupola_array *zero =
        CPL_PIPELINE_CALL(pipeline, cupola_array_zeros, array->dtype, 0, NULL);
    const cupola_array *pieces[] = {
        array, CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, zero, array->ndim, shape)};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_concat, 2, pieces, axis);
}

/* A transform of one point changes nothing, and cuFFT does not take them all. */
static void drop_single_points(cpl_fft_pass *pass) {
    if (pass->lengths[pass->rank - 1] == 1)
        pass->from = pass->to = cupola_dtype_promote(pass->from, pass->to);
    int rank = 0;
    for (int i = 0; i < pass->rank; i++) {
        pass->axes[rank] = pass->axes[i];
        pass->lengths[rank] = pass->lengths[i];
        rank += pass->lengths[i] > 1;
    }
    pass->rank = rank;
}

static int place_in_pass(const cpl_fft_pass *pass, int axis) {
    for (int i = 0; i < pass->rank; i++)
        if (pass->axes[i] == axis)
            return i;
    return -1;
}

/* Lists the axes from slowest to fastest as cuFFT will have them: as they lie, if that suits it.
 * Gives the place of the first transformed one. */
static int choose_order(const cpl_fft_pass *pass, const cupola_array *array, int *order) {
    int lying[CUPOLA_MAX_DIMS], own[CPL_MAX_FFT_RANK], own_count = 0, count = 0;
    const int64_t *strides = array->strides;
    cpl_axes_by_stride(array->ndim, array->shape, 1, &strides, lying);
    bool are_slowest = true, has_slower = false;
    int halved = pass->from != pass->to ? pass->axes[pass->rank - 1] : -1;
    for (int d = 0; d < array->ndim; d++) {
        if (place_in_pass(pass, lying[d]) < 0) {
            order[count++] = lying[d];
            has_slower |= array->shape[lying[d]] > 1;
        } else {
            are_slowest &= !has_slower;
            if (lying[d] != halved)
                own[own_count++] = lying[d];
        }
    }
    if (halved >= 0)
        own[own_count++] = halved;
    int first = are_slowest && has_slower ? 0 : count;
    memmove(order + first + own_count, order + first, (size_t)(count - first) * sizeof *order);
    memcpy(order + first, own, (size_t)own_count * sizeof *order);
    return first;
}

static bool is_identity(int count, const int *order) {
    for (int d = 0; d < count; d++)
        if (order[d] != d)
            return false;
    return true;
}

static bool suits_cufft(const cupola_array *array, cupola_dtype dtype) {
    return array->dtype == dtype && cupola_array_is_contiguous(array, CUPOLA_ORDER_C) &&
           cpl_array_alignment_at(array, 0) >= 2 * cpl_itemsize(cpl_dtype_real(dtype));
}

static const cupola_array *scaled_copy(cpl_pipeline *pipeline, const cupola_array *array,
                                       cupola_dtype dtype, double scale) {
    cupola_array_options options = pipeline->plain;
    options.dtype = dtype;
    options.order = CUPOLA_ORDER_C;
    cupola_operand operands[] = {{array}, {NULL, cupola_scalar_float(scale)}};
    operands[1].scalar.dtype = cpl_dtype_real(dtype);
    operands[1].scalar.weak = false;
    return CPL_PIPELINE_VIEW(pipeline, cupola_array_apply,
                             scale == 1 ? CUPOLA_OP_COPY : CUPOLA_OP_MULTIPLY, operands, &options);
}

/* Real numbers have a spectrum whose first and highest frequencies are their own mirror images.
 * NumPy ignores the part of the input that is not so, but cuFFT lets it spoil the result. */
static void mirror_ends(cpl_pipeline *pipeline, const cpl_fft_shape *shape,
                        const cupola_array *spectrum) {
    int64_t length = shape->lengths[shape->rank - 1];
    const struct {
        int64_t outer, inner, planes, rows, frequencies, ends;
    } parameters = {shape->is_interleaved ? 1 : shape->count,
                    shape->is_interleaved ? shape->count : 1,
                    shape->rank > 2 ? shape->lengths[0] : 1,
                    shape->rank > 1 ? shape->lengths[shape->rank - 2] : 1,
                    length / 2 + 1,
                    2 - length % 2};
    const cpl_variant variant = {"fft_ends.cuh", {{"T", shape->from}}};
    int64_t points = spectrum->size / parameters.frequencies * parameters.ends;
    cpl_pipeline_defer_launch(pipeline, &(cpl_task_request){"irfft", 1, 1, {spectrum}},
                              cpl_pipeline_kernel(pipeline, &variant, "cupola_fft_ends"),
                              cpl_ceil_divide(points, THREADS), THREADS, &parameters,
                              sizeof parameters);
}

static const cupola_array *make_output(cpl_pipeline *pipeline, const cpl_fft_pass *pass,
                                       const cupola_array *in, int last, int64_t length) {
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, in->shape, (size_t)in->ndim * sizeof *shape);
    shape[last] = cpl_dtype_is_float(pass->from) ? length / 2 + 1 : length;
    const cupola_array *out = pipeline->operation.options.out;
    return pass->is_last && out && suits_cufft(out, pass->to)
               ? cpl_pipeline_target(pipeline, pass->to, in->ndim, shape, NULL)
               : cpl_pipeline_reserve(pipeline, pass->to, in->ndim, shape);
}

/* `in` has its axes in `order`, where the transformed ones start at `first`. */
static const cupola_array *transform(cpl_pipeline *pipeline, const cpl_fft_pass *pass,
                                     const cupola_array *in, const int *order, int first) {
    cpl_fft_shape shape = {
        .count = in->size, .rank = pass->rank, .from = pass->from, .to = pass->to};
    for (int i = 0; i < pass->rank; i++) {
        shape.lengths[i] = pass->lengths[place_in_pass(pass, order[first + i])];
        shape.count /= in->shape[first + i];
    }
    shape.is_interleaved = first == 0 && shape.count > 1;
    if (cpl_dtype_is_float(pass->to))
        mirror_ends(pipeline, &shape, in);
    bool in_place = pass->owns_input && pass->from == pass->to &&
                    !(pass->is_last && pipeline->operation.options.out);
    const cupola_array *out = in_place ? in
                                       : make_output(pipeline, pass, in, first + pass->rank - 1,
                                                     shape.lengths[pass->rank - 1]);
    return cpl_pipeline_run_fft(pipeline, &shape, pass->is_inverse, in, out) ? out : NULL;
}

const cupola_array *cpl_pipeline_fft_pass(cpl_pipeline *pipeline, cpl_fft_pass pass,
                                          const cupola_array *array) {
    const cupola_array *now = array;
    for (int i = 0; i < pass.rank && now; i++) {
        bool is_halved = i == pass.rank - 1 && cpl_dtype_is_float(pass.to);
        int64_t length = is_halved ? pass.lengths[i] / 2 + 1 : pass.lengths[i];
        int axis = pass.axes[i];
        pass.owns_input = now->shape[axis] == length ? pass.owns_input : now->shape[axis] < length;
        if (now->shape[axis] != length)
            now = advance(pipeline, array, now,
                          now->shape[axis] > length
                              ? cpl_pipeline_slice(pipeline, now, axis, 0, length)
                              : pad(pipeline, now, axis, length));
    }
    if (!now)
        return NULL;
    bool takes_real_part = cpl_dtype_is_float(pass.to) && pass.lengths[pass.rank - 1] == 1;
    drop_single_points(&pass);
    int order[CUPOLA_MAX_DIMS], back[CUPOLA_MAX_DIMS], ndim = now->ndim;
    int first = choose_order(&pass, now, order);
    bool is_permuted = !is_identity(ndim, order);
    pass.is_last &= !is_permuted && !takes_real_part;
    if (is_permuted)
        now = advance(pipeline, array, now,
                      CPL_PIPELINE_VIEW(pipeline, cupola_array_transpose, now, ndim, order));
    bool must_own = pass.rank == 0 || cpl_dtype_is_float(pass.to);
    if (now &&
        (pass.scale != 1 || !suits_cufft(now, pass.from) || (must_own && !pass.owns_input))) {
        now = advance(pipeline, array, now, scaled_copy(pipeline, now, pass.from, pass.scale));
        pass.owns_input = true;
    }
    if (now && pass.rank > 0)
        now = advance(pipeline, array, now, transform(pipeline, &pass, now, order, first));
    for (int d = 0; d < ndim; d++)
        back[order[d]] = d;
    if (is_permuted)
        now = CPL_PIPELINE_VIEW(pipeline, cupola_array_transpose, now, ndim, back);
    return takes_real_part ? cpl_pipeline_unary(pipeline, CUPOLA_OP_REAL, now) : now;
}
