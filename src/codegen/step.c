#include "codegen/step.h"

#include "codegen/divider.h"
#include "codegen/tuning.h"

#include <string.h>

/* These mirror kernels/cupola/general/steps.cuh, which explains them. */
enum { MAP_F32, MAP_F64, MAP_I32, MAP_I64, SUM_F32, SUM_F64, READ_BACK, TYPED, ANY_FORM };
enum { FIRST_IS_NUMBER = 2, SECOND_IS_NUMBER = 4, GIVES_BOOL = 8 };
enum { WORK_MAP, WORK_GATHER, WORK_REDUCE, WORK_REDUCE_TO_PARTIALS, WORK_REDUCE_PARTIALS };
enum { PLAIN_ELEMENTS_A_THREAD = 2 };

typedef struct plain_step {
    cpl_step_head head;
    uint32_t count, length;
    uint32_t inner[3], outer[3];
    uint64_t addresses[3];
} plain_step;

typedef struct step_operand {
    uint64_t words[2];
    int64_t stride;
    uint8_t source, stored, taken_as, size;
} step_operand;

typedef struct step_axis {
    cpl_divider extent;
    int64_t strides[CPL_STEP_OPERANDS];
} step_axis;

typedef struct any_step {
    cpl_step_head head;
    uint8_t work, terms, rank, kept_rank, result, element, accumulator, reduction;
    int64_t count, length;
    uint32_t splits;
    uint8_t bounds, rows, log_run;
    uint64_t address;
    step_operand operands[CPL_STEP_OPERANDS];
    step_axis axes[];
} any_step;

_Static_assert(sizeof(plain_step) == 64 && sizeof(any_step) == CPL_ANY_STEP_BYTES &&
                   sizeof(step_axis) == CPL_STEP_AXIS_BYTES,
               "as in the kernel");

/* An expression's axes, fastest first, merged, and with the reduced ones last. */
typedef struct step_space {
    int rank, kept_rank;
    int64_t count, length;
    step_axis axes[CUPOLA_MAX_DIMS];
} step_space;

static bool knows_dtype(cupola_dtype dtype) {
    return (unsigned)dtype <= CUPOLA_BFLOAT16;
}

bool cpl_step_can_encode(const cpl_expression *expression) {
    const cpl_term *terms = expression->terms;
    bool known = knows_dtype(expression->dtype) && knows_dtype(expression->target.dtype);
    for (int i = 0; i < expression->term_count; i++)
        known &= knows_dtype(terms[i].dtype) &&
                 (terms[i].kind != CPL_TERM_VIEW || knows_dtype(terms[i].view.dtype));
    if (!known || expression->op == CUPOLA_OP_COPY)
        return known;
    if (cpl_kind(terms[0].dtype) == CUPOLA_KIND_COMPLEX)
        return cpl_op_find(expression->op)->header == CPL_HEADER_BASIC ||
               expression->op == CUPOLA_OP_EXP;
    if (expression->op == CUPOLA_OP_NEXTAFTER)
        return !cpl_dtype_is_narrow_float(expression->dtype);
    /* No type holds both operands of a comparison of int64 with uint64. */
    return expression->dtype != CUPOLA_BOOL || expression->term_count != 2 ||
           terms[0].dtype == terms[1].dtype;
}

int cpl_step_count(const cpl_expression *expression, int multiprocessors) {
    if (expression->kind == CPL_EXPRESSION_REDUCTION)
        return cpl_order_of(expression, multiprocessors).splits > 1 ? 2 : 1;
    return expression->kind == CPL_EXPRESSION_JOIN ? expression->term_count : 1;
}

static int64_t add_axes(const cpl_expression *expression, uint32_t wanted, step_space *space) {
    int64_t count = 1;
    for (int d = expression->ndim - 1, first = space->rank; d >= 0; d--) {
        if (!(wanted >> d & 1) || expression->shape[d] == 1)
            continue;
        step_axis *axis = &space->axes[space->rank];
        *axis = (step_axis){{expression->shape[d]}, {expression->target.strides[d]}};
        for (int i = 0; i < expression->term_count; i++)
            if (expression->terms[i].kind != CPL_TERM_NUMBER)
                axis->strides[i + 1] = expression->terms[i].view.strides[d];
        bool merges = space->rank > first;
        for (int i = 0; merges && i <= expression->term_count; i++)
            merges = axis->strides[i] == axis[-1].strides[i] * axis[-1].extent.divisor;
        if (merges)
            axis[-1].extent.divisor *= expression->shape[d];
        else
            space->rank++;
        count *= expression->shape[d];
    }
    return count;
}

