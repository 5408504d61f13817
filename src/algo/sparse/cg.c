/* The course of a solve. The device iterates until its recurrence says that the target is reached.
 * The true residual then confirms that, or is the start of another run. */
#include "algo/sparse/cg.h"

#include "base/memory.h"
#include "runtime/stream/stream.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    MIN_STRIDE = 8,
    /* So many runs in a row that gain less than a tenth mean that rounding allows no more. */
    MAX_IDLE_RUNS = 3,
};

/* Outside these the squares of a norm, and of its small fractions, do not fit a double. */
static const double smallest_norm = 1e-120, largest_norm = 1e140;

typedef struct solve {
    cpl_cg cg;
    cupola_solution *solution;
    double norm_of_b, target;
    int64_t max_iterations;
    /* The iterate with the least true residual so far, once a run has fallen short. */
    cupola_array *kept;
    int idle_runs;
} solve;

static bool set_history(solve *self, int64_t iteration, double squares) {
    cupola_solution *solution = self->solution;
    if (!CPL_PIPELINE_OK(self->cg.pipeline,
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
    return cpl_cg_measure(&self->cg, self->cg.x) &&
           set_history(self, self->solution->iterations, self->cg.seen.squares);
}

static cupola_status check_norm_of_b(const cpl_cg_state *sums) {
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
    cpl_cg *cg = &self->cg;
    if (!cpl_cg_allocate(cg) || !cpl_cg_measure(cg, NULL) ||
        !CPL_PIPELINE_OK(cg->pipeline, check_norm_of_b(&cg->seen)) ||
        !set_history(self, 0, cg->seen.squares))
        return false;
    self->norm_of_b = latest_residual(self);
    self->target = fmax(relative_tolerance * self->norm_of_b, cg->options.absolute_tolerance);
    self->max_iterations =
        cg->options.max_iterations ? cg->options.max_iterations : 10 * (int64_t)cg->seen.unknowns;
    if (!cg->options.guess)
        return true;
    if (self->norm_of_b == 0)
        return cpl_pipeline_fill(cg->pipeline, cg->x, cupola_scalar_int(0));
    if (confirm(self) && !isfinite(latest_residual(self)))
        cpl_pipeline_fail(
            cg->pipeline, CUPOLA_ERROR_VALUE,
            "the initial guess, or its product with the matrix, has a NaN or infinity");
    return cg->pipeline->status == CUPOLA_OK;
}

/* How many iterations to queue before the next look. Each look idles the device, and each iteration
 * past the end costs its launches, so the stride grows with the length of the solve. */
static int64_t stride(const solve *self) {
    const cupola_cg_options *options = &self->cg.options;
    int64_t done = self->solution->iterations;
    int64_t count = MIN_STRIDE * (1 + done / (2 * MIN_STRIDE));
    /* A caller's function does its full work even past the end. */
    if (cpl_cg_calls_out(&self->cg))
        count = options->capture ? 1 + done / 8 : 1;
    if (options->callback)
        count = cpl_min(count, options->callback_interval - done % options->callback_interval);
    return cpl_min(cpl_min(count, CPL_CG_HISTORY), self->max_iterations - done);
}

static cupola_status report_progress(const solve *self) {
    const cupola_cg_options *options = &self->cg.options;
    int64_t done = self->solution->iterations;
    if (options->callback && done % options->callback_interval == 0)
        CPL_TRY(
            options->callback(options->callback_state, done, latest_residual(self), self->cg.x));
    if (cpl_interrupted())
        return cpl_fail(CUPOLA_ERROR_INTERRUPTED, "the solve was interrupted");
    return CUPOLA_OK;
}

static double run_threshold(const solve *self) {
    double residual = latest_residual(self);
    /* Beyond the precision the recurrence says nothing of the true residual, and would underflow.
     */
    double precision = self->cg.dtype == CUPOLA_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    double goal = fmax(self->target, residual * precision);
    /* A further run must gain enough to show through rounding, but may well be in vain. */
    if (self->kept)
        goal = fmin(fmax(goal, residual / 1000), residual / 4);
    return goal * goal;
}

static bool run(solve *self) {
    cpl_cg *cg = &self->cg;
    cupola_solution *solution = self->solution;
    const cpl_cg_course *course = &cg->seen.course;
    cpl_cg_begin(cg, (cpl_cg_course){.iteration = solution->iterations,
                                     .any_sign = cg->options.skip_checks,
                                     .threshold = run_threshold(self),
                                     .least_squares = cg->seen.squares});
    while (course->outcome == CPL_CG_RUNNING && solution->iterations < self->max_iterations) {
        int64_t before = solution->iterations;
        if (!cpl_cg_iterate(cg, stride(self)))
            return false;
        for (int64_t i = before; i < course->iteration; i++)
            set_history(self, i + 1, cg->seen.history[i % CPL_CG_HISTORY]);
        solution->iterations = course->iteration;
        if (course->iteration > before && !CPL_PIPELINE_OK(cg->pipeline, report_progress(self)))
            return false;
    }
    return cg->pipeline->status == CUPOLA_OK;
}

static cupola_status check_outcome(const solve *self) {
    int64_t done = self->solution->iterations;
    switch (self->cg.seen.course.outcome) {
    case CPL_CG_NOT_FINITE:
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "a NaN or infinity arose after %" PRId64 " iterations: the matrix or the "
                        "preconditioner gives one, or the numbers outgrow %s",
                        done, cupola_dtype_name(self->cg.dtype));
    case CPL_CG_BAD_CURVATURE:
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the matrix is not positive definite: iteration %" PRId64 " met a "
                        "direction p for which p . A p is negative, zero or too small for %s",
                        done + 1, cupola_dtype_name(self->cg.dtype));
    case CPL_CG_BAD_WEIGHT:
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "the preconditioner is not positive definite: iteration %" PRId64 " met a "
                        "residual r for which r . M r is negative, zero or too small for %s",
                        done + 1, cupola_dtype_name(self->cg.dtype));
    default:
        return CUPOLA_OK;
    }
}

