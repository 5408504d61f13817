// Piecewise linear interpolation in double precision. Settings: In, the type of x; Out, double or
// c128; threads; items, for each thread.
#include "algo/counting/intervals.cuh"

namespace cupola::algo {

struct Interpolation {
    Out *out;
    const Stored<In> *x;
    const double *xp;
    const Out *fp, *left, *right; // the last two may be null
    i64 count, intervals;
};

// An infinite end makes a NaN from one side, but perhaps not from the other.
CUPOLA_INLINE double along(double slope, double x, double x0, double x1, double f0, double f1) {
    double f = slope * (x - x0) + f0;
    if (f != f)
        f = slope * (x - x1) + f1;
    return f != f && f0 == f1 ? f0 : f;
}

CUPOLA_INLINE double between(double x, double x0, double x1, double f0, double f1) {
    return along((f1 - f0) / (x1 - x0), x, x0, x1, f0, f1);
}

CUPOLA_INLINE c128 between(double x, double x0, double x1, c128 f0, c128 f1) {
    const double inverse = 1 / (x1 - x0);
    return {along((f1.re - f0.re) * inverse, x, x0, x1, f0.re, f1.re),
            along((f1.im - f0.im) * inverse, x, x0, x1, f0.im, f1.im)};
}

CUPOLA_INLINE Out value_at(const Interpolation &given, const Intervals<double> &points, double x) {
    const Out *const last = given.fp + points.count;
    if (x > points.highest)
        return *(given.right ? given.right : last);
    if (x < points.lowest)
        return *(given.left ? given.left : given.fp);
    if (x == points.highest || points.count == 0)
        return *last;
    if (x != x)
        return convert<Out>(x);
    const int at = points.find(x);
    const double x0 = given.xp[at];
    return x == x0 ? given.fp[at]
                   : between(x, x0, given.xp[at + 1], given.fp[at], given.fp[at + 1]);
}

extern "C" __global__ void __launch_bounds__(threads)
    cupola_interpolate(const Interpolation given) {
    const i64 first = i64(blockIdx.x) * (threads * items) + threadIdx.x;
    Stored<In> x[items];
#pragma unroll
    for (int k = 0; k < items; k++)
        x[k] = given.x[::min(first + k * threads, given.count - 1)];
    Intervals<double> points;
    points.set(given.xp, given.intervals);
#pragma unroll
    for (int k = 0; k < items; k++)
        if (first + k * threads < given.count)
            given.out[first + k * threads] = value_at(given, points, convert<double>(x[k]));
}

} // namespace cupola::algo
