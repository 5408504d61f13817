/* The course of a solve. The device iterates until its recurrence says that the target is reached.
 * The true residual then confirms that, or is the start of another run. A cycle of GMRES is a run
 * too, and a breakdown of BiCGSTAB ends one. */
#include "algo/sparse/solver.h"

#include "base/memory.h"
#include "runtime/stream/stream.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    MIN_STRIDE = 8,
    /* So many runs in a row that gain next to nothing mean that more would be in vain. */
    MAX_IDLE_RUNS = 3,
};

/* The fractions of the residual that a run must gain. A cycle is short, and may well be slow. */
static const double least_gain = 0.1, least_gain_of_cycle = 1e-6;

/* Outside these the squares of a norm, and of its small fractions, do not fit a double. */
static const double smallest_norm = 1e-120, largest_norm = 1e140;

typedef struct solve {
    cpl_solver solver;
    cupola_solution *solution;
    double norm_of_b, target;
    int64_t max_iterations;
    /* The iterate with the least true residual so far, once one may be needed. */
    cupola_array *kept;
    int idle_runs;
    /* Of the last run: the residual that it started from, and its own estimate at the end. */
    double start, estimate;
} solve;

static bool set_history(solve *self, int64_t iteration, double squares) {
    cupola_solution *solution = self->solution;
    if (!CPL_PIPELINE_OK(self->solver.pipeline,
                         cpl_reserve((void *)&solution->history, &solution->history_capacity,
                                     (size_t)iteration + 1, sizeof(double))))
        return false;
    solution->history[iteration] = sqrt(squares);
    return true;
}

static double latest_residual(const solve *self) {
    return self->solution->history[self->solution->iterations];
}

/* Puts the true residual of x in the history. */
static bool confirm(solve *self) {
    self->solution->confirmations++;
    return cpl_solver_measure(&self->solver, self->solver.x) &&
           set_history(self, self->solution->iterations, self->solver.seen.squares);
}

static cupola_status check_norm_of_b(const cpl_solver_state *sums) {
    if (!isfinite(sums->magnitude))
        return cpl_fail(CUPOLA_ERROR_VALUE, "the right-hand side has %s",
                        isnan(sums->magnitude) ? "a NaN" : "an infinity");
    double norm = sqrt(sums->squares);
    if (sums->magnitude == 0 || (norm >= smallest_norm && norm <= largest_norm))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_VALUE,
                    "the right-hand side is too %s to square, at about %.0e; scale it nearer to 1",
                    norm < 1 ? "small" : "large", sums->magnitude);
}

static bool start(solve *self, double relative_tolerance) {
    cpl_solver *solver = &self->solver;
    if (!cpl_solver_allocate(solver) || !cpl_solver_measure(solver, NULL) ||
        !CPL_PIPELINE_OK(solver->pipeline, check_norm_of_b(&solver->seen)) ||
        !set_history(self, 0, solver->seen.squares))
        return false;
    self->norm_of_b = latest_residual(self);
    self->target = fmax(relative_tolerance * self->norm_of_b, solver->options.absolute_tolerance);
    self->max_iterations = solver->options.max_iterations ? solver->options.max_iterations
                                                          : 10 * (int64_t)solver->seen.unknowns;
    if (solver->method->allocate)
        solver->method->allocate(solver, self->max_iterations);
    if (!solver->options.guess)
        return solver->pipeline->status == CUPOLA_OK;
    if (self->norm_of_b == 0)
        return cpl_pipeline_fill(solver->pipeline, solver->x, cupola_scalar_int(0));
    if (confirm(self) && !isfinite(latest_residual(self)))
        cpl_pipeline_fail(
            solver->pipeline, CUPOLA_ERROR_VALUE,
            "the initial guess, or its product with the matrix, has a NaN or infinity");
    return solver->pipeline->status == CUPOLA_OK;
}