static uint8_t log_of(int power_of_two) {
    return (uint8_t)__builtin_ctz((unsigned)power_of_two);
}

static void add_place(cpl_step *step, const cpl_view *view, uint64_t *word) {
    *word = (uint64_t)view->offset;
    step->places[step->place_count].buffer = view->buffer;
    step->places[step->place_count++].word = word;
}

/* The plain form of a map, with its flags, or ANY_FORM. */
static int plain_map_form(const cpl_expression *expression, cupola_dtype dtype, uint8_t *flags) {
    switch (expression->op) {
    case CUPOLA_OP_EQUAL:
    case CUPOLA_OP_NOT_EQUAL:
    case CUPOLA_OP_LESS:
    case CUPOLA_OP_LESS_EQUAL:
    case CUPOLA_OP_GREATER:
    case CUPOLA_OP_GREATER_EQUAL:
        *flags = GIVES_BOOL;
        break;
    default:
        if (expression->dtype != dtype)
            return ANY_FORM;
    }
    return dtype == CUPOLA_FLOAT64   ? MAP_F64
           : dtype == CUPOLA_FLOAT32 ? MAP_F32
           : dtype == CUPOLA_INT64   ? MAP_I64
           : dtype == CUPOLA_INT32   ? MAP_I32
                                     : ANY_FORM;
}

static int plain_sum_form(const cpl_expression *expression, cupola_dtype dtype) {
    const cpl_reduction *how = &expression->reduction;
    if (how->reduction != CUPOLA_REDUCE_SUM || how->element != dtype || expression->dtype != dtype)
        return ANY_FORM;
    return dtype == CUPOLA_FLOAT64 ? SUM_F64 : dtype == CUPOLA_FLOAT32 ? SUM_F32 : ANY_FORM;
}

/* Whether an operand is aligned, and reached by offsets of 32 bits. */
static bool has_plain_layout(const step_space *space, int operand, const cpl_view *view) {
    int64_t bits = view->offset, reach = 0;
    for (int d = 0; d < space->rank; d++) {
        bits |= space->axes[d].strides[operand];
        reach += cpl_magnitude(space->axes[d].strides[operand]) * space->axes[d].extent.divisor;
    }
    return !(bits & (cpl_itemsize(view->dtype) - 1)) && reach <= INT32_MAX;
}

static bool has_plain_operands(const cpl_expression *expression, const step_space *space) {
    for (int i = 0; i < expression->term_count; i++) {
        const cpl_term *term = &expression->terms[i];
        if (term->dtype != expression->terms[0].dtype || term->kind == CPL_TERM_POSITION ||
            (term->kind == CPL_TERM_VIEW &&
             (term->view.dtype != term->dtype || !has_plain_layout(space, i + 1, &term->view))))
            return false;
    }
    return expression->term_count <= 2 && expression->target.dtype == expression->dtype &&
           has_plain_layout(space, 0, &expression->target) &&
           space->count * space->length <= INT32_MAX / 2;
}

static void encode_plain_axes(const step_space *space, bool sums, plain_step *plain) {
    static const step_axis none = {{1}};
    int inner_axis = sums ? space->kept_rank : 0, outer_axis = sums ? 0 : 1;
    const step_axis *inner = inner_axis < space->rank ? &space->axes[inner_axis] : &none;
    const step_axis *outer = outer_axis < space->kept_rank ? &space->axes[outer_axis] : &none;
    for (int i = 0; i < 3; i++) {
        plain->inner[i] = (uint32_t)inner->strides[i];
        plain->outer[i] = (uint32_t)outer->strides[i];
        if (!sums && outer != &none)
            plain->outer[i] -= (uint32_t)(inner->strides[i] * inner->extent.divisor);
    }
    plain->count = (uint32_t)space->count;
    plain->length = (uint32_t)space->length;
    if (!sums && outer != &none) {
        cpl_divider divider = cpl_divider_for(inner->extent.divisor);
        plain->length = divider.magic;
        plain->head.log_lanes = (uint8_t)divider.shift;
    }
}

