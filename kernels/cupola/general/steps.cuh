// How steps are encoded. src/codegen/step.c has the same structs, and fills them.
#pragma once

#include "cupola/op_table.h"
#include "cupola/types.cuh"

namespace cupola::general {

constexpr int most_threads = 512;

using Unit = Pack<u64, 2>;

enum class Form : u8 {
    map_f32,
    map_f64,
    map_i32,
    map_i64,
    sum_f32,
    sum_f64,
    read_back,
    typed,
    any
};

enum class Op : u8 {
#define CUPOLA_OP_CONSTANT(_, constant, name, ...) name,
    CUPOLA_OP_TABLE(CUPOLA_OP_CONSTANT, ) checked_pow = 252,
};

enum : u8 { after_barrier = 1, first_is_number = 2, second_is_number = 4, gives_bool = 8 };

struct Head {
    Form form;
    Op op;
    u8 flags;
    u8 units;                // the step's size
    u8 first_warp, warps;    // that run it; no warps means every thread of the grid
    u8 log_lanes, log_width; // of the order of a sum, or the shift of a plain map's divider
};

// Arithmetic on one type, along at most two axes. Operand 0 is the target.
struct alignas(16) PlainStep {
    Head head;
    u32 count;  // of results
    u32 length; // of a sum's rows, or the multiplier of a map's divider
    i32 inner[3], outer[3];
    u64 addresses[3]; // or numbers
};

// As cupola_dtype and cupola_reduction.
enum class Dtype : u8 {
    none,
    b8,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
    f16,
    f32,
    f64,
    c64,
    c128,
    bf16
};
enum class Reduction : u8 { sum, prod, min, max, any, all, argmin, argmax, mean, count_nonzero };

enum class Source : u8 { memory, number, position };

struct Operand {
    u64 words[2]; // a number, or an address and the length of the axis that it indexes
    i64 stride;   // of that axis
    Source source;
    Dtype stored, taken_as;
    u8 size;
};

struct Axis {
    Divider extent;
    i64 strides[4];
};

// A reduction that is split takes two steps, and the first leaves partial totals for the second.
enum class Work : u8 { map, gather, reduce, reduce_to_partials, reduce_partials };

// Any other operation. Its axes follow it, fastest first, and the reduced ones last.
struct alignas(16) AnyStep {
    Head head;
    Work work;
    u8 terms, rank, kept_rank;
    Dtype result, element, accumulator;
    Reduction reduction;
    i64 count, length;
    u32 splits;
    u8 bounds;
    bool rows;
    u8 log_run;
    u64 address; // of the partial totals, or of the report of a bad index
    Operand operands[4];

    CUPOLA_INLINE const Axis &axis(int d) const {
        return ((const Axis *)(this + 1))[d];
    }
};

static_assert(sizeof(PlainStep) == 64 && sizeof(AnyStep) == 176 && sizeof(Axis) == 48, "as in C");

} // namespace cupola::general
