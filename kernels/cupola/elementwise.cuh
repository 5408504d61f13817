// What the kernels with no reduction share.
#pragma once

#include "cupola/operands.cuh"

namespace cupola {

#define CUPOLA_MEANT(pass, per_result) (is_usual || place.has(k))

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

template <bool is_usual>
CUPOLA_INLINE Outputs compute(const Operands &operands, Inputs &inputs, const Place &place) {
    Outputs outputs;
    BadIndex bad_index;
#pragma unroll
    for (int k = 0; k < width; k++) {
        CUPOLA_EVALUATE
        CUPOLA_OUTPUTS(CUPOLA_KEEP_OUTPUT)
    }
    return outputs;
}

} // namespace cupola