/* How many iterations to queue before the next look. Each look idles the device, and each iteration
 * past the end costs its launches, so the stride grows with the length of the solve. */
static int64_t stride(const solve *self) {
    const cupola_solver_options *options = &self->solver.options;
    int64_t done = self->solution->iterations;
    int64_t count = MIN_STRIDE * (1 + done / (2 * MIN_STRIDE));
    /* A caller's function does its full work even past the end. */
    if (cpl_solver_calls_out(&self->solver))
        count = options->capture ? 1 + done / 8 : 1;
    if (self->solver.cycle_length)
        count = cpl_min(count, self->solver.cycle_length - (done - self->solver.run_start));
    if (options->callback)
        count = cpl_min(count, options->callback_interval - done % options->callback_interval);
    return cpl_min(cpl_min(count, CPL_SOLVER_HISTORY), self->max_iterations - done);
}

static cupola_status report_progress(solve *self) {
    const cupola_solver_options *options = &self->solver.options;
    int64_t done = self->solution->iterations;
    if (options->callback && done % options->callback_interval == 0) {
        if (!cpl_solver_form_iterate(&self->solver))
            return self->solver.pipeline->status;
        CPL_TRY(options->callback(options->callback_state, done, latest_residual(self),
                                  self->solver.x));
    }
    if (cpl_interrupted())
        return cpl_fail(CUPOLA_ERROR_INTERRUPTED, "the solve was interrupted");
    return CUPOLA_OK;
}

static bool is_single_precision(const solve *self) {
    return cpl_dtype_real(self->solver.dtype) == CUPOLA_FLOAT32;
}

static double run_threshold(const solve *self) {
    double residual = latest_residual(self);
    /* Beyond the precision the recurrence says nothing of the true residual, and would underflow.
     */
    double precision = is_single_precision(self) ? FLT_EPSILON : DBL_EPSILON;
    double goal = fmax(self->target, residual * precision);
    /* A further run must gain enough to show through rounding, but may well be in vain. */
    if (self->solver.seen.course.outcome == CPL_SOLVER_REACHED)
        goal = fmin(fmax(goal, residual / 1000), residual / 4);
    return goal * goal;
}

static bool run(solve *self) {
    cpl_solver *solver = &self->solver;
    cupola_solution *solution = self->solution;
    const cpl_course *course = &solver->seen.course;
    self->start = latest_residual(self);
    cpl_solver_begin(solver, (cpl_course){.iteration = solution->iterations,
                                          .any_sign = solver->options.skip_checks,
                                          .threshold = run_threshold(self),
                                          .least_squares = solver->seen.squares});
    while (course->outcome == CPL_SOLVER_RUNNING && solution->iterations < self->max_iterations) {
        int64_t before = solution->iterations;
        if (!cpl_solver_iterate(solver, stride(self)))
            return false;
        for (int64_t i = before; i < course->iteration; i++)
            set_history(self, i + 1, solver->seen.history[i % CPL_SOLVER_HISTORY]);
        solution->iterations = course->iteration;
        if (course->iteration > before && !CPL_PIPELINE_OK(solver->pipeline, report_progress(self)))
            return false;
    }
    if (solver->pipeline->status != CUPOLA_OK)
        return false;
    self->estimate = latest_residual(self);
    return true;
}

static cupola_status check_outcome(const solve *self) {
    int64_t done = self->solution->iterations;
    switch (self->solver.seen.course.outcome) {
    case CPL_SOLVER_NOT_FINITE:
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a NaN or infinity arose after %" PRId64 " iterations: the matrix or the "
                        "preconditioner gives one, or the numbers outgrow %s",
                        done, cupola_dtype_name(self->solver.dtype));
    case CPL_SOLVER_BAD_CURVATURE:
        return cpl_fail(
            CUPOLA_ERROR_VALUE,
            "the matrix is not positive definite: iteration %" PRId64 " met a "
            "direction p for which p . A p is negative, zero or too small for %s; use gmres",
            done + 1, cupola_dtype_name(self->solver.dtype));
    case CPL_SOLVER_BAD_WEIGHT:
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the preconditioner is not positive definite: iteration %" PRId64 " met a "
                        "residual r for which r . M r is negative, zero or too small for %s",
                        done + 1, cupola_dtype_name(self->solver.dtype));
    default:
        return CUPOLA_OK;
    }
}

