/* Gathers an expression and the waiting nodes behind it into the job of one kernel. */
#ifndef CPL_LAZY_FUSER_H
#define CPL_LAZY_FUSER_H

#include "lazy/queue.h"

enum { CPL_MAX_INLINED = 96, CPL_MAX_STORED = 8 };

/* A node whose elements the job computes, as seen through one view. */
typedef struct cpl_inlined {
    cpl_node *node;
    int step;
    int64_t offset;
    int64_t strides[CUPOLA_MAX_DIMS];
} cpl_inlined;

typedef struct cpl_fuser {
    cpl_job job;
    /* After a failure: a node that must be in memory before another try. */
    cpl_node *obstacle;
    int operations;
    int other_readers; /* of the job's buffers, roughly; without any, no node can be a companion */
    int reuses;        /* of inputs and nodes from before `earlier_steps` */
    int earlier_steps;
    int inlined_count, stored_count;
    cpl_node *largest; /* the inlined node that took the most steps */
    int largest_steps;
    cpl_node *stored[CPL_MAX_STORED]; /* the nodes that the job completes */
    cpl_inlined inlined[CPL_MAX_INLINED];
} cpl_fuser;

/* These start a job, and return false if there is an obstacle. */
bool cpl_fuse_expression(cpl_fuser *fuser, const cpl_expression *expression);
bool cpl_fuse_node(cpl_fuser *fuser, cpl_node *node);
bool cpl_fuse_reduction(cpl_fuser *fuser, const cpl_expression *expression,
                        const cpl_reduction *reduction);

/* Makes the job store `node` too, if that fits and saves reading or computing something twice. */
bool cpl_fuse_companion(cpl_fuser *fuser, cpl_node *node);

#endif
