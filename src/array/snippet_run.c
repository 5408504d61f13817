/* Runs a snippet. Its text indexes plain pointers, so arrays in other layouts go through copies. */
#include "array/snippet.h"

#include "array/array.h"
#include "runtime/memory/scratch.h"

#include <cupola/elementwise.h>

#include <inttypes.h>

enum {
    THREADS = 256,
    BLOCKS_PER_MULTIPROCESSOR = 16,
    EXTRA_ARGUMENTS = 7,
    /* Below this the launch takes longer than the work, so a second kernel would not pay. */
    VECTOR_ELEMENTS = 1 << 20,
};

typedef struct call {
    cupola_snippet *snippet;
    const cpl_operation *operation;
    int count, extra;
    int64_t size, start, step, steps;
    const cupola_array *arrays[CPL_MAX_SNIPPET_PARAMETERS];
    cupola_array *copies[CPL_MAX_SNIPPET_PARAMETERS]; /* stand in for some of the arrays */
    cupola_argument arguments[CPL_MAX_SNIPPET_PARAMETERS + EXTRA_ARGUMENTS];
} call;

static bool same_shape(const cupola_array *a, const cupola_array *b) {
    return cpl_shapes_equal(a->ndim, a->shape, b->ndim, b->shape);
}

static bool same_view(const cupola_array *a, const cupola_array *b) {
    return a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
           same_shape(a, b) && cpl_shapes_equal(a->ndim, a->strides, b->ndim, b->strides);
}

static const cpl_snippet_parameter *parameter(const call *run, int p) {
    return &run->snippet->text.parameter[p];
}

static const cupola_array *passed(const call *run, int p) {
    return run->copies[p] ? run->copies[p] : run->arrays[p];
}

static cupola_status choose_range(call *run, const cupola_range *range) {
    int first = 0;
    while (first < run->count && !run->arrays[first])
        first++;
    if (first == run->count && !range)
        return cpl_fail(CUPOLA_ERROR_TYPE, "kernel %s needs an array argument, or a range",
                        run->snippet->text.name);
    run->size = first < run->count ? run->arrays[first]->size : range->stop;
    cupola_range chosen = range ? *range : (cupola_range){0, run->size, 1};
    int64_t limit = INT64_MAX >> 24; /* so that a grid's worth of steps cannot overflow */
    if (chosen.step == 0 || chosen.step > limit || chosen.step < -limit || chosen.start > limit ||
        chosen.start < -limit || chosen.stop > limit || chosen.stop < -limit)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a range needs a step other than 0, and numbers below 2^39");
    int64_t span = chosen.step > 0 ? chosen.stop - chosen.start : chosen.start - chosen.stop;
    run->start = chosen.start;
    run->step = chosen.step;
    run->steps = span > 0 ? cpl_ceil_divide(span, cpl_magnitude(chosen.step)) : 0;
    return CUPOLA_OK;
}

/* Whether argument p is an array of which the text is sure to touch element i for every i. */
static bool is_used_at_every_i(const call *run, int p) {
    const cpl_snippet_parameter *used = parameter(run, p);
    return run->arrays[p] && used->mentioned && used->only_at_i && !run->snippet->text.branches;
}

/* PyCUDA runs past the end of a shorter array, as in "d[i] = a[i + 1] - a[i]", and programs count
 * on the elements that fit. `n` stays the size of the first array, so that those are the same. */
static void stop_at_shortest(call *run) {
    const cpl_snippet_parameter *shortest = NULL;
    for (int p = 0; p < run->count; p++)
        if (is_used_at_every_i(run, p) && run->arrays[p]->size < run->steps) {
            run->steps = run->arrays[p]->size;
            shortest = parameter(run, p);
        }
    if (shortest && !atomic_exchange(&run->snippet->warned_of_sizes, true))
        cpl_warn("kernel %s runs over the %" PRId64 " elements of %.*s, not the %" PRId64
                 " of its first array; pass range= to choose",
                 run->snippet->text.name, run->steps, shortest->length, shortest->name, run->size);
}

static cupola_status check_bounds(const call *run) {
    int64_t last = run->start + (run->steps - 1) * run->step;
    int64_t lowest = cpl_min(run->start, last), highest = cpl_max(run->start, last);
    for (int p = 0; p < run->count && run->steps > 0; p++) {
        const cpl_snippet_parameter *used = parameter(run, p);
        if (is_used_at_every_i(run, p) && (lowest < 0 || highest >= run->arrays[p]->size))
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "kernel %s would use %.*s[%" PRId64 "], but that array has %" PRId64
                            " elements; pass arrays of one size, or a range",
                            run->snippet->text.name, used->length, used->name,
                            lowest < 0 ? lowest : highest, run->arrays[p]->size);
    }
    return CUPOLA_OK;
}

