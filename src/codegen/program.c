#include "codegen/program.h"

#include "layout/dtype.h"

#include <cupola/reduce.h>

static const struct {
    const char *file, *kernel;
} skeletons[] = {
    [CPL_SKELETON_MAP] = {"map", "cupola_map"},
    [CPL_SKELETON_TRANSPOSE] = {"transpose", "cupola_transpose"},
    [CPL_SKELETON_REDUCE_ROWS] = {"reduce_rows", "cupola_reduce_rows"},
    [CPL_SKELETON_REDUCE_SHORT_ROWS] = {"reduce_short_rows", "cupola_reduce_short_rows"},
    [CPL_SKELETON_REDUCE_COLUMNS] = {"reduce_columns", "cupola_reduce_columns"},
};

static const char *const accesses[] = {"contiguous", "same",     "strided",
                                       "unaligned",  "position", "tiled"};

static const char *const reducers[] = {
#define REDUCER_NAME(constant, name) #name,
    CUPOLA_REDUCTION_LIST(REDUCER_NAME)
#undef REDUCER_NAME
};

const char *cpl_program_kernel_name(const cpl_program *program) {
    return skeletons[program->skeleton].kernel;
}

static bool reduces(const cpl_program *program) {
    return program->skeleton >= CPL_SKELETON_REDUCE_ROWS;
}

static const char *type_of(const cpl_step *step) {
    return cpl_dtypes[step->dtype].cuda_name;
}

static bool is_operation(const cpl_step *step) {
    return step->code != CPL_STEP_INPUT && step->code != CPL_STEP_SCALAR &&
           step->code != CPL_STEP_OUTPUT;
}

/* Each header includes the one before it, and takes time to compile. */
static const char *operations_header(const cpl_program *program) {
    const char *header = "basic";
    for (int s = 0; s < program->step_count; s++) {
        const cpl_step *step = &program->steps[s];
        if (!is_operation(step) || cpl_op_find((cupola_op)step->code)->header == CPL_HEADER_BASIC)
            continue;
        if (cpl_kind(step->dtype) == CUPOLA_KIND_COMPLEX)
            return "complex";
        header = "math";
    }
    return header;
}

static void write_list(cpl_text *source, const cpl_program *program, const char *name,
                       unsigned code) {
    cpl_text_printf(source, "#define CUPOLA_%s(X)", name);
    for (int s = 0; s < program->step_count; s++) {
        const cpl_step *step = &program->steps[s];
        if (step->code != code)
            continue;
        if (code == CPL_STEP_OUTPUT && reduces(program))
            cpl_text_printf(source, " X(y0, %s", type_of(step));
        else
            cpl_text_printf(source, " X(v%d, %s", s, type_of(step));
        if (code != CPL_STEP_SCALAR)
            cpl_text_printf(source, ", %s", accesses[step->access]);
        cpl_text_add(source, ")");
    }
    cpl_text_add(source, "\n");
}

static void write_operation(cpl_text *source, const cpl_program *program, const cpl_step *step) {
    const cpl_op_facts *op = cpl_op_find((cupola_op)step->code);
    /* Narrow floats compute as floats and are rounded again, unless only their bits matter. */
    bool widen = step->code != CUPOLA_OP_WHERE && step->code != CUPOLA_OP_NEXTAFTER;
    cpl_text_printf(source, "%s(op::%s(",
                    cpl_dtype_is_narrow_float(step->dtype) ? type_of(step) : "", op->name);
    for (int i = 0; i < op->operands; i++) {
        int operand = step->operands[i];
        bool narrow = widen && cpl_dtype_is_narrow_float(program->steps[operand].dtype);
        cpl_text_printf(source, narrow ? "%sfloat(v%d)" : "%sv%d", i ? ", " : "", operand);
    }
    cpl_text_add(source, step->code == CPL_OP_CHECKED_POW ? ", exists))" : "))");
}

static void write_step(cpl_text *source, const cpl_program *program, int s) {
    const cpl_step *step = &program->steps[s];
    if (step->code == CPL_STEP_INPUT || step->code == CPL_STEP_SCALAR)
        return;
    cpl_text_add(source, " \\\n    ");
    if (step->code == CPL_STEP_OUTPUT && reduces(program)) {
        cpl_text_printf(source,
                        step->operands[1] ? "auto element = v%d; i64 position = v%d;"
                                          : "auto element = v%d; i64 position = %d;",
                        step->operands[0], step->operands[1]);
        return;
    }
    cpl_text_printf(source, "%s v%d = ", type_of(step), s);
    if (step->code == CPL_STEP_OUTPUT || step->code == CUPOLA_OP_COPY)
        cpl_text_printf(source, "convert<%s>(v%d)", type_of(step), step->operands[0]);
    else
        write_operation(source, program, step);
    cpl_text_add(source, ";");
}

void cpl_program_write(cpl_text *source, const void *key) {
    const cpl_program *program = key;
    cpl_text_printf(source, "#include \"cupola/op/%s.cuh\"\n", operations_header(program));
    if (reduces(program))
        cpl_text_add(source, "#include \"cupola/reducers.cuh\"\n");
    write_list(source, program, "INPUTS", CPL_STEP_INPUT);
    write_list(source, program, "OUTPUTS", CPL_STEP_OUTPUT);
    write_list(source, program, "SCALARS", CPL_STEP_SCALAR);
    cpl_text_add(source, "#define CUPOLA_COMPUTE");
    for (int s = 0; s < program->step_count; s++)
        write_step(source, program, s);
    cpl_text_printf(source,
                    "\nnamespace cupola {\n"
                    "using Index = %s;\n"
                    "constexpr int rank = %d, near_rank = %d, width = %d, unroll = %d;\n"
                    "constexpr int spacing = %d;\n",
                    program->wide_index ? "i64" : "i32", program->rank, program->near_rank,
                    program->width, program->unroll, program->spacing);
    if (reduces(program)) {
        const cpl_step *output = &program->steps[program->step_count - 1];
        cpl_text_printf(
            source,
            "constexpr int threads = %d, resident_blocks = %d;\nusing Reducer = reducer::%s<%s>;\n",
            CPL_REDUCE_THREADS, cpl_program_runs_in_one_wave(program) ? CPL_RESIDENT_BLOCKS : 0,
            reducers[program->reduction], type_of(&program->steps[output->operands[0]]));
    }
    cpl_text_printf(source, "}\n#include \"cupola/%s.cuh\"\n", skeletons[program->skeleton].file);
}
