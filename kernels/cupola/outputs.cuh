// The results of an elementwise kernel.
#pragma once

#include "cupola/operands.cuh"

namespace cupola {

// One item of every output, in registers.
struct Outputs {
#define CUPOLA_OUTPUT_ITEM(name, T, access) Pack<T, width> name;
    CUPOLA_OUTPUTS(CUPOLA_OUTPUT_ITEM)

    CUPOLA_INLINE Outputs(const Operands &operands, const Inputs &inputs, const Place &place) {
#pragma unroll
        for (int k = 0; k < width; k++) {
            [[maybe_unused]] const bool exists = place.has(k);
            CUPOLA_EVALUATE
#define CUPOLA_KEEP(name, T, access) this->name[k] = name;
            CUPOLA_OUTPUTS(CUPOLA_KEEP)
        }
    }

    template <bool whole>
    CUPOLA_INLINE void store(const Operands &operands, const Place &place) const {
#define CUPOLA_STORE(name, T, access) operands.name.template store<whole>(place, name);
        CUPOLA_OUTPUTS(CUPOLA_STORE)
    }
};

} // namespace cupola
