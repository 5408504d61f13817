/* Turns a run of nodes into launches, one record at a time. It touches no device and no buffer.
 *
 * Roots leave in the program's order. A large one joins the group before it if it can, and
 * otherwise starts a new one. A small one becomes a step in a list, and may overtake a group that
 * it has nothing to do with. An inlined node that turns out not to fit in its reader's kernel is an
 * obstacle, and gets a kernel of its own just before. */
#ifndef CPL_LAZY_PLAN_PLANNER_H
#define CPL_LAZY_PLAN_PLANNER_H

#include "lazy/plan/group.h"

/* How much more memory a plan may take than running its nodes one by one. */
enum { CPL_PLAN_SLACK_BYTES = 32 << 20, CPL_REMEMBERED_WINDOWS = 64 };

/* A result takes over the memory of an input that nothing needs afterwards. */
typedef struct cpl_handover {
    cupola_buffer *from, *to;
} cpl_handover;

typedef struct cpl_record {
    cpl_job *job; /* NULL for a step or a task, which is the one root */
    int root_count;
    const int16_t *roots;
    cpl_boundary boundary;
    int next; /* the root that the boundary kept out, or CPL_NO_NODE */
    int handover_count;
    cpl_handover handovers[CPL_MAX_TENSORS];
    int done_count; /* the nodes that nothing needs once it has run */
    int16_t done[CPL_MAX_NODES];
} cpl_record;

/* It starts as zero. */
typedef struct cpl_planner {
    cpl_record record;
    int16_t step;
    int cursor;
    bool is_open, has_launched;
    /* Device memory, counted from the start of the window. */
    int64_t bytes, bytes_before_record, peak, budget;
    /* Fingerprints of windows whose plans kept to the budget. A loop then needs no trial runs. */
    uint64_t fitting[CPL_REMEMBERED_WINDOWS];
    cpl_group group;
    cpl_window window;
} cpl_planner;

/* Fuses less than the options allow, if that is needed to keep to the budget. The dead nodes are in
 * no record. */
void cpl_planner_start(cpl_planner *planner, cpl_node *const *nodes, int count,
                       const cpl_plan_options *options);
/* NULL at the end. A record lasts until the next call. */
cpl_record *cpl_planner_next(cpl_planner *planner);
/* For looking ahead. */
void cpl_planner_copy(const cpl_planner *from, cpl_planner *to);

/* The latest record's work as single nodes, for when its kernel is not there. */
typedef struct cpl_unfused {
    int count;
    int16_t nodes[CPL_MAX_NODES]; /* in order */
    int64_t peak_bytes;           /* that running them would add */
    bool fits_budget;
} cpl_unfused;

void cpl_planner_unfuse(const cpl_planner *planner, cpl_unfused *unfused);
/* Says that they ran, so that later records read from memory what would have been inlined again. */
void cpl_planner_note_unfused(cpl_planner *planner, const cpl_unfused *unfused);

#endif
