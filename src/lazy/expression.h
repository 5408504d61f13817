/* One elementwise operation on views and numbers, checked and typed but not yet run. */
#ifndef CPL_LAZY_EXPRESSION_H
#define CPL_LAZY_EXPRESSION_H

#include "codegen/job.h"
#include "layout/dtype.h"
#include "layout/shape.h"
#include "runtime/stream/stream.h"

/* Elements of a buffer, seen in the shape of an expression. */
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
    cpl_number number;
} cpl_term;

typedef struct cpl_expression {
    cupola_op op;
    cupola_dtype dtype; /* of the operation's result, which is then converted to the target's */
    int term_count, ndim;
    const int64_t *shape;
    cpl_view target;
    cpl_term terms[CPL_MAX_OPERANDS];
} cpl_expression;

/* A reduction of an expression's values. Its target has stride 0 along the reduced axes. */
typedef struct cpl_reduction {
    uint8_t reduction;
    uint32_t axes;
    cupola_dtype element, accumulator; /* each value is converted to one and then the other */
    const int64_t *positions;          /* strides that number the elements, or NULL */
    int64_t count;                     /* of the elements behind each result */
    uint64_t read_back, ticket;        /* see array/read_back.h */
} cpl_reduction;

/* These take a resolved stream, and an expression with at least one element, or a reduction with at
 * least one result. */

/* The target is all of a new buffer that has no memory yet. The work may wait, and the
 * stream's context need not be current. */
cupola_status cpl_expression_defer(cupola_stream *stream, const cpl_expression *expression);
/* Launches the work, as if all terms were read before the target is written. */
cupola_status cpl_expression_run(cupola_stream *stream, const cpl_expression *expression);
/* The target is memory that nothing else reads or is about to write. */
cupola_status cpl_expression_reduce(cupola_stream *stream, const cpl_expression *expression,
                                    const cpl_reduction *reduction);

#endif
