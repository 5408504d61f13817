/* For matmul, the labels of a pair fall into four groups, each of which becomes one axis. In
 * "bhqd,bhkd->bhqk" the batch is bh, the rows are q, the columns k, and the inner axis is d. */
#include "algo/product/factors.h"

#include "algo/product/fused_product.h"
#include "codegen/sum_order.h"

#include <cupola/matrix.h>

#include <string.h>

enum {
    /* A matrix of up to this many elements leaves most of a matrix kernel's tile idle. */
    TINY_MATRIX = 64,
    /* Many matrices at least this wide are quicker than a copy that makes one of them. */
    WIDE_MATRIX = 32,
};

/* Labels from slowest to fastest. */
typedef struct label_list {
    int count;
    uint8_t labels[CUPOLA_MAX_DIMS];
} label_list;

static bool fits_an_array(cpl_pipeline *pipeline, const cpl_einsum *einsum, cpl_label_set labels) {
    int ndim = __builtin_popcountll(labels);
    double size = cpl_labels_volume(einsum, labels);
    if (pipeline->status == CUPOLA_OK && (ndim > CUPOLA_MAX_DIMS || size >= (double)INT64_MAX))
        cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_VALUE,
            "a product within einsum has %d axes and %g elements, which no array can; "
            "keep fewer axes, or give a better path",
            ndim, size);
    return pipeline->status == CUPOLA_OK;
}

/* In the order of the factors' memory, and of the result where that does not decide.
 *
 * Two factors order only some pairs of labels, so it matters from which end they are sorted. NumPy
 * starts at the fastest. To get its layouts, both the list and the strides are mirrored. */
static label_list in_memory_order(const cpl_einsum *einsum, cpl_label_set labels, int count,
                                  const cpl_factor *const *factors) {
    label_list given = {__builtin_popcountll(labels)}, sorted = given;
    if (given.count == 0)
        return given;
    int64_t shape[CUPOLA_MAX_DIMS], mirrored[2][CUPOLA_MAX_DIMS];
    for (int d = given.count - 1; d >= 0; d--, labels &= labels - 1) {
        int label = given.labels[d] = (uint8_t)__builtin_ctzll(labels);
        shape[d] = einsum->lengths[label];
        for (int i = 0; i < count; i++) {
            int64_t stride = cpl_magnitude(cpl_factor_stride(factors[i], label));
            mirrored[i][d] = stride ? INT64_MAX - stride : 0;
        }
    }
    int axes[CUPOLA_MAX_DIMS];
    cpl_axes_by_stride(given.count, shape, count, (const int64_t *[]){mirrored[0], mirrored[1]},
                       axes);
    for (int d = 0; d < given.count; d++)
        sorted.labels[given.count - 1 - d] = given.labels[axes[d]];
    return sorted;
}

static void let_go(cpl_pipeline *pipeline, const cpl_factor_product *product) {
    cpl_pipeline_drop(pipeline, product->a.array);
    cpl_pipeline_drop(pipeline, product->b.array);
}

bool cpl_factors_suit_matmul(const cpl_einsum *einsum, const cpl_factor_product *product) {
    cpl_label_set a = product->a.labels, b = product->b.labels;
    if (__builtin_popcountll(a | b) > CUPOLA_MAX_DIMS)
        return true;
    double rows = cpl_labels_volume(einsum, a & ~b), columns = cpl_labels_volume(einsum, b & ~a);
    double inner = cpl_labels_volume(einsum, a & b & ~product->kept);
    double uses = rows < columns ? rows : columns;
    /* A reduction shares the long sums of a tiny result among blocks, and short sums with a tiny
     * operand are computed inside the next product. */
    if (rows * columns <= TINY_MATRIX ||
        (inner <= CPL_SHORT_REDUCTION && inner * uses <= TINY_MATRIX))
        return false;
    return !cpl_product_suits_fusion(cpl_labels_volume(einsum, a | b), inner, uses);
}

