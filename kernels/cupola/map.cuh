// The elementwise kernel. One item a thread is faster than several, or than a loop.
#include "cupola/elementwise.cuh"

namespace cupola {

constexpr int warps = 8;

struct Arguments {
    Space space;
    Operands operands;
};

// The generator lists the positions in joins whose sign is USUAL. An item is usual if it is whole
// and they all have that sign. Its other pieces then drop out of the code, with their guards.
#define CUPOLA_IS_LISTED(position, negative) || true
// Fetched vectors also gain from knowing that the item is whole.
#define CUPOLA_IS_VECTOR(name, ...) || decltype(Operands::name)::moves_vectors
constexpr bool has_usual_items =
    false CUPOLA_USUAL(CUPOLA_IS_LISTED) CUPOLA_FETCHES(CUPOLA_IS_VECTOR);

CUPOLA_INLINE bool is_usual_item(const Operands &operands, const Place &place) {
    bool usual = place.has(width - 1);
#pragma unroll
    for (int k = 0; k < width; k++) {
        if (!ragged && k > 0 && k < width - 1)
            continue;
#define CUPOLA_CHECK_SIGN(position, negative) \
    usual = usual && (operands.position.read(place, k) < 0) == negative;
        CUPOLA_USUAL(CUPOLA_CHECK_SIGN)
    }
    return usual;
}

// If the block `stacks_rows`, its warps take the same 32 items of successive rows, and a row of
// blocks takes one such stack.
CUPOLA_INLINE Index own_item(const Space &space) {
    if constexpr (!stacks_rows)
        return Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Index first = Index(blockIdx.x) * 32, stack = space.axes[0].divide(first);
    return first + ((warps - 1) * stack + threadIdx.x / 32) * Index(space.axes[0].divisor) +
           threadIdx.x % 32;
}

// Turing holds no more than 1,024 threads in a multiprocessor.
extern "C" __global__ void __launch_bounds__(32 * warps,
                                             __CUDA_ARCH__ == 750 && blocks > 4 ? 4 : blocks)
    cupola_map(const Arguments arguments) {
    Batch batch;
    const Place &place = batch.places[0] = arguments.space.locate(own_item(arguments.space));
    const Operands &operands = arguments.operands;
    // A warp that took both paths would pay for both.
    if (has_usual_items && __all_sync(~0u, is_usual_item(operands, place))) {
        batch.inputs[0].load<true>(operands, place);
        compute<true>(operands, batch.inputs[0], place).store<true>(operands, place);
        return;
    }
    batch.load(operands);
    Outputs outputs = compute<false>(operands, batch.inputs[0], place);
    if (batch.whole)
        outputs.store<true>(operands, place);
    else
        outputs.store<false>(operands, place);
}

} // namespace cupola
