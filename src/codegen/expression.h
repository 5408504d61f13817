/* One operation on views and numbers, checked and typed but not yet run. */
#ifndef CPL_CODEGEN_EXPRESSION_H
#define CPL_CODEGEN_EXPRESSION_H

#include "layout/dtype.h"
#include "layout/shape.h"
#include "layout/typing.h"

#include <cupola/indexing.h>
#include <cupola/reduce.h>

enum { CPL_MAX_TERMS = 8, CPL_MAX_GATHER_INDICES = 2 };

typedef struct cpl_number {
    uint64_t words[2];
} cpl_number;

/* Elements of a buffer, seen in the shape of an expression. The buffer is only compared here. */
typedef struct cpl_view {
    cupola_buffer *buffer;
    int64_t offset;
    const int64_t *strides;
    cupola_dtype dtype;
} cpl_view;

typedef enum cpl_term_kind {
    CPL_TERM_VIEW,
    CPL_TERM_NUMBER,
    CPL_TERM_POSITION, /* the view's offsets themselves, as int64 */
} cpl_term_kind;

typedef struct cpl_term {
    cpl_term_kind kind;
    cupola_dtype dtype; /* what the operation takes it as */
    cpl_view view;      /* the buffer is NULL unless the term is a view */
    union {
        cpl_number number;
        int64_t end; /* of a join's piece, along the axis */
    };
} cpl_term;

typedef enum cpl_expression_kind {
    /* `op` of the terms, element by element. */
    CPL_EXPRESSION_MAP,
    /* The same, combined along some axes, where the target has stride 0. None of them is empty. */
    CPL_EXPRESSION_REDUCTION,
    /* The terms one after another along an axis. Each is a view of its own piece. */
    CPL_EXPRESSION_JOIN,
    /* The first term, shifted by the others, which are indices into further axes of it. */
    CPL_EXPRESSION_GATHER,
    /* Anything else, on whole buffers: see lazy/task.h. It has no shape, and gets no code here. */
    CPL_EXPRESSION_TASK,
} cpl_expression_kind;

/* For argmin and argmax, the last term numbers the elements, and is no operand of `op`. */
typedef struct cpl_reduction {
    cupola_reduction reduction;
    uint32_t axes;
    cupola_dtype element, accumulator; /* each value is converted to one and then the other */
} cpl_reduction;

typedef struct cpl_gather {
    cupola_bounds bounds; /* never CUPOLA_BOUNDS_RAISE */
    uint64_t report;      /* the address of a cpl_bad_index */
    int64_t lengths[CPL_MAX_GATHER_INDICES], strides[CPL_MAX_GATHER_INDICES];
} cpl_gather;

typedef struct cpl_task {
    const char *name;
    const struct cpl_task_type *type; /* NULL for a launch of `kernel` */
    cupola_kernel *kernel;
    const void *arguments;
    uint32_t blocks;
    uint16_t threads, bytes;
    int written; /* the leading terms that it changes, as it does its target */
    bool may_report;
} cpl_task;

typedef struct cpl_expression {
    cpl_expression_kind kind;
    cupola_op op;
    cupola_dtype dtype; /* of the operation's result, which is then converted to the target's */
    int term_count, ndim;
    const int64_t *shape;
    cpl_view target;
    union {
        cpl_reduction reduction;
        int join_axis;
        cpl_gather gather;
        cpl_task task;
    };
    cpl_term terms[CPL_MAX_TERMS];
} cpl_expression;

/* The terms before this one are written. With the target as term -1, that covers all writes. */
static inline int cpl_first_read_term(const cpl_expression *expression) {
    return expression->kind == CPL_EXPRESSION_TASK ? expression->task.written : 0;
}

static inline uint32_t cpl_reduced_axes(const cpl_expression *expression) {
    return expression->kind == CPL_EXPRESSION_REDUCTION ? expression->reduction.axes : 0;
}

static inline bool cpl_finds_position(cupola_reduction reduction) {
    return reduction == CUPOLA_REDUCE_ARGMIN || reduction == CUPOLA_REDUCE_ARGMAX;
}

/* Where a join's piece starts along the axis. */
static inline int64_t cpl_piece_start(const cpl_expression *join, int piece) {
    return piece > 0 ? join->terms[piece - 1].end : 0;
}

/* The product of the extents whose bits are in `axes`. */
static inline int64_t cpl_count_elements(int ndim, const int64_t *shape, uint32_t axes) {
    int64_t count = 1;
    for (int d = 0; d < ndim; d++)
        count *= axes >> d & 1 ? shape[d] : 1;
    return count;
}

/* Whether two sets of strides reach the same elements in `shape`. */
static inline bool cpl_strides_equal(int ndim, const int64_t *shape, const int64_t *a,
                                     const int64_t *b) {
    for (int d = 0; d < ndim; d++)
        if (a[d] != b[d] && shape[d] != 1)
            return false;
    return true;
}

/* Whether two views of one buffer give the same bytes at each position of `shape`. */
static inline bool cpl_views_in_step(int ndim, const int64_t *shape, const cpl_view *a,
                                     const cpl_view *b) {
    return a->offset == b->offset && cpl_itemsize(a->dtype) == cpl_itemsize(b->dtype) &&
           cpl_strides_equal(ndim, shape, a->strides, b->strides);
}

/* Whether they may share a byte, if the buffer of `b` starts `distance` bytes after that of `a`. */
bool cpl_views_may_overlap(int ndim, const int64_t *shape, const cpl_view *a, const cpl_view *b,
                           int64_t distance);

/* The dtype in which a reduction gives its result, before that is converted to the target's. */
cupola_dtype cpl_reduction_result(const cpl_reduction *reduction);
/* The name of the NumPy function that the expression stands for. */
const char *cpl_expression_name(const cpl_expression *expression);
const char *cpl_reduction_name(cupola_reduction reduction);
/* Roughly how many instructions an operation takes. */
int cpl_op_cost(cupola_op op);

#endif
