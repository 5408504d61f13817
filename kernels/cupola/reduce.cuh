// What the reduction kernels share. The expression gives `element` and `position`, and the
// only output, y0, has stride 0 along the reduced axes. The generator also defines `Reducer`.
#pragma once

#include "cupola/combine.cuh"
#include "cupola/operands.cuh"

namespace cupola {

using Value = Reducer::Value;

struct Arguments {
    Space space;
    Operands operands;
    Meeting meeting;
    i64 count;      // of the elements behind each result
    u64 *read_back; // pinned host memory that gets a copy of a lone result, or null
    u64 ticket;
};

CUPOLA_INLINE Value evaluate(const Operands &operands, const Inputs &inputs, int k, bool exists) {
    CUPOLA_EVALUATE
    return Reducer::lift(element, position);
}

CUPOLA_INLINE Value reduce_batch(const Operands &operands, const Batch &batch) {
    Value total = Reducer::neutral();
#pragma unroll
    for (int u = 0; u < unroll; u++)
#pragma unroll
        for (int k = 0; k < width; k++) {
            Value value = evaluate(operands, batch.inputs[u], k, batch.places[u].has(k));
            if (batch.places[u].has(k))
                total = Reducer::combine(total, value);
        }
    return total;
}

template <class T, Access access>
CUPOLA_INLINE void deliver(const Arguments &arguments, const Tensor<T, access> &output,
                           const Place &place, int k, Value value) {
    T result = convert<T>(Reducer::finish(value, arguments.count));
    output.write(place, k, result);
    if constexpr (sizeof(T) <= 8)
        if (arguments.read_back) {
            // Each word carries the ticket beside its half of the result, so no fence is needed.
            u64 bits = 0;
            memcpy(&bits, &result, sizeof result);
            *(Pack<u64, 2> *)arguments.read_back = {
                {arguments.ticket << 32 | u32(bits), arguments.ticket << 32 | bits >> 32}};
        }
}

} // namespace cupola