cpl_factor cpl_factors_fuse(cpl_pipeline *pipeline, const cpl_einsum *einsum,
                            const cpl_factor_product *product) {
    const cpl_factor *factors[] = {&product->a, &product->b};
    cpl_label_set labels = product->a.labels | product->b.labels;
    cpl_factor result = {NULL, labels & product->kept};
    if (!fits_an_array(pipeline, einsum, labels))
        return result;
    int count = product->b.array ? 2 : 1;
    const label_list space = in_memory_order(einsum, labels, count, factors);
    int64_t shape[CUPOLA_MAX_DIMS], strides[2][CUPOLA_MAX_DIMS];
    cpl_contraction sum = {product->a.array, product->b.array, space.count, shape,
                           strides[0],       strides[1]};
    for (int d = 0, ndim = 0; d < space.count; d++) {
        uint8_t label = space.labels[d];
        shape[d] = einsum->lengths[label];
        for (int i = 0; i < count; i++)
            strides[i][d] = cpl_factor_stride(factors[i], label);
        if (result.labels & cpl_label_bit(label))
            result.axes[ndim++] = label;
        else
            sum.axes |= 1U << d;
    }
    cupola_array_options typed = pipeline->plain;
    typed.dtype = product->dtype;
    result.array = CPL_PIPELINE_VIEW(pipeline, cpl_array_contract, &sum, &typed);
    let_go(pipeline, product);
    return result;
}

/* The three axes of a stack of matrices. */
typedef struct stack_labels {
    const label_list *groups[3];
} stack_labels;

/* A factor with its labels in the order of a stack's, and the shape of that stack. */
typedef struct stack_layout {
    int ndim;
    uint8_t axes[CUPOLA_MAX_DIMS];
    int64_t shape[CUPOLA_MAX_DIMS], strides[CUPOLA_MAX_DIMS], merged[3];
} stack_layout;

/* Only the labels that it varies along count. With no array, it is given no strides. */
static void arrange(const cpl_einsum *einsum, const cpl_factor *factor, stack_labels stack,
                    stack_layout *layout) {
    layout->ndim = 0;
    for (int g = 0; g < 3; g++) {
        layout->merged[g] = 1;
        for (int i = 0; i < stack.groups[g]->count; i++) {
            uint8_t label = stack.groups[g]->labels[i];
            if (!(factor->labels & cpl_label_bit(label)))
                continue;
            layout->axes[layout->ndim] = label;
            layout->merged[g] *= layout->shape[layout->ndim] = einsum->lengths[label];
            layout->strides[layout->ndim++] = factor->array ? cpl_factor_stride(factor, label) : 0;
        }
    }
}

/* NULL, which is no failure, if the strides do not allow it. */
static cupola_array *view_as_stack(cpl_pipeline *pipeline, const cupola_array *array,
                                   const stack_layout *layout) {
    const cpl_layout apart = {layout->ndim, layout->shape, layout->strides,
                              cpl_itemsize(array->dtype)};
    int64_t strides[3];
    return cpl_layout_reshape(apart, 3, layout->merged, CUPOLA_ORDER_C, strides)
               ? cpl_pipeline_view(pipeline, array, 0, 3, layout->merged, strides)
               : NULL;
}

static const cupola_array *as_stack(cpl_pipeline *pipeline, const cpl_einsum *einsum,
                                    const cpl_factor *factor, stack_labels labels,
                                    cupola_dtype dtype) {
    stack_layout layout;
    arrange(einsum, factor, labels, &layout);
    const cupola_array *stack = view_as_stack(pipeline, factor->array, &layout);
    if (stack)
        return stack;
    const cupola_array *view =
        cpl_pipeline_view(pipeline, factor->array, 0, layout.ndim, layout.shape, layout.strides);
    const cupola_array *copy = cpl_pipeline_contiguous(pipeline, view, dtype);
    stack = cpl_pipeline_reshape(pipeline, copy, 3, layout.merged);
    cpl_pipeline_drop(pipeline, copy);
    cpl_pipeline_drop(pipeline, view);
    return stack;
}

