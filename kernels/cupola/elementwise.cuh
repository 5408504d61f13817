// What the kernels with no reduction share.
#pragma once

#include "cupola/operands.cuh"

namespace cupola {

#define CUPOLA_MEANT(pass, per_result) (is_usual || place.has(k))

// map.cuh says which items are usual.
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
