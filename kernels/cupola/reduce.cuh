// What the reduction kernels share. They follow the order of src/codegen/sum_order.h.
//
// The generator lists the REDUCTIONS, each with its reducer and the pass over the elements that
// computes it. A later pass may use the results of earlier ones, and the last stores the outputs.
#pragma once

#include "cupola/combine.cuh"
#include "cupola/operands.cuh"

namespace cupola {

struct Arguments {
    Space space;
    Operands operands;
    Meeting meeting;
    i64 count; // of the elements behind each result
};

// The numbers of the items that one lane of one split reduces, a batch at a time.
struct Share {
    Index first, lanes, splits;
    int taken = 0; // of a run that is longer than a batch

    CUPOLA_INLINE Share(u32 lane, u32 lanes, u32 split, u32 splits)
        : first(Index(split) * run * lanes + lane), lanes(lanes), splits(splits) {}

    CUPOLA_INLINE Index item(int u) const {
        return first + (u / run * run * splits + u % run) * lanes;
    }

    CUPOLA_INLINE void advance() {
        first = item(unroll);
        if (unroll < run && (taken += unroll) % run == 0)
            first += (splits - 1) * run * lanes;
    }
};

// The results so far.
struct Known {
#define CUPOLA_KNOWN(name, T, Reducer, pass, element, position) T name = {};
    CUPOLA_REDUCTIONS(CUPOLA_KNOWN)
};

// The running values of the reductions. Only those of the pass `now` are used.
template <int now> struct Totals {
#define CUPOLA_TOTAL(name, T, Reducer, pass, element, position) Reducer::Value name;
    CUPOLA_REDUCTIONS(CUPOLA_TOTAL)

#define CUPOLA_IS_NOW(name, T, Reducer, pass, element, position) || pass == now
    static constexpr bool any = false CUPOLA_REDUCTIONS(CUPOLA_IS_NOW);

    CUPOLA_INLINE void clear() {
#define CUPOLA_CLEAR(name, T, Reducer, pass, element, position) name = Reducer::neutral();
        CUPOLA_REDUCTIONS(CUPOLA_CLEAR);
    }

    // A choice between values is cheaper than a branch.
    CUPOLA_INLINE void add(const Totals &other, bool exists = true) {
#define CUPOLA_ADD(name, T, Reducer, pass, element, position)         \
    if constexpr (pass == now) {                                      \
        Reducer::Value combined = Reducer::combine(name, other.name); \
        name = exists ? combined : name;                              \
    }
        CUPOLA_REDUCTIONS(CUPOLA_ADD);
    }

    // Adds the totals of the lane whose number differs in `bit`.
    CUPOLA_INLINE void add_neighbour(u32 bit) {
#define CUPOLA_ADD_NEIGHBOUR(name, T, Reducer, pass, element, position) \
    if constexpr (pass == now)                                          \
        name = Reducer::combine(name, shuffle_xor(name, bit));
        CUPOLA_REDUCTIONS(CUPOLA_ADD_NEIGHBOUR);
    }

    CUPOLA_INLINE void finish(Known &known, i64 count) const {
#define CUPOLA_FINISH(name, T, Reducer, pass, element, position) \
    if constexpr (pass == now)                                   \
        known.name = Reducer::finish(name, count);
        CUPOLA_REDUCTIONS(CUPOLA_FINISH)
    }
};

constexpr bool is_usual = false; // see map.cuh

// After the passes only the results are computed, and the elements may have been overwritten.
#define CUPOLA_MEANT(pass, per_result) \
    (place.has(k) && (now >= pass && (now < passes || per_result)))

// Computes element k, and gives what it adds to the totals.
template <int now>
CUPOLA_INLINE Totals<now> evaluate(const Operands &operands, Inputs &inputs, const Place &place,
                                   int k, const Known &known, Outputs &outputs,
                                   BadIndex &bad_index) {
    CUPOLA_EVALUATE
    CUPOLA_OUTPUTS(CUPOLA_KEEP_OUTPUT)
    Totals<now> lifted;
#define CUPOLA_LIFT(name, T, Reducer, pass, element, position) \
    lifted.name = Reducer::lift(element, position);
    CUPOLA_REDUCTIONS(CUPOLA_LIFT)
    return lifted;
}

CUPOLA_INLINE void store_outputs(const Operands &operands, const Place &place,
                                 const Outputs &outputs) {
    if (place.has(width - 1))
        outputs.store<true>(operands, place);
    else
        outputs.store<false>(operands, place);
}

// Computes and stores what follows from the reductions at element k of `place`.
CUPOLA_INLINE void store_results(const Operands &operands, Inputs &inputs, const Place &place,
                                 int k, const Known &known) {
    [[maybe_unused]] constexpr int now = passes;
    BadIndex bad_index;
    CUPOLA_EVALUATE
#define CUPOLA_STORE_RESULT(name, T, access, still, pass) operands.name.write(place, k, name);
    CUPOLA_RESULTS(CUPOLA_STORE_RESULT)
}

} // namespace cupola
