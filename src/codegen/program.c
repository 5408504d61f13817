/* Writes a program as macros and constants for one of the kernels in kernels/cupola. */
#include "codegen/program.h"

#include "codegen/expression.h"
#include "codegen/tuning.h"

static const struct {
    const char *file, *kernel;
} skeletons[] = {
    [CPL_SKELETON_MAP] = {"map", "cupola_map"},
    [CPL_SKELETON_TRANSPOSE] = {"transpose", "cupola_transpose"},
    [CPL_SKELETON_REDUCE_ROWS] = {"reduce_rows", "cupola_reduce_rows"},
    [CPL_SKELETON_REDUCE_COLUMNS] = {"reduce_columns", "cupola_reduce_columns"},
};

static const char *const accesses[] = {"contiguous", "same",     "strided",
                                       "unaligned",  "position", "tiled"};

const char *cpl_program_kernel_name(const cpl_program *program) {
    return skeletons[program->skeleton].kernel;
}

static const char *type_of(const cpl_value *value) {
    return cpl_dtypes[value->dtype].cuda_name;
}

/* Each header includes the one before it, and takes time to compile. */
static void write_includes(cpl_text *source, const cpl_program *program) {
    bool math = false, complex_math = false, reducers = false;
    for (int v = 0; v < program->value_count; v++) {
        const cpl_value *value = &program->values[v];
        const cpl_op_facts *op = cpl_op_find((cupola_op)value->code);
        reducers |= value->code == CPL_VALUE_REDUCE || value->code == CPL_VALUE_FOLD;
        if (op && op->header == CPL_HEADER_MATH)
            *(cpl_kind(value->dtype) == CUPOLA_KIND_COMPLEX ? &complex_math : &math) = true;
    }
    cpl_text_printf(source, "#include \"cupola/op/%s.cuh\"\n%s",
                    complex_math ? "complex"
                    : math       ? "math"
                                 : "basic",
                    reducers ? "#include \"cupola/reducers.cuh\"\n" : "");
}

static void write_reducer(cpl_text *source, const cpl_value *value, const cpl_value *element) {
    cpl_text_printf(source, "cupola::reducer::%s<%s>",
                    cpl_reduction_name((cupola_reduction)value->detail), type_of(element));
}

static void write_list(cpl_text *source, const cpl_program *program, const char *name,
                       unsigned code) {
    cpl_text_printf(source, "#define CUPOLA_%s(X)", name);
    for (int v = 0; v < program->value_count; v++) {
        const cpl_value *value = &program->values[v];
        if (value->code != code)
            continue;
        cpl_text_printf(source, " X(v%d, %s", v, type_of(value));
        if (code == CPL_VALUE_REDUCE) {
            cpl_text_add(source, ", ");
            write_reducer(source, value, &program->values[value->operands[0]]);
            cpl_text_printf(source,
                            value->operands[1] == CPL_NO_VALUE ? ", %d, v%d, 0" : ", %d, v%d, v%d",
                            value->pass - 1, value->operands[0], value->operands[1]);
        } else if (code != CPL_VALUE_SCALAR) {
            cpl_text_printf(source, ", %s, %d, %d", accesses[value->detail], value->still,
                            value->pass);
        }
        cpl_text_add(source, ")");
    }
    cpl_text_add(source, "\n");
}

static void write_usual(cpl_text *source, const cpl_program *program) {
    cpl_text_add(source, "#define CUPOLA_USUAL(X)");
    for (int v = 0; v < program->value_count; v++) {
        const cpl_value *value = &program->values[v];
        if (value->code == CPL_VALUE_NEGATIVE && value->detail != CPL_EITHER)
            cpl_text_printf(source, " X(v%d, %s)", value->operands[0],
                            value->detail == CPL_USUALLY_TRUE ? "true" : "false");
    }
    cpl_text_add(source, "\n");
}

/* The whole program is evaluated in every pass, and the compiler drops what a pass does not need.
 * A value that touches memory is told whether it is meant. */
static void write_is_meant(cpl_text *source, const cpl_value *value) {
    cpl_text_printf(source, "CUPOLA_MEANT(%d, %s)", value->pass,
                    value->per_result ? "true" : "false");
}

static void write_operation(cpl_text *source, const cpl_program *program, const cpl_value *value) {
    const cpl_op_facts *op = cpl_op_find((cupola_op)value->code);
    /* Narrow floats compute as floats and are rounded again, unless only their bits matter. */
    bool widen = value->code != CUPOLA_OP_WHERE && value->code != CUPOLA_OP_NEXTAFTER;
    cpl_text_printf(source, "%s(op::%s(",
                    cpl_dtype_is_narrow_float(value->dtype) ? type_of(value) : "", op->name);
    for (int i = 0; i < op->operands; i++) {
        int operand = value->operands[i];
        bool narrow = widen && cpl_dtype_is_narrow_float(program->values[operand].dtype);
        cpl_text_printf(source, narrow ? "%sfloat(v%d)" : "%sv%d", i ? ", " : "", operand);
    }
    if (value->code == CPL_OP_CHECKED_POW) {
        cpl_text_add(source, ", ");
        write_is_meant(source, value);
    }
    cpl_text_add(source, "))");
}

