/* The sizes by which generated kernels share out their work, as measured on an H100. */
#ifndef CPL_CODEGEN_TUNING_H
#define CPL_CODEGEN_TUNING_H

enum {
    CPL_WARP = 32,
    CPL_VECTOR_BYTES = 16,
    CPL_BLOCK_THREADS = 256, /* also in kernels/cupola/map.cuh */
    /* What a thread of a reduction has in flight: bytes of one array, and loads. */
    CPL_ROW_BATCH_BYTES = 64,
    CPL_LONGEST_BATCH = 16,
    /* Blocks for each multiprocessor, beyond which a reduction is not split further. */
    CPL_REDUCTION_BLOCKS = 16,
    /* Fully unrolled threads fill the memory system with fewer blocks, which all run at once. */
    CPL_RESIDENT_BLOCKS = 4,
};

#endif
