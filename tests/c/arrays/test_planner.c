/* The planner alone, on buffers that are only numbers. No device is opened. */
#include "check.h"
#include "lazy/plan/planner.h"

#include <string.h>

enum { ROWS = 4096, COLUMNS = 1024, BYTES = ROWS * COLUMNS * 4, MOST_BUFFERS = 512 };

static const int64_t matrix[] = {ROWS, COLUMNS}, dense[] = {(int64_t)COLUMNS * 4, 4},
                     by_row[] = {4, 0};

static cpl_buffer_facts buffers[MOST_BUFFERS];
static int buffer_count, node_count;
static cpl_node *nodes[CPL_MAX_NODES];
static cpl_planner planner;

static cpl_buffer_facts *facts_of(const cpl_view *view) {
    return (cpl_buffer_facts *)view->buffer;
}

static cpl_buffer_facts describe(const cupola_buffer *buffer) {
    return *(const cpl_buffer_facts *)buffer;
}

static cpl_view new_array(int64_t bytes, uint64_t address, const int64_t *strides) {
    CHECK(buffer_count < MOST_BUFFERS);
    buffers[buffer_count] = (cpl_buffer_facts){bytes, address, 1, buffers};
    return (cpl_view){(cupola_buffer *)&buffers[buffer_count++], 0, strides, CUPOLA_FLOAT32};
}

static cpl_view stored(void) {
    return new_array(BYTES, 256, dense);
}

static cpl_view dropped(cpl_view view) {
    facts_of(&view)->references--;
    return view;
}

static cpl_view record(cpl_expression *expression, const cpl_view *operands, bool is_fresh) {
    expression->dtype = CUPOLA_FLOAT32;
    expression->ndim = 2;
    expression->term_count = cpl_op_find(expression->op)->operands;
    for (int t = 0; t < expression->term_count; t++) {
        expression->terms[t] = (cpl_term){CPL_TERM_VIEW, CUPOLA_FLOAT32, operands[t]};
        facts_of(&operands[t])->references++;
    }
    facts_of(&expression->target)->references++;
    cpl_node *node = malloc(sizeof *node + (size_t)cpl_node_numbers(expression) * sizeof(int64_t));
    CHECK(node);
    cpl_node_init(node, expression, is_fresh, 132);
    nodes[node_count++] = node;
    return expression->target;
}

static cpl_view compute(cupola_op op, cpl_view a, cpl_view b) {
    cpl_expression map = {CPL_EXPRESSION_MAP, op, .shape = matrix, new_array(BYTES, 0, dense)};
    return record(&map, (cpl_view[]){a, b}, true);
}

static void update(cupola_op op, const int64_t *shape, cpl_view target, cpl_view a, cpl_view b) {
    record(&(cpl_expression){CPL_EXPRESSION_MAP, op, .shape = shape, target}, (cpl_view[]){a, b},
           false);
}

static cpl_view reduce_rows(cupola_reduction how, cpl_view a) {
    cpl_expression reduction = {CPL_EXPRESSION_REDUCTION, CUPOLA_OP_COPY, .shape = matrix,
                                new_array((int64_t)ROWS * 4, 0, by_row),
                                .reduction = {how, 2, CUPOLA_FLOAT32, CUPOLA_FLOAT32}};
    return record(&reduction, (cpl_view[]){a, a}, true);
}

/* It writes the first two arrays, and reads the third. */
static void task(cpl_view first, cpl_view second, cpl_view input) {
    /* Any operation of two operands gives it its terms. */
    record(&(cpl_expression){CPL_EXPRESSION_TASK, CUPOLA_OP_ADD, .shape = matrix, first,
                             .task = {.written = 1}},
           (cpl_view[]){second, input}, false);
}

static cpl_record *plan(bool reuses_memory) {
    cpl_planner_start(
        &planner, nodes, node_count,
        &(cpl_plan_options){describe, CPL_FUSE_FULLY, 132, INT32_MAX, node_count, reuses_memory});
    return cpl_planner_next(&planner);
}

static int count_values(const cpl_record *planned, int code) {
    int count = 0;
    for (int v = 0; v < planned->job->program.value_count; v++)
        count += planned->job->program.values[v].code == code;
    return count;
}

static void forget(void) {
    CHECK(!cpl_planner_next(&planner));
    while (node_count > 0)
        free(nodes[--node_count]);
    buffer_count = 0;
}

static void test_a_softmax_is_three_passes_of_one_kernel(void) {
    cpl_view x = stored(), largest = dropped(reduce_rows(CUPOLA_REDUCE_MAX, x));
    cpl_view shifted = dropped(compute(CUPOLA_OP_SUBTRACT, x, largest));
    cpl_view e = dropped(compute(CUPOLA_OP_EXP, shifted, shifted));
    compute(CUPOLA_OP_DIVIDE, e, dropped(reduce_rows(CUPOLA_REDUCE_SUM, e)));
    const cpl_record *only = plan(true);
    CHECK(only->done_count == 5 && only->job->program.passes == 3);
    CHECK(count_values(only, CPL_VALUE_INPUT) == 1 && count_values(only, CPL_VALUE_OUTPUT) == 1);
    CHECK(count_values(only, CPL_VALUE_RESULT) == 0 && planner.peak == BYTES);
    forget();
}

