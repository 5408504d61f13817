// The general kernel, which is compiled once and interprets a list of steps. A step is one array
// operation, and gives the bits that a generated kernel would.
//
// It has two uses. One block runs a long list of small steps, with a barrier before each that
// depends on an earlier one; the others go to different warps, and so run side by side. Or a whole
// grid runs one large step, while the kernel that is generated for it is still being compiled.
#include "cupola/general/any_reduction.cuh"
#include "cupola/general/typed_step.cuh"

namespace cupola::general {

constexpr int long_list = 255, short_list = 15;

template <int capacity> struct List {
    u32 length;
    Unit units[capacity];
};

__shared__ Unit steps[long_list];

__device__ __noinline__ void run_any(const AnyStep &step, u32 thread, u32 threads) {
    if (step.head.form == Form::typed)
        return step.result == Dtype::f64   ? run_typed<double>(step, thread, threads)
               : step.result == Dtype::f32 ? run_typed<float>(step, thread, threads)
               : step.result == Dtype::c64 ? run_typed<c64>(step, thread, threads)
                                           : run_typed<c128>(step, thread, threads);
    if (step.work != Work::map && step.work != Work::gather)
        return reduce(step);
#pragma unroll 1
    for (i64 at = thread; at < step.count; at += threads) {
        Offsets offsets = {};
        offsets.advance(step, at, 0, step.rank);
        store(step.operands[0], offsets.of[0],
              evaluate(step, offsets.of[1], offsets.of[2], offsets.of[3]), step.result);
    }
}

CUPOLA_INLINE void run(u32 length) {
#pragma unroll 1
    for (u32 at = 0; at < length;) {
        const PlainStep step = bit_cast<PlainStep>(*(const Pack<Unit, 4> *)&steps[at]);
        const Head head = step.head;
        u32 thread =
            head.warps ? threadIdx.x - head.first_warp * 32 : blockIdx.x * blockDim.x + threadIdx.x;
        u32 threads = head.warps ? head.warps * 32 : gridDim.x * blockDim.x;
        if (head.flags & after_barrier)
            __syncthreads();
        if (thread < threads) {
            if (head.form == Form::map_f64)
                map<double>(step, thread, threads);
            else if (head.form == Form::map_f32)
                map<float>(step, thread, threads);
            else if (head.form == Form::sum_f64)
                sum<double>(step, thread, threads);
            else if (head.form == Form::sum_f32)
                sum<float>(step, thread, threads);
            else if (head.form == Form::map_i64)
                map<i64>(step, thread, threads);
            else if (head.form == Form::map_i32)
                map<i32>(step, thread, threads);
            else if (head.form == Form::read_back)
                read_back(step, thread);
            else
                run_any(*(const AnyStep *)&steps[at], thread, threads);
        }
        at += head.units;
    }
}

// Threads fetch the list together, since a miss for each step would cost as much as the step.
template <int capacity> CUPOLA_INLINE void fetch_and_run(const List<capacity> &list) {
    for (u32 at = threadIdx.x; at < list.length; at += blockDim.x)
        steps[at] = list.units[at];
    __syncthreads();
    run(list.length);
}

extern "C" __global__ void __launch_bounds__(most_threads, 1)
    cupola_steps(const List<long_list> list) {
    fetch_and_run(list);
}

// A launch takes longer the more parameters it has.
extern "C" __global__ void __launch_bounds__(most_threads, 1)
    cupola_few_steps(const List<short_list> list) {
    fetch_and_run(list);
}

} // namespace cupola::general
