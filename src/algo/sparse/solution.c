#include "algo/sparse/solver.h"

#include <stdlib.h>

void cupola_solution_release(cupola_solution *solution) {
    if (!solution)
        return;
    cupola_array_release(solution->x);
    cupola_array_release(solution->last);
    free(solution->history);
    free(solution);
}

cupola_array *cupola_solution_x(const cupola_solution *solution) {
    return solution->x;
}

double cupola_solution_residual(const cupola_solution *solution) {
    return solution->residual;
}

cupola_array *cupola_solution_last(const cupola_solution *solution) {
    return solution->last;
}

int64_t cupola_solution_iterations(const cupola_solution *solution) {
    return solution->iterations;
}

const double *cupola_solution_history(const cupola_solution *solution) {
    return solution->history;
}

int64_t cupola_solution_confirmations(const cupola_solution *solution) {
    return solution->confirmations;
}
