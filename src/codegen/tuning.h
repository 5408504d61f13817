/* The sizes by which generated kernels share out their work, as measured on an H100. */
#ifndef CPL_CODEGEN_TUNING_H
#define CPL_CODEGEN_TUNING_H

#define CPL_MAP_THREADS 256
#define CPL_TILE_UNROLL 8
#define CPL_ROW_UNROLL 4
#define CPL_COLUMN_UNROLL 4
#define CPL_COLUMN_THREADS 32
/* Blocks for each multiprocessor, beyond which a reduction is not split further. */
#define CPL_ROW_BLOCKS 16
#define CPL_COLUMN_BLOCKS 16
/* Fully unrolled threads fill the memory system with fewer blocks, which then all run at once. */
#define CPL_RESIDENT_BLOCKS 4

#endif