static cupola_order order_of_its_shape(const call *run, const cupola_array *array) {
    for (int p = 0; p < run->count; p++)
        if (run->arrays[p] && same_shape(run->arrays[p], array) &&
            !cupola_array_is_contiguous(run->arrays[p], CUPOLA_ORDER_F))
            return CUPOLA_ORDER_C;
    return CUPOLA_ORDER_F;
}

/* Whether another argument that is written overlaps this one, other than element for element. */
static bool is_overwritten(const call *run, int p) {
    for (int other = 0; other < run->count; other++)
        if (other != p && run->arrays[other] && parameter(run, other)->looks_written &&
            !same_view(run->arrays[p], run->arrays[other]) &&
            cupola_array_may_overlap(run->arrays[p], run->arrays[other]))
            return true;
    return false;
}

static bool needs_snapshot(const call *run, int p) {
    return parameter(run, p)->only_at_i && !parameter(run, p)->looks_written &&
           is_overwritten(run, p);
}

static cupola_status stand_in(call *run, int p) {
    const cupola_array *array = run->arrays[p];
    const cpl_snippet_parameter *used = parameter(run, p);
    if (used->only_at_i && used->looks_written &&
        cpl_layout_may_self_overlap(cpl_array_layout(array)))
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "kernel %s writes %.*s[i], but that array repeats its elements, as a "
                        "broadcast does; pass a copy",
                        run->snippet->text.name, used->length, used->name);
    cupola_order order = array->ndim > 1 ? order_of_its_shape(run, array) : CUPOLA_ORDER_C;
    int64_t part = cpl_dtype_is_numeric(array->dtype) ? cpl_itemsize(array->dtype) : 1;
    if (cupola_array_is_contiguous(array, order) && cpl_array_alignment(array) >= part &&
        !needs_snapshot(run, p))
        return CUPOLA_OK;
    for (int earlier = 0; earlier < p; earlier++)
        if (run->copies[earlier] && same_view(run->arrays[earlier], array)) {
            run->copies[p] = cupola_array_retain(run->copies[earlier]);
            return CUPOLA_OK;
        }
    cupola_array_options options = {sizeof options, run->operation->stream, .order = order};
    return cupola_array_apply(CUPOLA_OP_COPY, &(cupola_operand){array}, &options, &run->copies[p]);
}

static cupola_status copy_back(const call *run, cupola_kernel *kernel) {
    const cupola_signature *signature = cupola_kernel_signature(kernel);
    for (int p = 0; p < run->count; p++) {
        bool only_read = !parameter(run, p)->looks_written;
        if (!run->copies[p] || (signature && signature->parameters[p].read_only) ||
            (only_read && (run->snippet->dtype || is_overwritten(run, p) ||
                           cpl_layout_may_self_overlap(cpl_array_layout(run->arrays[p])))))
            continue;
        CPL_TRY(cupola_array_assign((cupola_array *)run->arrays[p], run->copies[p],
                                    run->operation->stream));
    }
    return CUPOLA_OK;
}

/* The elements that a thread of the vector form would take, or 0 if the arguments do not suit it.
 */
static int64_t vector_width(const call *run) {
    if (!run->snippet->text.suits_vectors || run->size < VECTOR_ELEMENTS)
        return 0;
    int64_t widest = 1;
    for (int p = 0; p < run->count; p++) {
        const cupola_array *array = passed(run, p);
        if (!parameter(run, p)->is_pointer || !parameter(run, p)->mentioned)
            continue;
        int64_t itemsize = array ? cpl_itemsize(array->dtype) : 0;
        if (!array || array->size < run->size || 16 % itemsize != 0 ||
            cpl_array_alignment_at(array, 0) < 16)
            return 0;
        /* A thread's own copies of two arguments would not see each other's writes. */
        for (int other = 0; other < run->count && parameter(run, p)->looks_written; other++)
            if (other != p && passed(run, other) &&
                cupola_array_may_overlap(array, passed(run, other)))
                return 0;
        widest = cpl_max(widest, itemsize);
    }
    return 16 / widest;
}

static void add_argument(call *run, cupola_argument argument) {
    run->arguments[run->count + run->extra++] = argument;
}

static cupola_status launch(const call *run, cupola_kernel *kernel, int64_t x, int64_t y) {
    cupola_launch_options options = {sizeof options,
                                     {x, y, 1},
                                     {THREADS, 1, 1},
                                     .stream = run->operation->stream,
                                     .lenient = run->snippet->lenient};
    CPL_TRY(cupola_kernel_launch(kernel, &options, run->arguments, run->count + run->extra));
    return copy_back(run, kernel);
}

static int64_t looping_blocks(const call *run, int64_t steps_per_thread) {
    return cpl_max(
        1, cpl_min(cpl_ceil_divide(run->steps, THREADS * steps_per_thread),
                   (int64_t)run->operation->context->multiprocessors * BLOCKS_PER_MULTIPROCESSOR));
}

