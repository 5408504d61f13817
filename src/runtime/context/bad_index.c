#include "runtime/context/bad_index.h"

#include <inttypes.h>

/* From CPL_MATRIX_SINGULAR down. The causes begin as NumPy's, which programs look for. */
static const char *const matrix_faults[][2] = {
    {"Singular matrix", "use lstsq or pinv for the least-squares solution"},
    {"Matrix is not positive definite", "add to its diagonal, or use solve or eigh"},
    {"Array must not contain infs or NaNs, but does", "replace them, or leave that matrix out"},
    {"The iteration did not converge", "scale the matrix, or use double precision"},
};

const char *cpl_matrix_fault_cause(cpl_matrix_fault fault) {
    return matrix_faults[CPL_MATRIX_SINGULAR - fault][0];
}

const char *cpl_matrix_fault_cure(cpl_matrix_fault fault) {
    return matrix_faults[CPL_MATRIX_SINGULAR - fault][1];
}

static void free_report(void *report, bool has_handles) {
    if (has_handles)
        cpl_driver.cuMemFreeHost(report);
}

cupola_status cpl_bad_index_address(cupola_context *context, uint64_t *address) {
    void *report = cpl_context_attachment(context, CPL_OWNER_BAD_INDEX);
    if (!report) {
        CPL_TRY(CPL_DRIVER(cuMemHostAlloc,
                           (&report, sizeof(cpl_bad_index), CU_MEMHOSTALLOC_DEVICEMAP)));
        *(cpl_bad_index *)report = (cpl_bad_index){0};
        report = cpl_context_attach(context, CPL_OWNER_BAD_INDEX, report, free_report);
    }
    CUdeviceptr mapped;
    CPL_TRY(CPL_DRIVER(cuMemHostGetDevicePointer, (&mapped, report, 0)));
    *address = mapped;
    return CUPOLA_OK;
}

cupola_status cpl_bad_index_status(cpl_bad_index report, const char *remark) {
    if (report.length_plus_one == 0)
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_INDEX,
                    "index %" PRId64 " is out of bounds for an axis with size %" PRId64 "%s",
                    report.index, report.length_plus_one - 1, remark);
}

cupola_status cpl_bad_index_take(cupola_context *context) {
    cpl_bad_index *report = cpl_context_attachment(context, CPL_OWNER_BAD_INDEX);
    if (!report || __atomic_load_n(&report->length_plus_one, __ATOMIC_RELAXED) == 0)
        return CUPOLA_OK;
    int64_t length_plus_one = __atomic_exchange_n(&report->length_plus_one, 0, __ATOMIC_ACQUIRE);
    if (length_plus_one == CPL_NEGATIVE_EXPONENT)
        return cpl_fail(CUPOLA_ERROR_VALUE,
                        "integers to negative integer powers are not allowed, but an earlier power "
                        "met the exponent %" PRId64 " in an array on the device, and gave 0; "
                        "convert the base to a floating dtype",
                        report->index);
    if (length_plus_one == CPL_BAD_QUANTILE)
        return cpl_fail(
            CUPOLA_ERROR_VALUE,
            "quantiles must be in the range [0, 1], and percentiles in [0, 100], but an "
            "earlier call met another at place %" PRId64 " of an array on the device, "
            "and took it as 0",
            report->index);
    if (length_plus_one < 0)
        return cpl_fail(CUPOLA_ERROR_LINALG,
                        "%s at place %" PRId64 " of its stack, in a graph that was replayed; %s",
                        cpl_matrix_fault_cause(length_plus_one), report->index,
                        cpl_matrix_fault_cure(length_plus_one));
    return cpl_bad_index_status((cpl_bad_index){report->index, length_plus_one},
                                ". An earlier take, put or assignment met it in an index array on "
                                "the device, and read zero or wrote nothing in its place");
}