/* The first of the labels before `end` that merge into one axis of the factor. */
static int start_of_run(const cpl_einsum *einsum, const cpl_factor *factor, const label_list *list,
                        int end) {
    int start = end - 1;
    while (start > 0 && cpl_factor_stride(factor, list->labels[start - 1]) ==
                            cpl_factor_stride(factor, list->labels[start]) *
                                einsum->lengths[list->labels[start]])
        start--;
    return start;
}

/* In "oc,bchw->bohw", c lies between b and hw, so those merge only in a copy. None is needed if b
 * is a batch, along which the other factor is broadcast. */
static void borrow_batch(const cpl_einsum *einsum, const cpl_factor *factor, label_list *own,
                         label_list *batch) {
    int start = batch->count ? 0 : start_of_run(einsum, factor, own, own->count);
    if (start <= 0 || start_of_run(einsum, factor, own, start) > 0)
        return;
    int64_t width = 1;
    for (int i = start; i < own->count; i++)
        width *= einsum->lengths[own->labels[i]];
    if (width < WIDE_MATRIX)
        return;
    *batch = *own;
    batch->count = start;
    own->count -= start;
    memmove(own->labels, own->labels + start, (size_t)own->count);
}

/* The factor whose own labels end later in the result gives the columns. */
static bool gives_columns(const cpl_factor *factor, const cpl_factor *other) {
    return (factor->labels & ~other->labels) > (other->labels & ~factor->labels);
}

cpl_factor cpl_factors_matmul(cpl_pipeline *pipeline, const cpl_einsum *einsum,
                              const cpl_factor_product *product, const cpl_factor *out) {
    const cpl_factor *a = &product->a, *b = &product->b;
    cpl_factor result = {NULL, (a->labels | b->labels) & product->kept};
    if (!fits_an_array(pipeline, einsum, result.labels))
        return result;
    const cpl_factor *left = gives_columns(a, b) ? b : a, *right = left == a ? b : a;
    /* If the two disagree about an order, the smaller is the one to copy. */
    const cpl_factor *larger = a->array->size >= b->array->size ? a : b;
    cpl_label_set shared = a->labels & b->labels;
    label_list batch = in_memory_order(einsum, shared & product->kept, 1, &larger),
               inner = in_memory_order(einsum, shared & ~product->kept, 1, &larger),
               rows = in_memory_order(einsum, left->labels & ~shared, 1, &left),
               columns = in_memory_order(einsum, right->labels & ~shared, 1, &right);
    borrow_batch(einsum, larger, larger == left ? &rows : &columns, &batch);

    const stack_labels of_result = {{&batch, &rows, &columns}};
    const cupola_array *stacks[] = {
        as_stack(pipeline, einsum, left, (stack_labels){{&batch, &rows, &inner}}, product->dtype),
        as_stack(pipeline, einsum, right, (stack_labels){{&batch, &inner, &columns}},
                 product->dtype)};
    let_go(pipeline, product);
    stack_layout layout;
    arrange(einsum, out ? out : &result, of_result, &layout);
    cupola_array_options options = pipeline->plain;
    options.dtype = product->dtype;
    options.out = out ? view_as_stack(pipeline, out->array, &layout) : NULL;
    const cupola_array *made =
        CPL_PIPELINE_VIEW(pipeline, cupola_array_matmul, stacks[0], stacks[1], &options);
    result.array = cpl_pipeline_reshape(pipeline, made, layout.ndim, layout.shape);
    memcpy(result.axes, layout.axes, (size_t)layout.ndim);
    cpl_pipeline_drop(pipeline, made);
    cpl_pipeline_drop(pipeline, stacks[0]);
    cpl_pipeline_drop(pipeline, stacks[1]);
    return result;
}
