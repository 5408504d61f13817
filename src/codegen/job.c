#include "codegen/job.h"

#include <string.h>

enum {
    /* The words of the kernel's parameter that the space and a reduction's own leave free. */
    OPERAND_WORDS = 436,
    /* Those that tensors may take, so that the usual scalars always fit. */
    TENSOR_WORDS = OPERAND_WORDS - 2 * CPL_USUAL_SCALARS,
    LOAD_COST = 2,
    MOST_TOTAL_BYTES = 128,
};

void cpl_job_start(cpl_job *job, int ndim, const int64_t *shape) {
    memset(&job->program, 0, offsetof(cpl_program, values));
    job->counts = (cpl_job_counts){0};
    job->ndim = ndim;
    for (int d = 0; d < ndim; d++)
        job->shape[d] = shape[d];
    job->reduced_axes = 0;
    job->is_long = job->reduces_rows = job->is_exact = false;
}

cpl_reach cpl_reach_of(int ndim, const int64_t *shape, const cpl_view *view) {
    int64_t low, high;
    cpl_layout_extent((cpl_layout){ndim, shape, view->strides, cpl_itemsize(view->dtype)}, &low,
                      &high);
    return (cpl_reach){view->offset + low, view->offset + high};
}

bool cpl_job_may_read(const cpl_job *job, const cpl_view *view, const cpl_reach *reach,
                      const cpl_view *written) {
    if (!reach->bits)
        return cpl_views_may_overlap(job->ndim, job->shape, written, view, 0);
    cpl_reach other = cpl_reach_of(job->ndim, job->shape, written);
    return reach->low < other.high && other.low < reach->high;
}

static int most_values(const cpl_job *job) {
    return job->is_long ? CPL_MAX_VALUES : CPL_USUAL_VALUES;
}

bool cpl_job_has_room(const cpl_job *job, int count) {
    int tensors = job->counts.tensors + count, words = tensors * (job->ndim + 2);
    return tensors <= CPL_MAX_TENSORS && words <= TENSOR_WORDS &&
           words + job->counts.scalar_words <= OPERAND_WORDS &&
           job->program.value_count + count <= most_values(job);
}

static cpl_value make_value(int code, cupola_dtype dtype, int detail, int a, int b, int c) {
    return (cpl_value){
        (uint8_t)code, (uint8_t)dtype, (uint16_t)detail, {(uint16_t)a, (uint16_t)b, (uint16_t)c}};
}

/* Gives the value the pass of its operands, and returns the axes along which they vary. */
static uint32_t inherit(const cpl_job *job, cpl_value *value) {
    uint32_t axes = 0;
    for (int i = 0; i < CPL_MAX_OPERANDS; i++) {
        int operand = value->operands[i];
        if (operand == CPL_NO_VALUE)
            continue;
        axes |= job->axes[operand];
        if (job->program.values[operand].pass > value->pass)
            value->pass = job->program.values[operand].pass;
    }
    return axes;
}

static int append(cpl_job *job, cpl_value value, uint32_t axes, int cost) {
    if (job->program.value_count >= most_values(job))
        return CPL_NO_ROOM;
    job->counts.cost += cost;
    job->axes[job->program.value_count] = axes;
    job->program.values[job->program.value_count] = value;
    return job->program.value_count++;
}

static int add_tensor(cpl_job *job, cpl_value value, const cpl_view *view, cpl_reach reach) {
    uint32_t axes = inherit(job, &value);
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        if (tensor->buffer == view->buffer && tensor->offset == view->offset &&
            memcmp(cpl_tensor_value(job, tensor), &value, sizeof value) == 0 &&
            cpl_strides_equal(job->ndim, job->shape, tensor->strides, view->strides) &&
            tensor->reach.low == reach.low && tensor->reach.high == reach.high)
            return tensor->value;
    }
    if (!cpl_job_has_room(job, 1))
        return CPL_NO_ROOM;
    cpl_tensor *tensor = &job->tensors[job->counts.tensors++];
    tensor->buffer = view->buffer;
    tensor->offset = view->offset;
    tensor->base = 0;
    tensor->reach = reach;
    for (int d = 0; d < job->ndim; d++) {
        tensor->strides[d] = job->shape[d] > 1 ? view->strides[d] : 0;
        axes |= (uint32_t)(tensor->strides[d] != 0) << d;
    }
    return tensor->value = append(job, value, axes, LOAD_COST);
}

int cpl_job_input(cpl_job *job, const cpl_view *view) {
    return add_tensor(
        job, make_value(CPL_VALUE_INPUT, view->dtype, 0, CPL_NO_VALUE, CPL_NO_VALUE, CPL_NO_VALUE),
        view, (cpl_reach){0});
}

