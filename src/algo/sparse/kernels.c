/* The shapes of launch that the sparse kernels share. */
#include "algo/sparse/matrix.h"

#include <cupola/kernel.h>

#include <string.h>

const cupola_array *cpl_pipeline_findings(cpl_pipeline *pipeline, int64_t count) {
    const cupola_array *findings = cpl_pipeline_empty(pipeline, CUPOLA_INT64, 1, &count);
    return cpl_pipeline_clear(pipeline, findings) ? findings : NULL;
}

bool cpl_pipeline_launch_each(cpl_pipeline *pipeline, const cpl_variant *variant, const char *name,
                              int64_t count, const void *parameters, size_t bytes) {
    if (count == 0)
        return pipeline->status == CUPOLA_OK;
    return cpl_pipeline_launch(pipeline, cpl_pipeline_kernel(pipeline, variant, name),
                               cpl_ceil_divide(count, CPL_SPARSE_THREADS), CPL_SPARSE_THREADS,
                               parameters, bytes);
}

int64_t cpl_pipeline_resident_blocks(cpl_pipeline *pipeline, cupola_kernel *kernel, int64_t count) {
    int64_t blocks = cpl_min(cpl_ceil_divide(count, CPL_SPARSE_THREADS), CPL_SPARSE_MAX_BLOCKS);
    int64_t multiprocessors = pipeline->operation.context->multiprocessors;
    int each = 1;
    if (blocks > multiprocessors &&
        CPL_PIPELINE_OK(pipeline, cupola_kernel_occupancy(kernel, CPL_SPARSE_THREADS, 0, &each)))
        blocks = cpl_min(blocks, each * multiprocessors);
    return cpl_max(blocks, 1);
}

bool cpl_pipeline_launch_resident(cpl_pipeline *pipeline, const cpl_variant *variant,
                                  const char *name, int64_t count, const void *parameters,
                                  size_t bytes) {
    cupola_kernel *kernel = cpl_pipeline_kernel(pipeline, variant, name);
    return cpl_pipeline_launch(pipeline, kernel,
                               cpl_pipeline_resident_blocks(pipeline, kernel, count),
                               CPL_SPARSE_THREADS, parameters, bytes);
}

void cpl_pipeline_multiply_rows(cpl_pipeline *pipeline, const cpl_product *product,
                                cpl_variant variant, const char *name, int64_t thread_rows,
                                void *parameters, size_t bytes) {
    cpl_setting *unused = variant.settings;
    while (unused->name)
        unused++;
    unused[0] = (cpl_setting){"V", product->x->dtype};
    unused[1] = (cpl_setting){"duty", product->duty};
    unused[2] = (cpl_setting){"thread_rows", thread_rows};
    const int64_t *shape = product->matrix->shape;
    const cpl_row_operands operands = {cpl_pipeline_address(pipeline, product->x),
                                       cpl_pipeline_address(pipeline, product->y),
                                       cpl_pipeline_address(pipeline, product->state),
                                       cpl_pipeline_address(pipeline, product->partner),
                                       (int32_t)shape[0],
                                       (int32_t)shape[1]};
    memcpy(parameters, &operands, sizeof operands);
    bool adds_up = product->duty > CPL_FOLLOWS_COURSE;
    (adds_up ? cpl_pipeline_launch_resident : cpl_pipeline_launch_each)(
        pipeline, &variant, name, cpl_ceil_divide(shape[0], thread_rows), parameters, bytes);
}