static bool encode_plain(const cpl_expression *expression, const step_space *space,
                         cpl_sum_order order, plain_step *plain, cpl_step *step) {
    bool sums = expression->kind == CPL_EXPRESSION_REDUCTION;
    uint8_t flags = 0;
    cupola_dtype dtype = expression->terms[0].dtype;
    int form = sums ? plain_sum_form(expression, dtype) : plain_map_form(expression, dtype, &flags);
    if (form == ANY_FORM || order.splits > 1 || space->kept_rank > (sums ? 1 : 2) ||
        space->rank - space->kept_rank > 1 || !has_plain_operands(expression, space))
        return false;
    plain->head = (cpl_step_head){(uint8_t)form,
                                  (uint8_t)expression->op,
                                  flags,
                                  sizeof *plain / CPL_STEP_UNIT,
                                  .log_lanes = log_of(order.lanes),
                                  log_of(order.width)};
    encode_plain_axes(space, sums, plain);
    add_place(step, &expression->target, &plain->addresses[0]);
    for (int i = 0; i < 2; i++) {
        const cpl_term *term = &expression->terms[i];
        if (i < expression->term_count && term->kind == CPL_TERM_VIEW) {
            add_place(step, &term->view, &plain->addresses[i + 1]);
        } else {
            plain->head.flags |= FIRST_IS_NUMBER << i;
            plain->addresses[i + 1] = i < expression->term_count ? term->number.words[0] : 0;
        }
    }
    step->threads =
        sums ? space->count * order.lanes : cpl_parts_of(space->count, PLAIN_ELEMENTS_A_THREAD);
    step->least_block = order.lanes > CPL_WARP ? order.lanes : 0;
    return true;
}

static bool is_typed(const cpl_expression *expression, const step_space *space,
                     cpl_sum_order order) {
    cupola_dtype dtype = expression->dtype;
    bool is_real = dtype == CUPOLA_FLOAT32 || dtype == CUPOLA_FLOAT64;
    if (expression->kind == CPL_EXPRESSION_REDUCTION) {
        const cpl_reduction *how = &expression->reduction;
        bool adds = how->reduction == CUPOLA_REDUCE_SUM || how->reduction == CUPOLA_REDUCE_MEAN;
        bool picks = how->reduction == CUPOLA_REDUCE_MIN || how->reduction == CUPOLA_REDUCE_MAX;
        if (!(adds || (picks && is_real)) || how->element != dtype || how->accumulator != dtype ||
            order.splits > 1)
            return false;
    }
    return (is_real || cpl_kind(dtype) == CUPOLA_KIND_COMPLEX) &&
           expression->terms[0].dtype == dtype && has_plain_operands(expression, space);
}

static void encode_term(const cpl_term *term, step_operand *operand, cpl_step *step) {
    cupola_dtype stored = term->kind == CPL_TERM_VIEW     ? term->view.dtype
                          : term->kind == CPL_TERM_NUMBER ? term->dtype
                                                          : CUPOLA_INT64;
    *operand = (step_operand){.source = (uint8_t)term->kind,
                              (uint8_t)stored,
                              (uint8_t)term->dtype,
                              (uint8_t)cpl_itemsize(stored)};
    if (term->kind == CPL_TERM_VIEW)
        add_place(step, &term->view, &operand->words[0]);
    else if (term->kind == CPL_TERM_NUMBER)
        memcpy(operand->words, &term->number, operand->size);
    else
        operand->words[0] = (uint64_t)term->view.offset;
}

static void encode_reduction(const cpl_expression *expression, int part, cpl_sum_order order,
                             any_step *any, cpl_step *step) {
    const cpl_reduction *how = &expression->reduction;
    any->work = order.splits == 1 ? WORK_REDUCE
                : part == 0       ? WORK_REDUCE_TO_PARTIALS
                                  : WORK_REDUCE_PARTIALS;
    any->element = (uint8_t)how->element;
    any->accumulator = (uint8_t)how->accumulator;
    any->reduction = (uint8_t)how->reduction;
    any->splits = (uint32_t)order.splits;
    any->log_run = (uint8_t)order.log_run;
    any->rows = cpl_reduces_rows(expression->ndim, how->axes);
    step->threads = any->count * order.lanes * (part == 0 ? order.splits : 1);
    step->least_block = order.lanes;
    step->partials = order.splits > 1 ? &any->address : NULL;
}

