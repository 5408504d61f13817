// What the kernels that select share: their parameters, the ranks that a quantile needs, and the
// result that the elements of those ranks give. Settings: T, and R of the result.
#pragma once

#include "algo/order.cuh"
#include "cupola/bad_index.cuh"

namespace cupola::algo {

using K = Key<T>;

// As cupola_quantile_method, after the two of src/algo/quantile/select.h.
enum class Method : i64 {
    given_ranks = -2,
    median,
    linear,
    lower,
    higher,
    midpoint,
    nearest,
    inverted_cdf,
    averaged_inverted_cdf,
    closest_observation,
    interpolated_inverted_cdf,
    hazen,
    weibull,
    median_unbiased,
    normal_unbiased,
};

// A result lies `weight` of the way from the element of rank `lower` to that of rank `upper`.
struct Spot {
    i64 lower, upper;
    double weight;
};

// The rank of the quantile q among n elements, which may be a fraction or lie beyond an end. The
// continuous methods are those of Hyndman and Fan (1996), rounded as NumPy rounds them.
CUPOLA_INLINE double rank_of(Method method, double q, double n) {
    const double even = (n - 1) * q, stepped = n * q - 1;
    const auto plotted = [=](double alpha, double beta) {
        return n * q + (alpha + q * (1 - alpha - beta)) - 1;
    };
    switch (method) {
    case Method::lower:
        return ::floor(even);
    case Method::higher:
        return ::ceil(even);
    case Method::midpoint:
        return (::floor(even) + ::ceil(even)) / 2;
    case Method::nearest:
        return ::rint(even);
    case Method::inverted_cdf:
        return ::ceil(stepped);
    case Method::averaged_inverted_cdf:
        return stepped;
    case Method::closest_observation:
        return ::rint(n * q) - 1;
    case Method::interpolated_inverted_cdf:
        return plotted(0, 1);
    case Method::hazen:
        return plotted(0.5, 0.5);
    case Method::weibull:
        return plotted(0, 0);
    case Method::median_unbiased:
        return plotted(1 / 3.0, 1 / 3.0);
    case Method::normal_unbiased:
        return plotted(3 / 8.0, 3 / 8.0);
    default:
        return even;
    }
}

// Rounds each step to Result, and starts from the nearer end, as NumPy does. Integers are
// subtracted without overflow.
template <class Result, class Element>
CUPOLA_INLINE Result interpolate(Element a, Element b, double weight) {
    Result gap;
    if constexpr (is_float<Element>)
        gap = convert<Result>(Element(b - a));
    else
        gap = convert<Result>(u64(b) - u64(a));
    const bool from_above = weight >= 0.5;
    const Result share = Result(gap * Result(from_above ? weight - 1 : weight));
    return Result(convert<Result>(from_above ? b : a) + share);
}

template <class Result, class Element> CUPOLA_INLINE Result mean_of(Element a, Element b) {
    using Sum = Accumulator<Result>;
    return Result((convert<Sum>(a) + convert<Sum>(b)) / 2);
}

// As the task's arrays and `parameters` in src/algo/quantile/select.c.
struct Selection {
    R *out; // (quantile, row)
    // The workspace of radix.cuh.
    char *shared_rows;
    Stored<T> *candidates;
    u32 *candidate_counts;

    const Stored<T> *in;
    const double *all_q; // null if `q` is the only one
    i64 rows, length, count;
    Divider inner; // rows that lie `inner_stride` apart; strides count elements
    i64 outer_stride, inner_stride, stride;
    Method method;
    i64 interpolates, skips_nans;
    double q;
    u64 report;
    i64 ranks[8]; // of Method::given_ranks
    i64 parts, pass, capacity;

    CUPOLA_INLINE const Stored<T> *start_of(i64 row) const {
        const i64 outer = rows >> 31 ? inner.divide(row) : inner.divide(i32(row));
        return in + outer * outer_stride + (row - outer * inner.divisor) * inner_stride;
    }

    // Whether NaNs are apart from the elements that have ranks.
    CUPOLA_INLINE bool counts_numbers() const {
        return is_float<T> && method != Method::given_ranks;
    }

    // Whether a row with so many elements that have ranks gives NaN.
    CUPOLA_INLINE bool is_void(i64 numbers) const {
        return is_float<T> && (skips_nans ? numbers == 0 : numbers < length);
    }

    CUPOLA_INLINE double checked_q(i64 quantile) const {
        const double given = all_q ? all_q[quantile] : q;
        if (given >= 0 && given <= 1)
            return given;
        report_fault(report, {quantile, bad_quantile});
        return 0;
    }

    // The ranks are in range, or 0 if there are no numbers.
    CUPOLA_INLINE Spot spot_of(i64 quantile, i64 numbers) const {
        const i64 last = ::max(numbers - 1, i64(0));
        if (method == Method::median)
            return {last >> 1, (last + 1) >> 1};
        if (method == Method::given_ranks) {
            i64 rank = 0; // an index into the parameters would copy them to local memory
#pragma unroll
            for (int k = 0; k < 8; k++)
                rank = k == quantile ? ranks[k] : rank;
            return {rank, rank};
        }
        const double rank = rank_of(method, checked_q(quantile), numbers), whole = ::floor(rank);
        const auto clipped = [=](i64 at) { return ::min(::max(at, i64(0)), last); };
        const bool steps = method == Method::averaged_inverted_cdf;
        return {clipped(whole), clipped(i64(whole) + interpolates),
                !steps          ? rank - whole
                : rank == whole ? 0.5
                                : 1};
    }

    // Takes the keys of the spot's ranks.
    template <class Result = R>
    CUPOLA_INLINE Result result_of(Spot spot, i64 numbers, K lower, K upper) const {
        const T a = element_of<T>(lower), b = element_of<T>(upper);
        if constexpr (is_float<Result>) {
            if (is_void(numbers))
                return Result(__int_as_float(0x7fc00000));
            if (interpolates)
                return interpolate<Result>(a, b, spot.weight);
            if (spot.upper > spot.lower)
                return mean_of<Result>(a, b);
        }
        return convert<Result>(a);
    }
};

} // namespace cupola::algo