/* `x` is the vector that was just measured. */
static bool keep_if_best(solve *self, const cupola_array *x) {
    cpl_pipeline *pipeline = self->cg.pipeline;
    double residual = sqrt(self->cg.seen.squares);
    if (self->kept && !(residual < self->solution->residual))
        return true;
    if (!self->kept)
        self->kept = cpl_pipeline_empty(pipeline, x->dtype, 1, x->shape);
    self->solution->residual = residual;
    return cpl_pipeline_assign(pipeline, self->kept, x);
}

static cupola_status give_up(const solve *self) {
    const char *advice = "allow more iterations, or use a better preconditioner";
    if (self->cg.a.given.apply || self->cg.preconditioner.given.apply)
        advice = "see that each function is linear and symmetric, or allow more iterations";
    if (self->idle_runs == MAX_IDLE_RUNS)
        advice = self->cg.dtype == CUPOLA_FLOAT32
                     ? "rounding allows no less, so raise the tolerance or use float64"
                     : "rounding allows no less, so raise the tolerance";
    return cpl_fail(CUPOLA_ERROR_NOT_CONVERGED,
                    "conjugate gradients did not converge in %" PRId64 " iterations: the least "
                    "relative residual is %.3g and the target is %.3g; %s",
                    self->solution->iterations, self->solution->residual / self->norm_of_b,
                    self->target / self->norm_of_b, advice);
}

/* Gives the vector to hand out, also when it has not converged. */
static cupola_array *converge(solve *self) {
    cpl_cg *cg = &self->cg;
    cupola_solution *solution = self->solution;
    while (!(latest_residual(self) <= self->target)) {
        if (solution->iterations == self->max_iterations || self->idle_runs == MAX_IDLE_RUNS) {
            if (cg->seen.course.best_is_saved &&
                !(cpl_cg_measure(cg, cg->best) && keep_if_best(self, cg->best)))
                return NULL;
            if (solution->residual > self->target)
                cg->pipeline->status = give_up(self);
            return self->kept;
        }
        if (!run(self) || !CPL_PIPELINE_OK(cg->pipeline, check_outcome(self)) || !confirm(self))
            return NULL;
        if (latest_residual(self) <= self->target)
            break;
        bool idle = self->kept && cg->seen.course.outcome == CPL_CG_REACHED &&
                    !(latest_residual(self) < 0.9 * solution->residual);
        self->idle_runs = idle ? self->idle_runs + 1 : 0;
        if (!keep_if_best(self, cg->x))
            return NULL;
    }
    solution->residual = latest_residual(self);
    return cg->x;
}

/* A flaw that the caller chose to overlook explains a failure better than its symptom does. */
static void name_overlooked_flaw(const cpl_cg *cg) {
    cupola_status status = cg->pipeline->status;
    if (cg->options.skip_checks && cg->a.given.matrix &&
        (status == CUPOLA_ERROR_NOT_CONVERGED || cg->seen.course.outcome > CPL_CG_REACHED) &&
        cpl_cg_check_definite(cg->a.given.matrix) != CUPOLA_OK)
        cpl_error_explain("conjugate gradients did not converge");
}

static void find_solution(solve *self, double relative_tolerance, cupola_solution **result) {
    cpl_cg *cg = &self->cg;
    cpl_pipeline *pipeline = cg->pipeline;
    if (!CPL_PIPELINE_OK(pipeline,
                         cpl_stream_forbid_capture(pipeline->operation.stream, "solve a system")) ||
        !CPL_PIPELINE_OK(pipeline, cpl_cg_check(cg, relative_tolerance)))
        return;
    cupola_solution *solution = self->solution = cpl_calloc(1, sizeof *solution);
    if (!solution) {
        pipeline->status = CUPOLA_ERROR_OUT_OF_MEMORY;
        return;
    }
    cupola_array *x = start(self, relative_tolerance) ? converge(self) : NULL;
    cupola_graph_release(cg->graph);
    name_overlooked_flaw(cg);
    if (!x) {
        cupola_solution_release(solution);
        return;
    }
    solution->x = cupola_array_retain(x);
    solution->last = cupola_array_retain(cg->x);
    *result = solution;
}

cupola_status cupola_solve_cg(const cupola_operator *a, const cupola_array *b,
                              double relative_tolerance, const cupola_cg_options *options,
                              cupola_solution **solution) {
    *solution = NULL;
    if (!a)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the operator is NULL");
    cpl_pipeline pipeline;
    solve self = {
        {&pipeline, .a = {*a, "matrix"}, .preconditioner = {.name = "preconditioner"}, .b = b}};
    cupola_cg_options *settings = &self.cg.options;
    CPL_TRY(cpl_options_read(settings, sizeof *settings, options));
    if (settings->preconditioner)
        self.cg.preconditioner.given = *settings->preconditioner;
    if (settings->callback_interval == 0)
        settings->callback_interval = 1;

    const cupola_array *inputs[] = {a->matrix ? a->matrix->starts : b, b};
    const cupola_array_options placement = {sizeof placement, settings->stream};
    CPL_TRY(cpl_pipeline_begin(&pipeline, &placement, 2, inputs));
    find_solution(&self, relative_tolerance, solution);
    return cpl_pipeline_end(&pipeline);
}
