// Tells the host of a bad matrix in a stack, for calls that a graph has captured and cannot wait.
#include "cupola/bad_index.cuh"

namespace cupola::algo {

struct Report {
    const i32 *flags;
    u64 address;
    i64 count, fault;
};

extern "C" __global__ void cupola_report(const Report report) {
    const i64 matrix = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (matrix < report.count && report.flags[matrix])
        report_fault(report.address, {matrix, report.fault});
}

} // namespace cupola::algo
