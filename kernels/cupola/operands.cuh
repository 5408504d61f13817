// Loads and stores the elements of a generated expression.
//
// The generator defines `unroll`, the macro CUPOLA_COMPUTE, and macros that list the expression's
// INPUTS, which are loaded ahead; its FETCHES, which are loaded on a condition or at an index; its
// OUTPUTS for each element; its RESULTS for each reduced row; and its SCALARS.
// src/codegen/arguments.c fills the structs.
#pragma once

#include "cupola/bad_index.cuh"
#include "cupola/tensor.cuh"

namespace cupola {

template <class T> struct alignas(8) Scalar {
    Bytes<sizeof(T), sizeof(T) < 8 ? sizeof(T) : 8> bits;
};

struct Operands {
#define CUPOLA_TENSOR(name, T, access, still, pass) Tensor<T, Access::access, still> name;
#define CUPOLA_INPUT_TENSOR(name, T, access, still, pass) \
    Tensor<Stored<T>, Access::access, still> name;
#define CUPOLA_SCALAR(name, T) Scalar<T> name;
    CUPOLA_INPUTS(CUPOLA_INPUT_TENSOR)
    CUPOLA_FETCHES(CUPOLA_INPUT_TENSOR)
    CUPOLA_OUTPUTS(CUPOLA_TENSOR)
    CUPOLA_RESULTS(CUPOLA_TENSOR)
    CUPOLA_SCALARS(CUPOLA_SCALAR)
};

constexpr int every_pass = -1;

// One item of every input, in registers.
struct Inputs {
#define CUPOLA_INPUT_ITEM(name, T, access, still, pass) Pack<Stored<T>, width> name;
    CUPOLA_INPUTS(CUPOLA_INPUT_ITEM)
    CUPOLA_FETCHES(CUPOLA_INPUT_ITEM)

    // Those that are first needed in the pass `only`.
    template <bool whole, int only = every_pass>
    CUPOLA_INLINE void load(const Operands &operands, const Place &place) {
#define CUPOLA_LOAD(name, T, access, still, pass)        \
    if constexpr (only == every_pass || only == pass)    \
        operands.name.template load<whole>(place, name); \
    else if constexpr (only == 0)                        \
        name = {};
        CUPOLA_INPUTS(CUPOLA_LOAD)
    }
};

// One item of every output, in registers.
struct Outputs {
#define CUPOLA_OUTPUT_ITEM(name, T, access, still, pass) Pack<T, width> name;
    CUPOLA_OUTPUTS(CUPOLA_OUTPUT_ITEM)

    template <bool whole>
    CUPOLA_INLINE void store(const Operands &operands, const Place &place) const {
#define CUPOLA_STORE(name, T, access, still, pass) operands.name.template store<whole>(place, name);
        CUPOLA_OUTPUTS(CUPOLA_STORE)
    }
};

// Declares the generator's names for the values of element k. It needs `operands`, `inputs`,
// `place` and `bad_index`, and CUPOLA_MEANT, which says whether a value counts. Elements past the
// end are computed too, from zeros.
#define CUPOLA_READ_INPUT(name, T, access, still, pass) T name = inputs.name[k];
#define CUPOLA_READ_SCALAR(name, T) T name = bit_cast<T>(operands.name.bits);
#define CUPOLA_EVALUATE \
    CUPOLA_INPUTS(CUPOLA_READ_INPUT) CUPOLA_SCALARS(CUPOLA_READ_SCALAR) CUPOLA_COMPUTE
#define CUPOLA_KEEP_OUTPUT(name, T, access, still, pass) outputs.name[k] = name;

// A thread's items. All their loads are issued before any is used.
struct Batch {
    Place places[unroll];
    Inputs inputs[unroll];
    bool whole;

    template <int only = every_pass> CUPOLA_INLINE void load(const Operands &operands) {
        whole = true;
#pragma unroll
        for (int u = 0; u < unroll; u++)
            whole &= places[u].has(width - 1);
        if (whole) {
#pragma unroll
            for (int u = 0; u < unroll; u++)
                inputs[u].load<true, only>(operands, places[u]);
        } else {
#pragma unroll
            for (int u = 0; u < unroll; u++)
                if (unroll > 1 && width > 1 && places[u].has(width - 1))
                    inputs[u].load<true, only>(operands, places[u]);
                else
                    inputs[u].load<false, only>(operands, places[u]);
        }
    }
};

} // namespace cupola
