/* Runs an array program while one call fails. The failure must give a message and leak nothing, and
 * earlier arrays and the same program must work afterwards. */
#ifndef CUPOLA_TESTS_PROGRAMS_FAILING_H
#define CUPOLA_TESTS_PROGRAMS_FAILING_H

#include "faults.h"
#include "programs/program.h"

static cupola_status run_and_release(array_program *program, cupola_array *ramp) {
    holdings held = {0};
    cupola_status status = program(&held, ramp);
    release_all(&held);
    return status;
}

/* A result that was still deferred may be the very work that failed, and must then say so. */
static void check_deferred_result(cupola_array *result) {
    CHECK(check_ramp(result, 1) == CUPOLA_OK ||
          strstr(cupola_error_message(), "could not be computed"));
    cupola_array_release(result);
}

/* Returns whether the program made as many as `nth` calls. */
static bool fail_once(array_program *program, long nth) {
    cupola_array *ramp, *deferred;
    CHECK_OK(make_ramp(&ramp));
    CHECK_OK(with_number(CUPOLA_OP_ADD, ramp, 1, &deferred));
    cpl_error_set("%s", "");
    countdown = nth;
    cupola_status status = run_and_release(program, ramp);
    bool injected = end_countdown();
    CHECK(status == CUPOLA_OK || (injected && *cupola_error_message()));
    CHECK(!cupola_graph_is_capturing());
    check_deferred_result(deferred);
    CHECK_OK(check_ramp(ramp, 0));
    CHECK_OK(run_and_release(program, ramp));
    cupola_array_release(ramp);
    return injected;
}

/* The context has the program's kernels and memory already. */
static bool fail_in_used_context(array_program *program, long nth) {
    uint64_t blocks_before = usage_of(NULL).active_blocks;
    bool injected = fail_once(program, nth);
    CHECK(usage_of(NULL).active_blocks == blocks_before);
    return injected;
}

static bool fail_in_new_context(array_program *program, long nth) {
    long objects_before = driver_objects;
    cupola_context *context;
    CHECK_OK(cupola_context_create(0, 0, &context));
    bool injected = fail_once(program, nth);
    CHECK_OK(cupola_context_pop());
    cupola_context_release(context);
    CHECK(!runs_on_cpu() || driver_objects == objects_before);
    return injected;
}

static const char *failing_program;
static long failing_call;

static void tell_the_fault(void) {
    if (failing_program)
        fprintf(stderr, "in %s, with %s number %ld failing\n", failing_program,
                failing_allocator ? "allocation" : "call", failing_call);
}

/* Returns how many faults it injected. */
static long fail_in_turn(bool (*fail)(array_program *, long), const named_program *program,
                         unsigned gap) {
    long faults = 0;
    failing_program = program->name;
    /* Under an emulator the gaps are long, and the first could pass over a whole program. */
    failing_call = 1 + (next_gap(gap) - 1) / SLOWDOWN;
    for (; fail(program->run, failing_call); failing_call += next_gap(gap))
        faults++;
    failing_program = NULL;
    return faults;
}

static void prepare_failing(int count, char **arguments) {
    read_sampling(count, arguments);
    CHECK(atexit(tell_the_fault) == 0);
    prepare_faults();
}

#endif
