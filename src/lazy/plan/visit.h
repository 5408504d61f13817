/* What inline.c and inline_indexed.c share. */
#ifndef CPL_LAZY_PLAN_VISIT_H
#define CPL_LAZY_PLAN_VISIT_H

#include "lazy/plan/group.h"

/* Each adds `step` times a value of the job to the index along `axis`. */
typedef struct cpl_shifts {
    int count;
    struct {
        int value, axis;
        int64_t step;
    } each[CPL_MAX_SHIFTS];
} cpl_shifts;

static inline void cpl_shifts_add(cpl_shifts *shifts, int value, int axis, int64_t step) {
    shifts->each[shifts->count].value = value;
    shifts->each[shifts->count].axis = axis;
    shifts->each[shifts->count++].step = step;
}

/* A node, as the job's threads come to it: by an index map, and then by shifts that only the
 * running kernel knows. The map alone may lead out of bounds. */
typedef struct cpl_visit {
    cpl_group *group;
    int index;
    const cpl_expression *expression;
    int ndim; /* a gather's table has more axes than its node */
    const int64_t *shape;
    const cpl_index_map *map;
    cpl_shifts shifts;
    int guard;     /* a condition without which it must read no memory, or CPL_NO_VALUE */
    bool is_usual; /* it lies in no piece but those that make up most of their joins */
} cpl_visit;

/* These give a value of the job, or CPL_NO_ROOM. Views are in the visit's shape. */
int cpl_visit_term(const cpl_visit *at, int term);
/* The elements of `view`, which lies in the buffer of `term`. */
int cpl_visit_view(const cpl_visit *at, int term, cpl_view view);
/* The offsets of `view` themselves. With shifts, the dtype must be int64. */
int cpl_visit_position(const cpl_visit *at, cupola_dtype dtype, cpl_view view);
/* A number that is no term. It is known by a place behind the terms that its kind of node has. */
int cpl_visit_detail(const cpl_visit *at, int place, cupola_dtype dtype, int64_t number);
int cpl_visit_join(const cpl_visit *at);
int cpl_visit_gather(const cpl_visit *at);

static inline int cpl_operate(cpl_job *job, cupola_op op, cupola_dtype dtype, int a, int b) {
    return cpl_job_value(job, (int)op, dtype, 0, a, b, CPL_NO_VALUE);
}

static inline int cpl_zero(cpl_job *job, cupola_dtype dtype) {
    return cpl_job_value(job, CPL_VALUE_ZERO, dtype, 0, CPL_NO_VALUE, CPL_NO_VALUE, CPL_NO_VALUE);
}

/* Keeps what was computed from nothing out of a check or a result. */
static inline int cpl_zero_unless(cpl_job *job, int guard, int value, cupola_dtype dtype) {
    return guard == CPL_NO_VALUE
               ? value
               : cpl_job_value(job, CUPOLA_OP_WHERE, dtype, 0, guard, value, cpl_zero(job, dtype));
}

#endif