static void encode_any(const cpl_expression *expression, const step_space *space, int part,
                       cpl_sum_order order, any_step *any, cpl_step *step) {
    /* Bools compute as integers. */
    bool negates = expression->op == CUPOLA_OP_BITWISE_INVERT && expression->dtype == CUPOLA_BOOL;
    size_t units = (sizeof *any + (size_t)space->rank * sizeof(step_axis)) / CPL_STEP_UNIT;
    *any = (any_step){{ANY_FORM, (uint8_t)(negates ? CUPOLA_OP_LOGICAL_NOT : expression->op), 0,
                       (uint8_t)units, .log_lanes = log_of(order.lanes), log_of(order.width)},
                      WORK_MAP,
                      (uint8_t)expression->term_count,
                      (uint8_t)space->rank,
                      (uint8_t)space->kept_rank,
                      (uint8_t)expression->dtype,
                      .count = space->count,
                      space->length};
    encode_term(&(cpl_term){CPL_TERM_VIEW, expression->target.dtype, expression->target},
                &any->operands[0], step);
    for (int i = 0; i < expression->term_count; i++)
        encode_term(&expression->terms[i], &any->operands[i + 1], step);
    for (int d = 0; d < space->rank; d++) {
        any->axes[d] = space->axes[d];
        if (d + 1 != space->kept_rank && d + 1 != space->rank)
            any->axes[d].extent = cpl_divider_for(space->axes[d].extent.divisor);
    }
    step->threads = space->count;
    if (expression->kind == CPL_EXPRESSION_REDUCTION)
        encode_reduction(expression, part, order, any, step);
    if (expression->kind != CPL_EXPRESSION_GATHER)
        return;
    any->work = WORK_GATHER;
    any->bounds = (uint8_t)expression->gather.bounds;
    any->address = expression->gather.report;
    for (int i = 1; i < expression->term_count; i++) {
        any->operands[i + 1].words[1] = (uint64_t)expression->gather.lengths[i - 1];
        any->operands[i + 1].stride = expression->gather.strides[i - 1];
    }
}

/* A piece is copied into its part of the target. */
static void copy_of_piece(const cpl_expression *join, int piece, cpl_expression *copy,
                          int64_t *shape) {
    int64_t start = cpl_piece_start(join, piece);
    memcpy(copy, join, offsetof(cpl_expression, terms));
    memcpy(shape, join->shape, (size_t)join->ndim * sizeof *shape);
    shape[join->join_axis] = join->terms[piece].end - start;
    copy->kind = CPL_EXPRESSION_MAP;
    copy->shape = shape;
    copy->target.offset += start * join->target.strides[join->join_axis];
    copy->term_count = 1;
    copy->terms[0] = join->terms[piece];
}

void cpl_step_encode(const cpl_expression *expression, int part, bool aligned, int multiprocessors,
                     cpl_step_head *head, cpl_step *step) {
    cpl_expression copy;
    int64_t shape[CUPOLA_MAX_DIMS];
    if (expression->kind == CPL_EXPRESSION_JOIN) {
        copy_of_piece(expression, part, &copy, shape);
        expression = &copy;
    }
    uint32_t reduced = cpl_reduced_axes(expression);
    step_space space;
    space.rank = 0;
    space.count = add_axes(expression, ~reduced, &space);
    space.kept_rank = space.rank;
    space.length = reduced ? add_axes(expression, reduced, &space) : 1;
    cpl_sum_order order =
        reduced ? cpl_order_of(expression, multiprocessors) : (cpl_sum_order){1, 1, 1};
    step->place_count = step->least_block = 0;
    step->partials = NULL;
    bool may_be_quick = aligned && expression->kind != CPL_EXPRESSION_GATHER;
    if (may_be_quick && encode_plain(expression, &space, order, (plain_step *)head, step))
        return;
    encode_any(expression, &space, part, order, (any_step *)head, step);
    if (may_be_quick && is_typed(expression, &space, order)) {
        head->form = TYPED;
        step->least_block = order.lanes > CPL_WARP ? order.lanes : 0;
    }
}

void cpl_step_encode_read_back(const cpl_view *element, uint64_t slot, uint32_t ticket,
                               cpl_step_head *head, cpl_step *step) {
    plain_step *plain = (plain_step *)head;
    *plain = (plain_step){{READ_BACK, .units = sizeof *plain / CPL_STEP_UNIT},
                          (uint32_t)cpl_itemsize(element->dtype),
                          ticket,
                          .addresses = {slot}};
    *step = (cpl_step){1};
    add_place(step, element, &plain->addresses[1]);
}