/* `x` is the vector that was just measured. */
static bool keep_if_best(solve *self, const cupola_array *x) {
    cpl_pipeline *pipeline = self->solver.pipeline;
    double residual = sqrt(self->solver.seen.squares);
    if (self->kept && !(residual < self->solution->residual))
        return true;
    if (!self->kept)
        self->kept = cpl_pipeline_empty(pipeline, x->dtype, 1, x->shape);
    self->solution->residual = residual;
    return cpl_pipeline_assign(pipeline, self->kept, x);
}

static const char *why_runs_are_idle(const solve *self) {
    int64_t outcome = self->solver.seen.course.outcome;
    if (outcome == CPL_SOLVER_BREAKDOWN)
        return "it broke down at each new start, so use gmres or a better preconditioner";
    if (outcome == CPL_SOLVER_CYCLE_ENDED && self->estimate > 0.999 * self->start)
        return "it has stalled, so restart less often, use a better preconditioner, or see that "
               "the matrix is not singular";
    /* The recurrence gains, and the true residual does not follow. */
    if (!self->solver.method->needs_definite)
        return is_single_precision(self)
                   ? "rounding allows no less, or the matrix is singular; raise the tolerance or "
                     "use double precision"
                   : "rounding allows no less, or the matrix is singular; raise the tolerance";
    if (!is_single_precision(self))
        return "rounding allows no less, so raise the tolerance";
    return cpl_is_complex(self->solver.dtype)
               ? "rounding allows no less, so raise the tolerance or use complex128"
               : "rounding allows no less, so raise the tolerance or use float64";
}

static cupola_status give_up(const solve *self) {
    const cpl_method *method = self->solver.method;
    const char *advice = "allow more iterations, or use a better preconditioner";
    if (self->solver.a.given.apply || self->solver.preconditioner.given.apply)
        advice = method->needs_definite
                     ? "see that each function is linear and symmetric, or allow more iterations"
                     : "see that each function is linear, or allow more iterations";
    if (self->idle_runs == MAX_IDLE_RUNS)
        advice = why_runs_are_idle(self);
    return cpl_fail(CUPOLA_ERROR_NOT_CONVERGED,
                    "%s did not converge in %" PRId64 " iterations: the least "
                    "relative residual is %.3g and the target is %.3g; %s",
                    method->name, self->solution->iterations,
                    self->solution->residual / self->norm_of_b, self->target / self->norm_of_b,
                    advice);
}

/* Makes x the iterate that a run ends with. What leads to a breakdown is seldom worth having. */
static bool conclude_run(solve *self) {
    cpl_solver *solver = &self->solver;
    const cpl_course *course = &solver->seen.course;
    if (course->outcome == CPL_SOLVER_BREAKDOWN && course->best_is_saved)
        cpl_pipeline_assign(solver->pipeline, solver->x, solver->best);
    return cpl_solver_form_iterate(solver);
}

static bool was_idle(const solve *self) {
    int64_t outcome = self->solver.seen.course.outcome;
    double gain = outcome == CPL_SOLVER_CYCLE_ENDED ? least_gain_of_cycle : least_gain;
    return self->kept && outcome != CPL_SOLVER_RUNNING &&
           !(latest_residual(self) < (1 - gain) * self->solution->residual);
}

