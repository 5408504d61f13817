#include "codegen/job.h"

#include <string.h>

/* What the space, the scalars and a reduction leave of the arguments. */
enum { TENSOR_WORDS = 360 };

void cpl_job_start(cpl_job *job, int ndim, const int64_t *shape) {
    memset(&job->program, 0, offsetof(cpl_program, steps));
    job->ndim = ndim;
    job->shape = shape;
    job->reduces = false;
    job->reduced_axes = 0;
    job->tensor_count = job->scalar_count = 0;
}

static int add_step(cpl_job *job, cpl_step step) {
    if (job->program.step_count == CPL_MAX_STEPS)
        return CPL_NO_ROOM;
    job->program.steps[job->program.step_count] = step;
    return job->program.step_count++;
}

static int add_tensor(cpl_job *job, cpl_step step, cupola_buffer *buffer, int64_t offset,
                      const int64_t *strides) {
    if (job->tensor_count == CPL_MAX_TENSORS ||
        (job->tensor_count + 1) * (job->ndim + 2) > TENSOR_WORDS)
        return CPL_NO_ROOM;
    int number = add_step(job, step);
    if (number == CPL_NO_ROOM)
        return number;
    cpl_tensor *tensor = &job->tensors[job->tensor_count++];
    tensor->buffer = buffer;
    tensor->offset = offset;
    tensor->base = 0;
    tensor->step = number;
    for (int d = 0; d < job->ndim; d++)
        tensor->strides[d] = strides[d];
    return number;
}

int cpl_job_input(cpl_job *job, cupola_buffer *buffer, int64_t offset, cupola_dtype dtype,
                  const int64_t *strides) {
    for (int t = 0; t < job->tensor_count; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        const cpl_step *step = cpl_tensor_step(job, tensor);
        if (tensor->buffer == buffer && tensor->offset == offset && step->dtype == dtype &&
            step->code == CPL_STEP_INPUT &&
            cpl_strides_equal(job->ndim, job->shape, tensor->strides, strides))
            return tensor->step;
    }
    return add_tensor(job, (cpl_step){CPL_STEP_INPUT, (uint8_t)dtype}, buffer, offset, strides);
}

int cpl_job_position(cpl_job *job, int64_t offset, const int64_t *strides) {
    return add_tensor(job, (cpl_step){CPL_STEP_INPUT, CUPOLA_INT64, CPL_ACCESS_POSITION}, NULL,
                      offset, strides);
}

/* Equal numbers stay apart, or their values would choose the kernel. */
int cpl_job_scalar(cpl_job *job, cupola_dtype dtype, cpl_number number) {
    if (job->scalar_count == CPL_MAX_SCALARS)
        return CPL_NO_ROOM;
    job->scalars[job->scalar_count++] = number;
    return add_step(job, (cpl_step){CPL_STEP_SCALAR, (uint8_t)dtype});
}

int cpl_job_operation(cpl_job *job, cupola_op op, cupola_dtype dtype, const int *operands) {
    cpl_step step = {(uint8_t)op, (uint8_t)dtype};
    int latest = 0;
    for (int i = 0, count = cpl_op_find(op)->operands; i < count; i++) {
        if (operands[i] == CPL_NO_ROOM)
            return CPL_NO_ROOM;
        step.operands[i] = (uint8_t)operands[i];
        latest = operands[i] > latest ? operands[i] : latest;
    }
    if (op == CUPOLA_OP_COPY && job->program.steps[operands[0]].dtype == dtype)
        return operands[0];
    for (int s = latest + 1; s < job->program.step_count; s++)
        if (memcmp(&job->program.steps[s], &step, sizeof step) == 0)
            return s;
    return add_step(job, step);
}

int cpl_job_convert(cpl_job *job, int step, cupola_dtype dtype) {
    if (step == CPL_NO_ROOM || job->program.steps[step].dtype == dtype)
        return step;
    return cpl_job_operation(job, CUPOLA_OP_COPY, dtype, (int[CPL_MAX_OPERANDS]){step});
}

int cpl_job_output(cpl_job *job, int step, cupola_buffer *buffer, int64_t offset,
                   cupola_dtype dtype, const int64_t *strides) {
    if (step == CPL_NO_ROOM)
        return step;
    return add_tensor(job, (cpl_step){CPL_STEP_OUTPUT, (uint8_t)dtype, 0, {(uint8_t)step}}, buffer,
                      offset, strides);
}