static void test_only_the_last_of_several_writes_is_stored(void) {
    cpl_view v = stored(), p = stored(), g = stored();
    update(CUPOLA_OP_MULTIPLY, matrix, v, v, v);
    update(CUPOLA_OP_ADD, matrix, v, v, dropped(compute(CUPOLA_OP_MULTIPLY, g, g)));
    update(CUPOLA_OP_SUBTRACT, matrix, p, p, v);
    const cpl_record *only = plan(true);
    CHECK(only->root_count == 3 && planner.peak == 0);
    CHECK(count_values(only, CPL_VALUE_INPUT) == 3 && count_values(only, CPL_VALUE_OUTPUT) == 2);
    forget();
}

static void test_a_shifted_read_of_a_write_ends_the_kernel(void) {
    static const int64_t inner[] = {ROWS - 1, COLUMNS};
    cpl_view a = stored(), b = stored(), c = stored(), below = a;
    below.offset = dense[0];
    update(CUPOLA_OP_ADD, inner, a, a, b);
    update(CUPOLA_OP_ADD, inner, c, below, b);
    const cpl_record *first = plan(true);
    CHECK(first->root_count == 1 && first->boundary == CPL_BOUNDARY_HAZARD && first->next == 1);
    CHECK(cpl_planner_next(&planner)->boundary == CPL_BOUNDARY_END);
    forget();
}

static void test_what_nothing_can_see_is_dead(void) {
    cpl_view a = stored(), b = stored();
    dropped(compute(CUPOLA_OP_ADD, dropped(compute(CUPOLA_OP_ADD, a, b)), b));
    update(CUPOLA_OP_ADD, matrix, a, a, b);
    update(CUPOLA_OP_COPY, matrix, a, b, b);
    const cpl_record *only = plan(true);
    CHECK(only->done_count == 1 && only->roots[0] == 3);
    forget();
}

/* Six arrays are each replaced by their product with a seventh. */
static void record_replacements(void) {
    cpl_view factor = stored();
    for (int i = 0; i < 6; i++)
        compute(CUPOLA_OP_MULTIPLY, dropped(stored()), factor);
}

static void test_results_take_over_dead_inputs(void) {
    record_replacements();
    const cpl_record *only = plan(true);
    CHECK(only->root_count == 6 && only->handover_count == 6 && planner.peak == 0);
    forget();
}

static void test_fusing_yields_to_the_memory_budget(void) {
    record_replacements();
    int launches = 0;
    for (const cpl_record *next = plan(false); next; next = cpl_planner_next(&planner))
        launches++;
    CHECK(launches == 6 && planner.peak == BYTES);
    forget();
}

static void test_a_long_chain_is_cut_into_kernels_that_fit(void) {
    cpl_view x = stored();
    for (int i = 0; i < 150; i++)
        x = compute(CUPOLA_OP_ADD, dropped(x), i < 100 ? stored() : x);
    int launches = 0, done = 0;
    for (const cpl_record *next = plan(true); next; next = cpl_planner_next(&planner), launches++)
        done += next->done_count;
    CHECK(done == 150 && launches >= 3 && launches <= 4);
    forget();
}

static void test_maps_fuse_across_a_task(void) {
    cpl_view a = stored(), out = dropped(new_array(BYTES, 0, dense));
    cpl_view factor = dropped(compute(CUPOLA_OP_EXP, a, a));
    task(out, dropped(new_array(BYTES, 0, dense)), dropped(compute(CUPOLA_OP_MULTIPLY, a, a)));
    compute(CUPOLA_OP_MULTIPLY, out, factor);
    const cpl_record *input = plan(true);
    CHECK(input->done_count == 1 && input->roots[0] == 1 && input->boundary == CPL_BOUNDARY_TASK);
    CHECK(!cpl_planner_next(&planner)->job && planner.peak == 3L * BYTES && planner.bytes == BYTES);
    const cpl_record *product = cpl_planner_next(&planner);
    CHECK(product->done_count == 2 && product->handover_count == 1);
    forget();
}

static void test_a_task_reads_and_changes_all_that_it_writes(void) {
    cpl_view a = stored(), first = dropped(stored()), second = stored();
    update(CUPOLA_OP_COPY, matrix, first, a, a);
    cpl_view before = dropped(compute(CUPOLA_OP_ADD, second, a));
    task(first, second, a);
    compute(CUPOLA_OP_ADD, before, second);
    task(dropped(stored()), dropped(stored()), a);
    const cpl_record *earlier = plan(true);
    CHECK(earlier->root_count == 2 && count_values(earlier, CPL_VALUE_OUTPUT) == 2);
    for (int root = 2; root <= 3; root++)
        CHECK(cpl_planner_next(&planner)->roots[0] == root);
    forget();
}

int main(void) {
    test_a_softmax_is_three_passes_of_one_kernel();
    test_only_the_last_of_several_writes_is_stored();
    test_a_shifted_read_of_a_write_ends_the_kernel();
    test_what_nothing_can_see_is_dead();
    test_results_take_over_dead_inputs();
    test_fusing_yields_to_the_memory_budget();
    test_a_long_chain_is_cut_into_kernels_that_fit();
    test_maps_fuse_across_a_task();
    test_a_task_reads_and_changes_all_that_it_writes();
    return 0;
}
