/* The one table of dtypes. docs/extending.md tells how to add one. */
#include "layout/dtype.h"

/* From CUDA's library_types.h. */
enum {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
    CUDA_R_16BF = 14,
};

/* The columns are those of cpl_dtype_facts. */
/* clang-format off */
#define ROW(dtype, name, cuda_name, size, kind, accumulator, real, dlpack_code, ...) \
    [CUPOLA_##dtype] = {name, cuda_name, size, CUPOLA_KIND_##kind, CUPOLA_##accumulator, \
                        CUPOLA_##real, CPL_DL_##dlpack_code, __VA_ARGS__}
/* clang-format on */

const cpl_dtype_facts cpl_dtypes[CPL_OPAQUE_BASE] = {
    [CUPOLA_NO_DTYPE] = {"no dtype", "void", 0, CUPOLA_KIND_OPAQUE},
    ROW(BOOL, "bool", "bool", 1, BOOL, BOOL, BOOL, BOOL, CPL_NO_BLAS_TYPE),
    ROW(INT8, "int8", "cupola::i8", 1, SIGNED, INT8, INT8, INT, CPL_NO_BLAS_TYPE),
    ROW(INT16, "int16", "cupola::i16", 2, SIGNED, INT16, INT16, INT, CPL_NO_BLAS_TYPE),
    ROW(INT32, "int32", "cupola::i32", 4, SIGNED, INT32, INT32, INT, CPL_NO_BLAS_TYPE),
    ROW(INT64, "int64", "cupola::i64", 8, SIGNED, INT64, INT64, INT, CPL_NO_BLAS_TYPE),
    ROW(UINT8, "uint8", "cupola::u8", 1, UNSIGNED, UINT8, UINT8, UINT, CPL_NO_BLAS_TYPE),
    ROW(UINT16, "uint16", "cupola::u16", 2, UNSIGNED, UINT16, UINT16, UINT, CPL_NO_BLAS_TYPE),
    ROW(UINT32, "uint32", "cupola::u32", 4, UNSIGNED, UINT32, UINT32, UINT, CPL_NO_BLAS_TYPE),
    ROW(UINT64, "uint64", "cupola::u64", 8, UNSIGNED, UINT64, UINT64, UINT, CPL_NO_BLAS_TYPE),
    ROW(FLOAT16, "float16", "cupola::f16", 2, FLOAT, FLOAT32, FLOAT16, FLOAT, CUDA_R_16F,
        {5, 10, 0x7c00, 0x7e00}),
    ROW(FLOAT32, "float32", "float", 4, FLOAT, FLOAT32, FLOAT32, FLOAT, CUDA_R_32F),
    ROW(FLOAT64, "float64", "double", 8, FLOAT, FLOAT64, FLOAT64, FLOAT, CUDA_R_64F),
    ROW(COMPLEX64, "complex64", "cupola::c64", 8, COMPLEX, COMPLEX64, FLOAT32, COMPLEX, CUDA_C_32F),
    ROW(COMPLEX128, "complex128", "cupola::c128", 16, COMPLEX, COMPLEX128, FLOAT64, COMPLEX,
        CUDA_C_64F),
    ROW(BFLOAT16, "bfloat16", "cupola::bf16", 2, FLOAT, FLOAT32, BFLOAT16, BFLOAT, CUDA_R_16BF,
        {8, 7, 0x7f80, 0x7fc0}),
    ROW(FLOAT8_E4M3FN, "float8_e4m3fn", "cupola::e4m3", 1, FLOAT, FLOAT32, FLOAT8_E4M3FN,
        FLOAT8_E4M3FN, CPL_NO_BLAS_TYPE, {4, 3, 0x7e, 0x7f}),
    ROW(FLOAT8_E5M2, "float8_e5m2", "cupola::e5m2", 1, FLOAT, FLOAT32, FLOAT8_E5M2, FLOAT8_E5M2,
        CPL_NO_BLAS_TYPE, {5, 2, 0x7c, 0x7e}),
};
