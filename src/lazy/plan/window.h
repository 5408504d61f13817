/* A run of nodes in the program's order, and what becomes of each result.
 *
 * Running the nodes one after another is always right, and all planning keeps to that meaning. A
 * node is one of three things:
 *   - dead, if nothing can see what it writes;
 *   - inlined, if it is computed inside each kernel that reads it, and never gets memory;
 *   - a root, which runs at its own place in the order.
 *
 * A node's horizon is the last root that needs its result, or forever if the program still holds
 * it. A root is stored only if its horizon lies beyond its own kernel. In
 *
 *     0: t = g * g    1: v *= 0.9    2: v += t    3: p -= v
 *
 * with `t` dropped, 0 is inlined. 1 is a root whose horizon is 2, which overwrites it. So when 1 to
 * 3 share a kernel, `v` is stored once. */
#ifndef CPL_LAZY_PLAN_WINDOW_H
#define CPL_LAZY_PLAN_WINDOW_H

#include "lazy/plan/node.h"

enum {
    CPL_MAX_NODES = 1024,
    CPL_MAX_WINDOW_BUFFERS = CPL_MAX_NODES * (1 + CPL_MAX_TERMS),
    CPL_WINDOW_PLACES = 1 << 15, /* more than twice as many */
    CPL_NO_NODE = -1,
    CPL_FOREVER = INT16_MAX,
};

/* All that planning knows of a buffer. */
typedef struct cpl_buffer_facts {
    int64_t size;
    uint64_t address; /* or 0, while it has no memory */
    int references;   /* one for each time that a node names it, and any others */
    /* Buffers of one size and pool can take over each other's memory. NULL if this one cannot. */
    const void *pool;
} cpl_buffer_facts;

typedef cpl_buffer_facts cpl_buffer_describer(const cupola_buffer *buffer);

typedef enum cpl_fusing {
    CPL_FUSE_FULLY,
    CPL_FUSE_FRUGALLY, /* one root to a kernel, and only what comes just before it is inlined */
    CPL_FUSE_NOTHING,
} cpl_fusing;

typedef struct cpl_plan_options {
    cpl_buffer_describer *describe;
    cpl_fusing fusing;
    int multiprocessors;
    int64_t list_limit; /* small nodes of fewer elements become steps in lists */
    int root_limit;     /* roots from this node on are left for later */
    bool reuses_memory;
} cpl_plan_options;

typedef enum cpl_role { CPL_ROLE_DEAD, CPL_ROLE_INLINED, CPL_ROLE_ROOT, CPL_ROLE_DONE } cpl_role;

typedef struct cpl_window_node {
    cpl_node *node;
    cpl_role role;
    int horizon;
    int depth; /* of the inlined nodes that end in it */
    /* What it would take to compute it again, from the arrays in memory. */
    int cost;
    int64_t traffic;
    /* Its first place among the group's inlined views. It is stale unless that names it too. */
    int16_t first_view;
    int16_t target, sources[CPL_MAX_TERMS]; /* in `buffers`; -1 for a term that is no view */
} cpl_window_node;

typedef struct cpl_window_buffer {
    cupola_buffer *buffer;
    cpl_buffer_facts facts;
    bool is_live, is_backed;
    int16_t uses;                /* by the nodes that are not done */
    int16_t producer;            /* the node that first gives it contents */
    int16_t last_read;           /* the last root that reads it */
    int16_t read_by, written_by; /* the first member of the latest group that does */

    /* These describe the nodes after the one that window.c has come to. */
    bool needs_memory, has_large_reader;
    int16_t next_write, owner;
    int16_t horizon, horizon_before_write;
    int64_t elements_read, offset_read;
} cpl_window_buffer;

typedef struct cpl_window {
    cpl_plan_options options;
    int count, buffer_count;
    cpl_window_node nodes[CPL_MAX_NODES];
    cpl_window_buffer buffers[CPL_MAX_WINDOW_BUFFERS];
    /* Finds buffers by their addresses. A place holds one more than the buffer's number. */
    int16_t places[CPL_WINDOW_PLACES];
} cpl_window;

/* Gives every node its role. */
void cpl_window_analyse(cpl_window *window, cpl_node *const *nodes, int count,
                        const cpl_plan_options *options);

static inline bool cpl_window_is_step(const cpl_window *window, int index) {
    const cpl_node *node = window->nodes[index].node;
    return node->is_small && node->elements < window->options.list_limit;
}

/* The place in `buffers` of a term, or of the target for a `term` of -1. */
static inline int cpl_window_operand(const cpl_window_node *entry, int term) {
    return term < 0 ? entry->target : entry->sources[term];
}

/* The inlined node behind a term, or CPL_NO_NODE. */
static inline int cpl_window_inlined(const cpl_window *window, int index, int term) {
    int source = window->nodes[index].sources[term];
    int producer = source < 0 ? CPL_NO_NODE : window->buffers[source].producer;
    return producer >= 0 && window->nodes[producer].role == CPL_ROLE_INLINED ? producer
                                                                             : CPL_NO_NODE;
}

#endif
