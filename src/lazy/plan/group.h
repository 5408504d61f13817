/* Consecutive roots that share one kernel, and the job that computes them.
 *
 * The kernel acts as if it read all its memory first and stored its results last. So a member that
 * reads what an earlier one wrote takes the value from a register, which works only if the same
 * thread has it. Any other overlap of reads and writes ends the group. */
#ifndef CPL_LAZY_PLAN_GROUP_H
#define CPL_LAZY_PLAN_GROUP_H

#include "codegen/job.h"
#include "lazy/plan/index_map.h"
#include "lazy/plan/window.h"

enum {
    /* A group has the usual limits unless its job is long. */
    CPL_USUAL_WRITTEN = 96,
    CPL_MAX_WRITTEN = 256,
    CPL_USUAL_INLINED = 192,
    CPL_MAX_INLINED = CPL_MAX_NODES,
    CPL_LONGEST_UNROLLED = 4,
    CPL_MAX_SHIFTS = 4,
};

/* Why a kernel takes no more work. */
typedef enum cpl_boundary {
    CPL_BOUNDARY_NONE,
    CPL_BOUNDARY_END,       /* there is no more */
    CPL_BOUNDARY_SHAPE,     /* the next root has another shape, or reduces other axes */
    CPL_BOUNDARY_UNRELATED, /* it shares no data */
    CPL_BOUNDARY_HAZARD,    /* one thread would read or write what another writes */
    CPL_BOUNDARY_PASSES,    /* it needs a reduction that several blocks share */
    CPL_BOUNDARY_FULL,
    CPL_BOUNDARY_VIEW,     /* a result is seen in a way that indices cannot follow */
    CPL_BOUNDARY_REPEATED, /* it would be computed too many times */
    CPL_BOUNDARY_MEMORY,   /* fusing would need more than running one by one */
    CPL_BOUNDARY_TASK,     /* the next root is one */
    CPL_BOUNDARY_RESHAPE,  /* none, but the group must be built again in the `wanted` space */
} cpl_boundary;

/* The axes that a group's threads walk. One thread handles all of an unrolled axis, so the job sees
 * that one with a length of 1. */
typedef struct cpl_space {
    int ndim;
    int unrolled; /* or -1 */
    int64_t shape[CUPOLA_MAX_DIMS];
} cpl_space;

/* Values of the job that are added to a view's offset, each times its stride. */
typedef struct cpl_moves {
    int64_t count, values[CPL_MAX_SHIFTS], strides[CPL_MAX_SHIFTS];
} cpl_moves;

/* What a member writes, or what an inlined node gives, in one view. */
typedef struct cpl_known_view {
    int node, value;
    int guard, cost; /* of an inlined node, as are the moves */
    cpl_moves moves;
    bool per_result; /* of a member */
    int64_t offset;
    int64_t strides[CUPOLA_MAX_DIMS];
} cpl_known_view;

/* All that adding a member changes, beside what it appends. */
typedef struct cpl_group_state {
    int member_count, written_count, inlined_count;
    int passes;
    int last_read; /* the last root that reads what a member writes */
} cpl_group_state;

typedef struct cpl_group {
    cpl_window *window;
    cpl_space space;
    bool may_reshape;
    cpl_group_state state;

    /* These describe the latest attempt to add a member. */
    int adding;
    bool shares_data;
    cpl_boundary boundary;
    cpl_space wanted;
    int obstacle; /* an inlined node that must be in memory before the root can run at all */
    int largest, largest_values; /* the inlined node that took the most values */

    cpl_job job;
    struct {
        const cpl_term *term;
        int value;
    } numbers[CPL_MAX_SCALARS]; /* so that each copy of a node shares them */
    int16_t members[CPL_MAX_WRITTEN];
    cpl_known_view written[CPL_MAX_WRITTEN], inlined[CPL_MAX_INLINED];
} cpl_group;

/* Empties the group. The space is that of the root `first`, unless one is given. */
void cpl_group_start(cpl_group *group, int first, const cpl_space *space);
/* Changes nothing unless it gives CPL_BOUNDARY_NONE. */
cpl_boundary cpl_group_add(cpl_group *group, int index);
/* Gives the job its outputs. */
void cpl_group_finish(cpl_group *group);

/* For the files that build a group. These end the attempt to add a member, and give CPL_NO_ROOM. */
int cpl_group_refuse(cpl_group *group, cpl_boundary boundary, int obstacle);
int cpl_group_ask_split(cpl_group *group, cpl_split split);
int cpl_group_ask_unroll(cpl_group *group, int axis);

static inline cpl_view cpl_written_view(const cpl_group *group, const cpl_known_view *written) {
    const cpl_view *target = &group->window->nodes[written->node].node->expression.target;
    return (cpl_view){target->buffer, written->offset, written->strides, target->dtype};
}

#endif