static cupola_status run_elementwise(call *run, bool ranged) {
    cupola_context *context = run->operation->context;
    cupola_kernel *kernel = NULL;
    int64_t width = ranged ? 0 : vector_width(run);
    if (width)
        CPL_TRY(cpl_snippet_kernel(run->snippet, context, CPL_SNIPPET_VECTORS, &kernel));
    if (kernel)
        return launch(run, kernel, cpl_ceil_divide(run->size, THREADS * width), 1);
    CPL_TRY(cpl_snippet_kernel(run->snippet, context,
                               ranged ? CPL_SNIPPET_RANGE : CPL_SNIPPET_PLAIN, &kernel));
    if (ranged) {
        add_argument(run, cupola_argument_int(run->start));
        add_argument(run, cupola_argument_int(run->start + run->steps * run->step));
        add_argument(run, cupola_argument_int(run->step));
    }
    return launch(run, kernel, looping_blocks(run, 1), 1);
}

static cupola_argument raw_pointer(uint64_t address) {
    return (cupola_argument){CUPOLA_ARGUMENT_POINTER, .value.pointer = {NULL, address}};
}

static cupola_status launch_reduction(call *run, const cupola_array *target) {
    cupola_kernel *kernel;
    CPL_TRY(cpl_snippet_kernel(run->snippet, run->operation->context, CPL_SNIPPET_PLAIN, &kernel));
    int64_t blocks = looping_blocks(run, 16);
    uint64_t scratch = 0;
    if (blocks > 1)
        CPL_TRY(cpl_stream_scratch(run->operation->stream,
                                   CPL_SCRATCH_COUNTER_BYTES +
                                       (uint64_t)(blocks * cpl_itemsize(target->dtype)),
                                   &scratch));
    add_argument(run, cupola_argument_int(run->start));
    add_argument(run, cupola_argument_int(run->step));
    add_argument(run, cupola_argument_int(run->steps));
    add_argument(run, cupola_argument_array(target));
    add_argument(run, raw_pointer(scratch));
    add_argument(run, raw_pointer(scratch ? scratch + CPL_SCRATCH_COUNTER_BYTES : 0));
    return launch(run, kernel, 1, blocks);
}

static cupola_status run_reduction(call *run, cupola_array **result) {
    const cpl_operation *operation = run->operation;
    cupola_dtype dtype = run->snippet->dtype;
    cupola_array *out = operation->options.out, *target;
    /* Any one element will do, such as a slice of length one. */
    if (out)
        CPL_TRY(
            cpl_operation_check_out(operation, dtype, out->size == 1 ? out->ndim : 0, out->shape));
    if (out && out->dtype == dtype && cpl_array_is_aligned(out))
        target = cupola_array_retain(out);
    else
        CPL_TRY(cpl_operation_allocate(operation, dtype, 0, NULL, NULL, &target));
    cupola_status status = launch_reduction(run, target);
    if (status == CUPOLA_OK && out && out != target) {
        status = cupola_array_assign(out, target, operation->stream);
        cupola_array_release(target);
        target = cupola_array_retain(out);
    }
    return cpl_array_hand_out(status, target, result);
}

static cupola_status run_snippet(call *run, const cupola_range *range, cupola_array **result) {
    CPL_TRY(choose_range(run, range));
    if (!range && run->snippet->lenient)
        stop_at_shortest(run);
    CPL_TRY(check_bounds(run));
    for (int p = 0; p < run->count; p++)
        if (run->arrays[p]) {
            CPL_TRY(stand_in(run, p));
            run->arguments[p] = cupola_argument_array(passed(run, p));
        }
    add_argument(run, cupola_argument_int(run->size));
    if (run->snippet->dtype)
        return run_reduction(run, result);
    return cpl_array_hand_out(run_elementwise(run, range || run->steps != run->size), NULL, result);
}

cupola_status cupola_snippet_run(cupola_snippet *snippet, const cupola_snippet_argument *arguments,
                                 int count, const cupola_range *range,
                                 const cupola_array_options *options, cupola_array **result) {
    if (count != snippet->text.parameter_count)
        return cpl_fail(CUPOLA_ERROR_TYPE, "kernel %s takes %d arguments (%s), but %d were given",
                        snippet->text.name, snippet->text.parameter_count, snippet->text.parameters,
                        count);
    cpl_operation operation;
    call run;
    run.snippet = snippet;
    run.operation = &operation;
    run.count = count;
    run.extra = 0;
    for (int p = 0; p < count; p++) {
        run.arrays[p] = arguments[p].array;
        run.arguments[p] = arguments[p].other;
        run.copies[p] = NULL;
    }
    CPL_TRY(cpl_operation_begin(&operation, options, count, run.arrays));
    cupola_status status = run_snippet(&run, range, result);
    for (int p = 0; p < count; p++)
        cupola_array_release(run.copies[p]);
    return cpl_operation_end(&operation, status);
}
