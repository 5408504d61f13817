// The work of restarted GMRES. Settings: group, and those of solver_vectors.cuh. The preconditioner
// M is on the right, so the residual that is minimised is that of the system itself.
//
// An iteration makes q = A M u orthogonal to the basis, where u is the newest basis vector.
// Modified Gram-Schmidt would need a sum over the grid for each basis vector in turn. Its
// coefficients are also (I + L)^-1 times the plain inner products with q, where L is the lower
// triangle of the basis vectors' inner products with each other. So one pass over the basis takes
// the inner products with both q and u, and a second pass subtracts.
//
// Basis vectors are stored with norms of at most 1, and only the scalars are normalised. The place
// in the cycle is kept on the device, so every iteration is the same launches.
#include "algo/sparse/solver_vectors.cuh"

namespace cupola::algo {

// What belongs to one basis vector, and to the column of the Hessenberg matrix that it gives.
struct alignas(16) Column {
    V factor;            // of the stored vector, in the next combination
    Scalar coefficient;  // of the newest column, or of the iterate
    Scalar cosine, goal; // its rotation, and the rotated right-hand side
    double sine, norm;
};
static_assert(sizeof(Column) <= 80, "as COLUMN_WORDS");

struct Cycle {
    i64 size;        // the columns so far; basis vector `size` is the newest
    double residual; // the signed last element of the rotated right-hand side
};

// The inner products of a basis vector with q and with u.
struct Products {
    Scalar with_image, with_newest;
};

template <int Count> struct ProductSums {
    Products of[Count];

    CUPOLA_INLINE static ProductSums combine(ProductSums a, const ProductSums &b) {
#pragma unroll
        for (int k = 0; k < Count; k++) {
            a.of[k].with_image += b.of[k].with_image;
            a.of[k].with_newest += b.of[k].with_newest;
        }
        return a;
    }
};

// As in src/algo/sparse/gmres.c.
struct Gmres {
    Cycle *cycle;
    V *basis;
    Column *columns;
    Products *products, *partials;
    // (I + L)^-1 by rows, and the rotated Hessenberg matrix by columns.
    Scalar *inverse, *triangle;
    i64 restart, pitch;
};

// `best` keeps the x that the cycle starts from.
CUPOLA_SPARSE_KERNEL cupola_gmres_begin(Vectors v, Gmres w, Course course) {
    const double norm = sqrt(v.state->squares), inverse = 1 / norm;
    for (i64 at = thread_number(); at < v.count; at += thread_count()) {
        v.p[at] = v.scale(at, w.basis[at] = convert<V>(inverse * widen(v.r[at])));
        v.best[at] = v.x[at];
    }
    if (thread_number() == 0) {
        *w.cycle = {0, norm};
        w.columns[0].norm = 1;
        v.state->course = course;
    }
}

// A warp adds up the blocks' products for each vector. The rest are zeros, for a sum over
// processes.
CUPOLA_INLINE void gather_products(const Gmres &w, u32 vectors, u32 groups, u32 parts) {
    const u32 lane = threadIdx.x % 32;
    for (u32 i = threadIdx.x / 32; i < vectors; i += threads / 32) {
        ProductSums<1> sum = {};
#pragma unroll 4
        for (u32 part = lane; part < parts; part += 32)
            sum = sum.combine(sum, {w.partials[(part * groups + i % groups) * group + i / groups]});
        sum = over_warp(sum, ProductSums<1>::combine);
        if (lane == 0)
            w.products[i] = sum.of[0];
    }
    for (i64 i = vectors + threadIdx.x; i <= w.restart; i += threads)
        w.products[i] = {};
}

// Fewer than would fit, which leaves registers to have all of a chunk's loads in flight.
constexpr int resident_blocks = is_complex<V> ? 2 : 4;

// Takes the products of each basis vector, and after them of q itself. A block has a group of up to
// `group` vectors and a part of their length. Neighbouring blocks have the same part, so that all
// but one find q and u in the cache. There are at least as many blocks as groups.
extern "C" __global__
__launch_bounds__(threads, resident_blocks) void cupola_gmres_project(Vectors v, Gmres w) {
    if (v.state->course.outcome != running)
        return;
    constexpr int chunk = threads * items;
    const u32 vectors = u32(w.cycle->size) + 2, groups = (vectors + group - 1) / group;
    const u32 parts = u32(::min(i64(gridDim.x / groups), v.count / chunk + 1));
    if (blockIdx.x >= parts * groups)
        return;
    const V *newest = w.basis + (vectors - 2) * w.pitch, *members[group];
#pragma unroll
    for (int g = 0; g < group; g++) {
        const u32 i = blockIdx.x % groups + g * groups;
        members[g] = i < vectors - 1 ? w.basis + i * w.pitch : v.q;
    }
    ProductSums<group> sums = {};
    for (i64 first = i64(blockIdx.x / groups) * chunk + threadIdx.x; first < v.count;
         first += i64(parts) * chunk) {
        V image[items], u[items], member[items][group];
#pragma unroll
        for (int k = 0; k < items; k++) {
            const i64 at = ::min(first + k * threads, v.count - 1);
            image[k] = load_cached(&v.q[at]), u[k] = load_cached(&newest[at]);
#pragma unroll
            for (int g = 0; g < group; g++)
                member[k][g] = load_cached(&members[g][at]);
        }
#pragma unroll
        for (int k = 0; k < items; k++) {
            const bool is_inside = first + k * threads < v.count;
#pragma unroll
            for (int g = 0; g < group; g++) {
                add_inner(sums.of[g].with_image, member[k][g], is_inside ? image[k] : V{});
                add_inner(sums.of[g].with_newest, member[k][g], is_inside ? u[k] : V{});
            }
        }
    }
    sums = combine_row(sums, sums);
    if (threadIdx.x == 0)
        ((ProductSums<group> *)w.partials)[blockIdx.x] = sums;
    if (Meeting{v.state->arrivals}.arrive_last(0, parts * groups))
        gather_products(w, vectors, groups, parts);
}

CUPOLA_INLINE double norm_of_image(const Gmres &w, i64 size) {
    return sqrt(op::real(w.products[size + 1].with_image));
}

CUPOLA_INLINE double inverse_or_zero(double norm) {
    return norm > 0 ? 1 / norm : 0;
}

// One block extends (I + L)^-1 by a row, and finds the coefficients.
CUPOLA_SPARSE_KERNEL cupola_gmres_find_coefficients(Vectors v, Gmres w) {
    if (v.state->course.outcome != running)
        return;
    const i64 size = w.cycle->size;
    const double norm = w.columns[size].norm, shrink = inverse_or_zero(norm_of_image(w, size));
    for (i64 i = threadIdx.x; i <= size; i += threads) {
        const double scale = 1 / (w.columns[i].norm * norm);
        w.products[i] = {scale * w.products[i].with_image,
                         scale * conjugate(w.products[i].with_newest)};
    }
    __syncthreads();
    for (i64 k = threadIdx.x; k <= size; k += threads) {
        Scalar sum = convert<Scalar>(double(k == size));
#pragma unroll 8
        for (i64 i = k; i < size; i++)
            sum = multiply_add(-w.products[i].with_newest, w.inverse[i * w.restart + k], sum);
        w.inverse[size * w.restart + k] = sum;
    }
    __syncthreads();
    for (i64 i = threadIdx.x; i <= size; i += threads) {
        Scalar sum = {};
#pragma unroll 8
        for (i64 k = 0; k <= i; k++)
            sum = multiply_add(w.inverse[i * w.restart + k], w.products[k].with_image, sum);
        w.columns[i].coefficient = sum;
        w.columns[i].factor = convert<V>(-(norm * shrink / w.columns[i].norm) * sum);
    }
}

// Gives `store` each element of `start` plus the first `vectors` of the basis times their factors.
// It goes backward, to begin with what the projection left in the cache.
template <class Start, class Store>
CUPOLA_INLINE void combine_basis(const Gmres &w, i64 vectors, i64 count, Start start, Store store) {
    for_chunks<threads * items>(count, true, [&](i64 first) {
        first += threadIdx.x;
        V sums[items];
        i64 places[items];
#pragma unroll
        for (int k = 0; k < items; k++) {
            places[k] = ::min(first + k * threads, count - 1);
            sums[k] = first + k * threads < count ? start(places[k]) : V{};
        }
#pragma unroll 4
        for (i64 i = 0; i < vectors; i++) {
            const V factor = load_cached(&w.columns[i].factor);
#pragma unroll
            for (int k = 0; k < items; k++)
                sums[k] =
                    multiply_add(factor, load_cached(&w.basis[i * w.pitch + places[k]]), sums[k]);
        }
#pragma unroll
        for (int k = 0; k < items; k++)
            if (first + k * threads < count)
                store(first + k * threads, sums[k]);
    });
}

// Makes the next basis vector, and p from it for the operators. q may be p, as with the identity.
CUPOLA_SPARSE_KERNEL cupola_gmres_subtract(Vectors v, Gmres w) {
    if (v.state->course.outcome != running)
        return;
    const i64 size = w.cycle->size;
    const Real shrink = Real(inverse_or_zero(norm_of_image(w, size)));
    V *next = w.basis + (size + 1) * w.pitch;
    Sums<1> squares = {};
    combine_basis(
        w, size + 1, v.count, [&](i64 at) { return shrink * v.q[at]; },
        [&](i64 at, V sum) {
            v.p[at] = v.scale(at, next[at] = sum);
            squares.parts[0] += real_inner(sum, sum);
        });
    if (squares.add_up(v.state))
        v.state->squares = squares.parts[0];
}

// Applies the earlier rotations to the newest column, and gives its diagonal element. The lanes of
// a warp load 32 rotations at a time, so that the chain of them waits for no memory.
CUPOLA_INLINE Scalar rotate_column(const Gmres &w, i64 size) {
    const int lane = threadIdx.x;
    Scalar upper = w.columns[0].coefficient;
    for (i64 first = 0; first < size; first += 32) {
        const Column *own = &w.columns[::min(first + lane, size - 1)];
        const Scalar own_cosine = own->cosine, own_lower = own[1].coefficient;
        const double own_sine = own->sine;
        for (int k = 0; k < 32 && first + k < size; k++) {
            const Scalar cosine = shuffle(own_cosine, k), lower = shuffle(own_lower, k);
            const double sine = shuffle(own_sine, k);
            if (lane == k)
                w.triangle[size * w.restart + first + k] = conjugate(cosine) * upper + sine * lower;
            upper = cosine * lower - sine * upper;
        }
    }
    return upper;
}

// One warp adds the newest column to the triangle, which tells the residual.
CUPOLA_SPARSE_KERNEL cupola_gmres_rotate(Vectors v, Gmres w) {
    Course course = v.state->course;
    if (course.outcome != running)
        return;
    Cycle cycle = *w.cycle;
    const Scalar upper = rotate_column(w, cycle.size);
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    Column &column = w.columns[cycle.size];
    const double length = norm_of_image(w, cycle.size) / column.norm, rest = sqrt(v.state->squares);
    const double lower = rest * length, diagonal = hypot(op::abs(upper), lower);
    if (!isfinite(diagonal)) {
        v.state->course.outcome = not_finite;
        return;
    }
    // A singular matrix can give a column that adds nothing to the others.
    const bool is_new = diagonal > precision * length;
    if (is_new) {
        column.cosine = (1 / diagonal) * upper;
        column.sine = lower / diagonal;
        column.goal = cycle.residual * conjugate(column.cosine);
        w.triangle[cycle.size * (w.restart + 1)] = convert<Scalar>(diagonal);
        *w.cycle = cycle = {cycle.size + 1, -column.sine * cycle.residual};
        w.columns[cycle.size].norm = rest;
    }
    const double squares = cycle.residual * cycle.residual;
    v.state->history[course.iteration++ % history_length] = squares;
    if (squares <= course.threshold)
        course.outcome = reached;
    else if (!is_new || rest <= precision || cycle.size == w.restart)
        course.outcome = cycle_ended;
    v.state->course = course;
}

// One block solves the triangle, for the factors of the iterate.
CUPOLA_SPARSE_KERNEL cupola_gmres_substitute(Vectors, Gmres w) {
    const i64 size = w.cycle->size;
    for (i64 i = threadIdx.x; i < size; i += threads)
        w.columns[i].coefficient = w.columns[i].goal;
    for (i64 k = size - 1; k >= 0; k--) {
        __syncthreads();
        const Scalar *column = w.triangle + k * w.restart;
        const Scalar known = (1 / op::real(column[k])) * w.columns[k].coefficient;
        if (threadIdx.x == 0)
            w.columns[k].factor = convert<V>((1 / w.columns[k].norm) * known);
        for (i64 i = threadIdx.x; i < k; i += threads)
            w.columns[i].coefficient = multiply_add(-known, column[i], w.columns[i].coefficient);
    }
}

// Sets x to the iterate. If the preconditioner is still to be applied, r gets the correction
// instead.
CUPOLA_SPARSE_KERNEL cupola_gmres_form_iterate(Vectors v, Gmres w, i64 only_correction) {
    combine_basis(
        w, w.cycle->size, v.count, [](i64) { return V{}; },
        [&](i64 at, V sum) {
            if (only_correction)
                v.r[at] = sum;
            else
                v.x[at] = v.best[at] + v.scale(at, sum);
        });
}

} // namespace cupola::algo
