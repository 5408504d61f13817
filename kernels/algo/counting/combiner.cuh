// Combines a block's updates of a table in shared memory, since atomics on one address take turns.
//
// An update is a key, which numbers an element of the table, and a value. Neighbouring updates
// with one key first merge, within a thread and then a warp. The rest depends on the table's size:
//   - A small table is privatised: each element has a slot, or several that the lanes share out.
//   - For a large one the slots are a cache. The first key that hashes to a slot keeps it, so the
//     frequent keys are likely to get one. Other updates go straight to the table.
// At the end each slot that has changed becomes one update of the table.
//
// Settings: Key, which is unsigned; privatises; threads; shared_bytes.
#pragma once

#include "algo/counting/atomics.cuh"
#include "cupola/warp.cuh"

namespace cupola::algo {

constexpr Key no_key = ~Key(0);

// A warp that gains nothing from the cache passes it by for so many calls.
constexpr int bypassed_calls = 15;

// As cpl_sharing.
struct Sharing {
    i64 chunk;     // the positions that each block takes
    u32 slots;     // a power of two for a cache
    u32 copy_bits; // a privatised element has 2^copy_bits slots
};

// With `counts`, all values are 1. Those updates are merged by the hardware.
template <class T, class Value, bool counts = false> struct Combiner {
    static constexpr int capacity = shared_bytes / (sizeof(Value) + (privatises ? 0 : sizeof(Key)));

    T *const table;
    const Sharing sharing;
    const Value neutral;
    const u32 lane = threadIdx.x % 32;
    int calls_to_bypass = 0;

    static CUPOLA_INLINE Value *partials() {
        __shared__ Value storage[capacity];
        return storage;
    }

    static CUPOLA_INLINE Key *owners() {
        __shared__ Key storage[capacity];
        return storage;
    }

    CUPOLA_INLINE void begin() {
        for (u32 slot = threadIdx.x; slot < sharing.slots; slot += threads) {
            partials()[slot] = neutral;
            if constexpr (!privatises)
                owners()[slot] = no_key;
        }
        __syncthreads();
    }

    CUPOLA_INLINE void commit(Key key, Value value) {
        if (key != no_key)
            update_global(table + key, value);
    }

    // The first lane of each run of equal keys gets the run's value, and the others no key. More
    // than `most` runs are not worth the shuffles.
    CUPOLA_INLINE Key merge_runs(Key key, Value &value, int most) {
        const bool starts_run = (shuffle_up(key, 1) != key) | (lane == 0);
        const u32 starts = __ballot_sync(all_lanes, starts_run);
        if (__popc(starts) > most || (starts == 1 && key == no_key))
            return key;
        const u32 later = starts >> lane >> 1, length = later ? __ffs(later) : 32 - lane;
#pragma unroll
        for (u32 distance = 1; distance < 32; distance *= 2) {
            const Value other = shuffle_down(value, distance);
            if (distance < length)
                value = operate<Value>(value, other);
        }
        return starts_run ? key : no_key;
    }

    // True if the key had a slot already.
    CUPOLA_INLINE bool add_to_cache(Key key, Value value) {
        // Runs of 32 keys stay together, and so in different banks.
        const u32 slot = ((u32(key / 32) * 0x9e3779b1u >> 18) + u32(key)) & (sharing.slots - 1);
        Key owner = *const_cast<volatile Key *>(owners() + slot);
        if (owner == no_key)
            owner = atomicCAS(owners() + slot, no_key, key);
        if (owner == key || owner == no_key)
            update(partials() + slot, value);
        else
            commit(key, value);
        return owner == key;
    }

    // Whole warps call it. A lane that has no update gives no key.
    template <int count> CUPOLA_INLINE void add(Key (&keys)[count], Value (&values)[count]) {
        if (!privatises && has_instruction<T> && calls_to_bypass > 0) {
            calls_to_bypass--;
#pragma unroll
            for (int k = 0; k < count; k++)
                commit(keys[k], values[k]);
            return;
        }
        constexpr bool merges = !(privatises && counts);
        // Lanes that each have a copy do not wait for each other. Warps start at different ones.
        const int most_runs = sharing.copy_bits < 5 ? 24 : 2;
        const u32 copy = (threadIdx.x + threadIdx.x / 32) & ((1 << sharing.copy_bits) - 1);
        bool gained = false;
#pragma unroll
        for (int k = 0; k < count; k++) {
            Key key = keys[k];
            if (merges && k + 1 < count && key == keys[k + 1]) {
                values[k + 1] = operate<Value>(values[k], values[k + 1]);
                key = no_key;
            }
            if (merges)
                key = merge_runs(key, values[k], most_runs);
            if (key == no_key)
                gained |= keys[k] != no_key;
            else if constexpr (!privatises)
                gained |= add_to_cache(key, values[k]);
            else if constexpr (counts)
                update(partials() + key, Value(1));
            else
                update(partials() + (key << sharing.copy_bits) + copy, values[k]);
        }
        // About one update in 40 must gain.
        if (!privatises && __popc(__ballot_sync(all_lanes, gained)) < ::max(1, count * 32 / 40))
            calls_to_bypass = bypassed_calls;
    }

    CUPOLA_INLINE void end() {
        __syncthreads();
        for (u32 slot = threadIdx.x; slot - lane < sharing.slots; slot += threads) {
            Value value = slot < sharing.slots ? partials()[slot] : neutral;
            Key key = no_key;
            if (bit_cast<Unsigned<Value>>(value) != bit_cast<Unsigned<Value>>(neutral))
                key = slot >> sharing.copy_bits;
            if constexpr (!privatises)
                key = key == no_key ? key : owners()[slot];
            else if (sharing.copy_bits > 0)
                key = merge_runs(key, value, 32);
            commit(key, value);
        }
    }
};

} // namespace cupola::algo