/* Gives the vector to hand out, also when it has not converged. */
static cupola_array *converge(solve *self) {
    cpl_solver *solver = &self->solver;
    cupola_solution *solution = self->solution;
    while (!(latest_residual(self) <= self->target)) {
        if (solution->iterations == self->max_iterations || self->idle_runs == MAX_IDLE_RUNS) {
            if (solver->seen.course.best_is_saved &&
                !(cpl_solver_measure(solver, solver->best) && keep_if_best(self, solver->best)))
                return NULL;
            if (solution->residual > self->target)
                solver->pipeline->status = give_up(self);
            return self->kept;
        }
        /* Without a definite matrix, even the first run can end worse than it began. */
        if (!self->kept && !solver->method->needs_definite && !keep_if_best(self, solver->x))
            return NULL;
        if (!run(self) || !CPL_PIPELINE_OK(solver->pipeline, check_outcome(self)) ||
            !conclude_run(self) || !confirm(self))
            return NULL;
        if (latest_residual(self) <= self->target)
            break;
        self->idle_runs = was_idle(self) ? self->idle_runs + 1 : 0;
        if (!keep_if_best(self, solver->x))
            return NULL;
    }
    solution->residual = latest_residual(self);
    return solver->x;
}

/* A flaw that the caller chose to overlook explains a failure better than its symptom does. */
static void name_overlooked_flaw(const cpl_solver *solver) {
    cupola_status status = solver->pipeline->status;
    if (solver->method->needs_definite && solver->options.skip_checks && solver->a.given.matrix &&
        (status == CUPOLA_ERROR_NOT_CONVERGED ||
         solver->seen.course.outcome >= CPL_SOLVER_NOT_FINITE) &&
        cpl_sparse_check_definite(solver->a.given.matrix) != CUPOLA_OK)
        cpl_error_explain("conjugate gradients did not converge");
}

static void find_solution(solve *self, double relative_tolerance, cupola_solution **result) {
    cpl_solver *solver = &self->solver;
    cpl_pipeline *pipeline = solver->pipeline;
    if (!CPL_PIPELINE_OK(pipeline,
                         cpl_stream_forbid_capture(pipeline->operation.stream, "solve a system")) ||
        !CPL_PIPELINE_OK(pipeline, cpl_solver_check(solver, relative_tolerance)))
        return;
    cupola_solution *solution = self->solution = cpl_calloc(1, sizeof *solution);
    if (!solution) {
        pipeline->status = CUPOLA_ERROR_OUT_OF_MEMORY;
        return;
    }
    cupola_array *x = start(self, relative_tolerance) ? converge(self) : NULL;
    cupola_graph_release(solver->graph);
    name_overlooked_flaw(solver);
    if (!x) {
        cupola_solution_release(solution);
        return;
    }
    solution->x = cupola_array_retain(x);
    solution->last = cupola_array_retain(solver->x);
    *result = solution;
}

cupola_status cpl_solve(const cpl_method *method, void *workspace, const cupola_operator *a,
                        const cupola_array *b, double relative_tolerance,
                        const cupola_solver_options *options, cupola_solution **solution) {
    *solution = NULL;
    if (!a)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the operator is NULL");
    cpl_pipeline pipeline;
    solve self = {{&pipeline, method, workspace, .a = {*a, "matrix"},
                   .preconditioner = {.name = "preconditioner"}, .b = b}};
    cupola_solver_options *settings = &self.solver.options;
    CPL_TRY(cpl_options_read(settings, sizeof *settings, options));
    if (settings->preconditioner)
        self.solver.preconditioner.given = *settings->preconditioner;
    if (settings->callback_interval == 0)
        settings->callback_interval = 1;

    const cupola_array *inputs[] = {a->matrix ? a->matrix->starts : b, b};
    const cupola_array_options placement = {sizeof placement, settings->stream};
    CPL_TRY(cpl_pipeline_begin(&pipeline, &placement, 2, inputs));
    find_solution(&self, relative_tolerance, solution);
    return cpl_pipeline_end(&pipeline);
}
