#include "algo/counting/operation.h"

#include "lazy/kernel_cache.h"

#include <math.h>

typedef struct op_kernel_key {
    cpl_op_variant variant;
    const char *name;
} op_kernel_key;

static void write_source(cpl_text *source, const void *key) {
    const cpl_op_variant *variant = &((const op_kernel_key *)key)->variant;
    const cpl_op_facts *facts = cpl_op_find(variant->op);
    cpl_text_printf(source, "#define CUPOLA_OPERATION %s\n", facts->name);
    if (facts->header == CPL_HEADER_MATH && cpl_kind(variant->dtype) == CUPOLA_KIND_COMPLEX)
        cpl_text_add(source, "#include \"cupola/op/complex.cuh\"\n");
    for (int i = 0; i < CPL_MAX_KERNEL_FILES && variant->files[i].file; i++)
        cpl_variant_write(source, &variant->files[i]);
}

cupola_kernel *cpl_pipeline_op_kernel(cpl_pipeline *pipeline, const cpl_op_variant *variant,
                                      const char *name) {
    const op_kernel_key key = {*variant, name};
    cupola_kernel *kernel = NULL;
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cpl_kernel_cache_get(pipeline->operation.context, write_source, name,
                                                &key, sizeof key, &kernel);
    return kernel;
}

bool cpl_pipeline_check_op(cpl_pipeline *pipeline, cupola_op op, int operands, const char *method) {
    const cpl_op_facts *facts = (int)op == CPL_OP_CHECKED_POW ? NULL : cpl_op_find(op);
    if (!facts)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE, "%d is no cupola_op", (int)op);
    if (facts->operands != operands)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "%s needs an operation of %d operand%s, but %s takes %d", method,
                                 operands, operands == 1 ? "" : "s", facts->name, facts->operands);
    return true;
}

static cupola_op simplest_for_bools(cupola_op op) {
    switch (op) {
    case CUPOLA_OP_ADD:
    case CUPOLA_OP_MAXIMUM:
    case CUPOLA_OP_LOGICAL_OR:
        return CUPOLA_OP_BITWISE_OR;
    case CUPOLA_OP_MULTIPLY:
    case CUPOLA_OP_MINIMUM:
    case CUPOLA_OP_LOGICAL_AND:
        return CUPOLA_OP_BITWISE_AND;
    case CUPOLA_OP_LOGICAL_XOR:
    case CUPOLA_OP_NOT_EQUAL:
        return CUPOLA_OP_BITWISE_XOR;
    default:
        return op;
    }
}

cupola_op cpl_op_simplest(cupola_op op, cupola_dtype dtype) {
    if (cpl_kind(dtype) < CUPOLA_KIND_FLOAT && (op == CUPOLA_OP_FMAX || op == CUPOLA_OP_FMIN))
        op = op == CUPOLA_OP_FMAX ? CUPOLA_OP_MAXIMUM : CUPOLA_OP_MINIMUM;
    return dtype == CUPOLA_BOOL ? simplest_for_bools(op) : op;
}

bool cpl_op_reorders(cupola_op op) {
    switch (op) {
    case CUPOLA_OP_ADD:
    case CUPOLA_OP_MULTIPLY:
    case CUPOLA_OP_MAXIMUM:
    case CUPOLA_OP_MINIMUM:
    case CUPOLA_OP_FMAX:
    case CUPOLA_OP_FMIN:
    case CUPOLA_OP_LOGICAL_AND:
    case CUPOLA_OP_LOGICAL_OR:
    case CUPOLA_OP_LOGICAL_XOR:
    case CUPOLA_OP_BITWISE_AND:
    case CUPOLA_OP_BITWISE_OR:
    case CUPOLA_OP_BITWISE_XOR:
    case CUPOLA_OP_HYPOT:
    case CUPOLA_OP_LOGADDEXP:
        return true;
    default:
        return false;
    }
}

static cupola_scalar neutral_float(cupola_op op, cupola_dtype dtype) {
    double most = dtype == CUPOLA_FLOAT8_E4M3FN ? 448 : INFINITY; /* which it does not have */
    double value = op == CUPOLA_OP_MULTIPLY                               ? 1
                   : op == CUPOLA_OP_MINIMUM                              ? most
                   : op == CUPOLA_OP_MAXIMUM || op == CUPOLA_OP_LOGADDEXP ? -most
                   : op == CUPOLA_OP_FMAX || op == CUPOLA_OP_FMIN         ? NAN
                                                                          : -0.0;
    bool has_part = cpl_kind(dtype) == CUPOLA_KIND_COMPLEX && op != CUPOLA_OP_MULTIPLY;
    return (cupola_scalar){dtype, false, {.parts = {value, has_part ? value : 0}}};
}

cupola_scalar cpl_op_neutral(cupola_op op, cupola_dtype dtype) {
    if (cpl_kind(dtype) >= CUPOLA_KIND_FLOAT)
        return neutral_float(op, dtype);
    op = cpl_op_simplest(op, dtype);
    bool is_signed = cpl_kind(dtype) == CUPOLA_KIND_SIGNED;
    uint64_t highest =
        dtype == CUPOLA_BOOL ? 1 : UINT64_MAX >> (64 - 8 * cpl_itemsize(dtype) + is_signed);
    uint64_t bits = op == CUPOLA_OP_MULTIPLY               ? 1
                    : op == CUPOLA_OP_MINIMUM              ? highest
                    : op == CUPOLA_OP_BITWISE_AND          ? (is_signed ? UINT64_MAX : highest)
                    : op == CUPOLA_OP_MAXIMUM && is_signed ? ~highest
                                                           : 0;
    return (cupola_scalar){dtype, false, {.natural = bits}};
}

cpl_number cpl_pipeline_constant(cpl_pipeline *pipeline, cupola_scalar value, cupola_dtype dtype) {
    cpl_number constant = {{0}};
    if (pipeline->status == CUPOLA_OK)
        pipeline->status = cupola_scalar_store(&value, dtype, constant.words);
    return constant;
}