int cpl_job_fetch(cpl_job *job, const cpl_view *view, int guard, int shift, cpl_reach reach) {
    if (guard == CPL_NO_ROOM || shift == CPL_NO_ROOM)
        return CPL_NO_ROOM;
    return add_tensor(job, make_value(CPL_VALUE_FETCH, view->dtype, 0, guard, shift, CPL_NO_VALUE),
                      view, reach);
}

int cpl_job_position(cpl_job *job, cupola_dtype dtype, int64_t offset, const int64_t *strides) {
    return add_tensor(job,
                      make_value(CPL_VALUE_INPUT, dtype, CPL_ACCESS_POSITION, CPL_NO_VALUE,
                                 CPL_NO_VALUE, CPL_NO_VALUE),
                      &(cpl_view){NULL, offset, strides}, (cpl_reach){0});
}

/* Equal numbers stay apart, or their values would choose the kernel. */
int cpl_job_scalar(cpl_job *job, cupola_dtype dtype, cpl_number number) {
    job->counts.scalar_words += dtype == CUPOLA_COMPLEX128 ? 2 : 1;
    if (job->counts.scalars >= (job->is_long ? CPL_MAX_SCALARS : CPL_USUAL_SCALARS) ||
        !cpl_job_has_room(job, 0))
        return CPL_NO_ROOM;
    job->scalars[job->counts.scalars++] = number;
    return append(job,
                  make_value(CPL_VALUE_SCALAR, dtype, 0, CPL_NO_VALUE, CPL_NO_VALUE, CPL_NO_VALUE),
                  0, 0);
}

int cpl_job_value(cpl_job *job, int code, cupola_dtype dtype, int detail, int a, int b, int c) {
    if (a == CPL_NO_ROOM || b == CPL_NO_ROOM || c == CPL_NO_ROOM)
        return CPL_NO_ROOM;
    if (code == CUPOLA_OP_COPY && job->program.values[a].dtype == dtype)
        return a;
    cpl_value value = make_value(code, dtype, detail, a, b, c);
    uint32_t axes = inherit(job, &value);
    value.pass += code == CPL_VALUE_REDUCE;
    int first = 0; /* an equal value comes after all the operands */
    for (int i = 0; i < CPL_MAX_OPERANDS; i++)
        if (value.operands[i] != CPL_NO_VALUE && value.operands[i] >= first)
            first = value.operands[i] + 1;
    for (int v = first; v < job->program.value_count; v++)
        if (memcmp(&job->program.values[v], &value, sizeof value) == 0)
            return v;
    if (code == CPL_VALUE_REDUCE) {
        int bytes = (int)cpl_max(cpl_itemsize(job->program.values[a].dtype), 8);
        job->counts.total_bytes += b == CPL_NO_VALUE ? bytes : 2 * bytes;
        if (job->counts.total_bytes > MOST_TOTAL_BYTES)
            return CPL_NO_ROOM;
        axes &= ~job->reduced_axes;
    }
    return append(job, value, axes, code < CPL_VALUE_INPUT ? cpl_op_cost((cupola_op)code) : 1);
}

int cpl_job_convert(cpl_job *job, int value, cupola_dtype dtype) {
    return cpl_job_value(job, CUPOLA_OP_COPY, dtype, 0, value, CPL_NO_VALUE, CPL_NO_VALUE);
}

int cpl_job_output(cpl_job *job, int code, int value, const cpl_view *view) {
    return add_tensor(job, make_value(code, view->dtype, 0, value, CPL_NO_VALUE, CPL_NO_VALUE),
                      view, (cpl_reach){0});
}

void cpl_job_finish(cpl_job *job) {
    cpl_program *program = &job->program;
    if (!job->reduced_axes)
        return;
    program->passes = 1;
    for (int v = 0; v < program->value_count; v++) {
        cpl_value *value = &program->values[v];
        value->per_result = !(job->axes[v] & job->reduced_axes);
        if (value->code == CPL_VALUE_REDUCE || value->code == CPL_VALUE_OUTPUT)
            program->passes =
                (uint8_t)cpl_max(program->passes, value->pass + (value->code == CPL_VALUE_OUTPUT));
    }
    /* An input that is loaded late takes no registers in the passes before. */
    uint8_t needed[CPL_MAX_VALUES];
    memset(needed, program->passes - 1, program->value_count);
    for (int v = program->value_count - 1; v >= 0; v--) {
        cpl_value *value = &program->values[v];
        if (value->code == CPL_VALUE_REDUCE)
            needed[v] = value->pass - 1;
        if (value->code == CPL_VALUE_CHECKED_INDEX || value->code == CPL_OP_CHECKED_POW ||
            value->code == CPL_VALUE_FETCH)
            value->pass = (uint8_t)cpl_max(value->pass, needed[v]);
        if (value->code == CPL_VALUE_INPUT)
            value->pass = needed[v];
        for (int i = 0; i < CPL_MAX_OPERANDS; i++)
            if (value->operands[i] != CPL_NO_VALUE && needed[value->operands[i]] > needed[v])
                needed[value->operands[i]] = needed[v];
    }
}