static void write_fetch(cpl_text *source, const cpl_value *value, int v) {
    cpl_text_printf(source, "operands.v%d.fetch(place, k, inputs.v%d, ", v, v);
    write_is_meant(source, value);
    if (value->operands[0] != CPL_NO_VALUE)
        cpl_text_printf(source, " && v%d", value->operands[0]);
    cpl_text_printf(source, value->operands[1] == CPL_NO_VALUE ? ", 0)" : ", v%d)",
                    value->operands[1]);
}

static void write_fold(cpl_text *source, const cpl_value *value) {
    write_reducer(source, value, value);
    cpl_text_add(source, "::combine(");
    if (value->operands[0] == CPL_NO_VALUE) {
        write_reducer(source, value, value);
        cpl_text_add(source, "::neutral()");
    } else {
        cpl_text_printf(source, "v%d", value->operands[0]);
    }
    cpl_text_printf(source, ", v%d)", value->operands[1]);
}

static void write_value(cpl_text *source, const cpl_program *program, int v) {
    const cpl_value *value = &program->values[v];
    const uint16_t *operands = value->operands;
    if (value->code == CPL_VALUE_INPUT || value->code == CPL_VALUE_SCALAR)
        return;
    cpl_text_printf(source, " \\\n    %s v%d = ", type_of(value), v);
    switch (value->code) {
    case CUPOLA_OP_COPY:
    case CPL_VALUE_OUTPUT:
    case CPL_VALUE_RESULT:
        cpl_text_printf(source, "convert<%s>(v%d)", type_of(value), operands[0]);
        break;
    case CPL_VALUE_FETCH:
        write_fetch(source, value, v);
        break;
    case CPL_VALUE_ZERO:
        cpl_text_add(source, "{}");
        break;
    case CPL_VALUE_NEGATIVE:
        if (value->detail != CPL_EITHER)
            cpl_text_printf(
                source, "is_usual ? %s : ", value->detail == CPL_USUALLY_TRUE ? "true" : "false");
        cpl_text_printf(source, "v%d < 0", operands[0]);
        break;
    case CPL_VALUE_REDUCE:
        cpl_text_printf(source, "known.v%d", v);
        break;
    case CPL_VALUE_FOLD:
        write_fold(source, value);
        break;
    case CPL_VALUE_MEAN:
        write_reducer(source, value, &program->values[operands[0]]);
        cpl_text_printf(source, "::finish(v%d, v%d)", operands[0], operands[1]);
        break;
    case CPL_VALUE_CHECKED_INDEX:
        cpl_text_printf(source, "bad_index.check(v%d, v%d, v%d, ", operands[0], operands[1],
                        operands[2]);
        write_is_meant(source, value);
        cpl_text_add(source, ")");
        break;
    default:
        write_operation(source, program, value);
    }
    cpl_text_add(source, ";");
}

void cpl_program_write(cpl_text *source, const void *key) {
    const cpl_program *program = key;
    bool reduces = program->skeleton >= CPL_SKELETON_REDUCE_ROWS;
    write_includes(source, program);
    write_list(source, program, "INPUTS", CPL_VALUE_INPUT);
    write_list(source, program, "FETCHES", CPL_VALUE_FETCH);
    write_list(source, program, "OUTPUTS", CPL_VALUE_OUTPUT);
    write_list(source, program, "RESULTS", CPL_VALUE_RESULT);
    write_list(source, program, "SCALARS", CPL_VALUE_SCALAR);
    if (reduces)
        write_list(source, program, "REDUCTIONS", CPL_VALUE_REDUCE);
    else
        write_usual(source, program);
    cpl_text_add(source, "#define CUPOLA_COMPUTE");
    for (int v = 0; v < program->value_count; v++)
        write_value(source, program, v);
    cpl_text_printf(source,
                    "\nnamespace cupola {\n"
                    "using Index = %s;\n"
                    "constexpr int rank = %d, near_rank = %d, width = %d, unroll = %d;\n"
                    "constexpr int spacing = %d, ragged = %d;\n",
                    program->wide_index ? "i64" : "i32", program->rank, program->near_rank,
                    program->width, program->unroll, program->spacing, program->ragged);
    if (reduces)
        cpl_text_printf(
            source,
            "constexpr int passes = %d, resident = %d, threads = %d, blocks = %d, run = %d;\n",
            program->passes, program->resident, program->warps * CPL_WARP, program->blocks,
            1 << program->log_run);
    else
        cpl_text_printf(source, "constexpr int stacks_rows = %d, blocks = %d;\n",
                        program->stacks_rows, program->blocks);
    cpl_text_printf(source, "}\n#include \"cupola/%s.cuh\"\n", skeletons[program->skeleton].file);
}
