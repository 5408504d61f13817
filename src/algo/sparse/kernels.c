/* The shapes of launch that the sparse kernels share. */
#include "algo/sparse/matrix.h"

#include <cupola/kernel.h>

#include <string.h>

const cupola_array *cpl_step_findings(cpl_steps *steps, int64_t count) {
    const cupola_array *findings = cpl_step_empty(steps, CUPOLA_INT64, 1, &count);
    return cpl_step_clear(steps, findings) ? findings : NULL;
}

bool cpl_step_launch_each(cpl_steps *steps, const cpl_variant *variant, const char *name,
                          int64_t count, const void *parameters, size_t bytes) {
    if (count == 0)
        return steps->status == CUPOLA_OK;
    return cpl_step_launch(steps, cpl_step_kernel(steps, variant, name),
                           cpl_ceil_divide(count, CPL_SPARSE_THREADS), CPL_SPARSE_THREADS,
                           parameters, bytes);
}

bool cpl_step_launch_resident(cpl_steps *steps, const cpl_variant *variant, const char *name,
                              int64_t count, const void *parameters, size_t bytes) {
    cupola_kernel *kernel = cpl_step_kernel(steps, variant, name);
    int64_t blocks = cpl_min(cpl_ceil_divide(count, CPL_SPARSE_THREADS), CPL_SPARSE_MAX_BLOCKS);
    int64_t multiprocessors = steps->operation.context->multiprocessors;
    int each = 1;
    if (blocks > multiprocessors &&
        CPL_STEP_OK(steps, cupola_kernel_occupancy(kernel, CPL_SPARSE_THREADS, 0, &each)))
        blocks = cpl_min(blocks, each * multiprocessors);
    return cpl_step_launch(steps, kernel, cpl_max(blocks, 1), CPL_SPARSE_THREADS, parameters,
                           bytes);
}

void cpl_step_multiply_rows(cpl_steps *steps, const cpl_product *product, cpl_variant variant,
                            const char *name, int64_t thread_rows, void *parameters, size_t bytes) {
    cpl_setting *unused = variant.settings;
    while (unused->name)
        unused++;
    unused[0] = (cpl_setting){"V", product->x->dtype};
    unused[1] = (cpl_setting){"solving", product->solver != NULL};
    unused[2] = (cpl_setting){"thread_rows", thread_rows};
    const int64_t *shape = product->matrix->shape;
    const cpl_row_operands operands = {
        cpl_step_address(steps, product->x), cpl_step_address(steps, product->y),
        cpl_step_address(steps, product->solver), (int32_t)shape[0], (int32_t)shape[1]};
    memcpy(parameters, &operands, sizeof operands);
    (product->solver ? cpl_step_launch_resident : cpl_step_launch_each)(
        steps, &variant, name, cpl_ceil_divide(shape[0], thread_rows), parameters, bytes);
}
