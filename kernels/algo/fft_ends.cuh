// Keeps the Hermitian part of the frequencies 0 and n / 2 of a half spectrum: each element becomes
// the mean of itself and the conjugate of its mirror image. Settings: T.
#include "cupola/types.cuh"

namespace cupola::algo {

// The array has the shape (outer, planes, rows, frequencies, inner). An odd n has one end.
struct Spectrum {
    T *start;
    i64 outer, inner, planes, rows, frequencies, ends;
};

extern "C" __global__ void cupola_fft_ends(const Spectrum spectrum) {
    const auto [start, outer, inner, planes, rows, frequencies, ends] = spectrum;
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x, line = at / inner / ends;
    const i64 row = line % rows, plane = line / rows % planes, transform = line / rows / planes;
    const i64 mirror =
        (transform * planes + (plane ? planes - plane : 0)) * rows + (row ? rows - row : 0);
    if (transform >= outer || mirror < line)
        return;
    T *end = start + at / inner % ends * (frequencies - 1) * inner + at % inner;
    T &own = end[line * frequencies * inner], &other = end[mirror * frequencies * inner];
    const T mean = {own.re / 2 + other.re / 2, mirror == line ? 0 : own.im / 2 - other.im / 2};
    other = {mean.re, -mean.im};
    own = mean;
}

} // namespace cupola::algo
