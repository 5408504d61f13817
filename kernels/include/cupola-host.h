// The macros by which nvcc, GCC and glibc describe themselves and the machine. `#if` takes a
// missing one for zero, and so picks another branch without a word. Only source that names one of
// them gets this file, after the library has defined the machine's name and __CUPOLA_GCC_VERSION.
#ifdef __CUPOLA_GCC_VERSION

// CUDA's headers would take these to mean that the host's headers are there.
#ifdef __CUPOLA_HIDE_HOST
#undef __NVCC__
#undef __GNUC__
#undef __GNUG__
#undef __GLIBC__
#undef __linux__
#undef __unix__
#undef __ELF__
#undef __x86_64__
#else
#define __NVCC__ 1
#define __GNUC__ (__CUPOLA_GCC_VERSION / 100)
#define __GNUG__ __GNUC__
#define __GLIBC__ 2
#define __linux__ 1
#define __unix__ 1
#define __ELF__ 1
#ifdef __CUPOLA_MACHINE_x86_64
#define __x86_64__ 1
#endif
#endif

#ifndef __CUPOLA_HOST_H
#define __CUPOLA_HOST_H

#include <cupola-prelude.h>

// The warning of an unknown pragma, as GCC's are.
#pragma nv_diag_suppress 161

#define CUDA_DOUBLE_MATH_FUNCTIONS 1
#define __GNUC_MINOR__ (__CUPOLA_GCC_VERSION % 100)
#define __GNUC_PATCHLEVEL__ 0
#define _GNU_SOURCE 1

#define __linux 1
#define linux 1
#define __gnu_linux__ 1
#define __unix 1
#define unix 1
#define _LP64 1
#define __WORDSIZE 64
#ifdef __CUPOLA_MACHINE_aarch64
#define __aarch64__ 1
#else
#define __x86_64 1
#define __amd64__ 1
#define __amd64 1
#define __SSE__ 1
#define __SSE2__ 1
#endif

#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __PDP_ENDIAN 3412
#define __BYTE_ORDER __LITTLE_ENDIAN
#define __FLOAT_WORD_ORDER __BYTE_ORDER
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define PDP_ENDIAN __PDP_ENDIAN
#define BYTE_ORDER __BYTE_ORDER

#define __CHAR_BIT__ 8
#define __BIGGEST_ALIGNMENT__ 16
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_INT128__ 16
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_LONG_DOUBLE__ 16
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SIZEOF_WCHAR_T__ 4
#define __SIZEOF_WINT_T__ 4
#define __SCHAR_WIDTH__ 8
#define __SHRT_WIDTH__ 16
#define __INT_WIDTH__ 32
#define __LONG_WIDTH__ 64
#define __LONG_LONG_WIDTH__ 64
#define __SIZE_WIDTH__ 64
#define __PTRDIFF_WIDTH__ 64
#define __INTPTR_WIDTH__ 64
#define WORD_BIT 32
#define LONG_BIT 64

#define __SCHAR_MAX__ 0x7f
#define __SHRT_MAX__ 0x7fff
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __SIZE_TYPE__ unsigned long
#define __SIZE_MAX__ __UINT64_MAX__
#define __PTRDIFF_TYPE__ long
#define __PTRDIFF_MAX__ __INT64_MAX__
#define __INT8_TYPE__ signed char
#define __INT8_MAX__ 0x7f
#define __UINT8_TYPE__ unsigned char
#define __UINT8_MAX__ 0xff
#define __INT16_TYPE__ short
#define __INT16_MAX__ 0x7fff
#define __UINT16_TYPE__ unsigned short
#define __UINT16_MAX__ 0xffff
#define __INT32_TYPE__ int
#define __INT32_MAX__ 0x7fffffff
#define __UINT32_TYPE__ unsigned int
#define __UINT32_MAX__ 0xffffffffU
#define __INT64_TYPE__ long
#define __INT64_MAX__ 0x7fffffffffffffffL
#define __UINT64_TYPE__ unsigned long
#define __UINT64_MAX__ 0xffffffffffffffffUL
#define __INTPTR_TYPE__ long
#define __INTPTR_MAX__ __INT64_MAX__
#define __UINTPTR_TYPE__ unsigned long
#define __UINTPTR_MAX__ __UINT64_MAX__
#define __INTMAX_TYPE__ long
#define __INTMAX_MAX__ __INT64_MAX__
#define __UINTMAX_TYPE__ unsigned long
#define __UINTMAX_MAX__ __UINT64_MAX__
#define INTPTR_MIN (-INTPTR_MAX - 1)
#define INTPTR_MAX __INTPTR_MAX__
#define UINTPTR_MAX __UINTPTR_MAX__
#define INTMAX_MIN (-INTMAX_MAX - 1)
#define INTMAX_MAX __INTMAX_MAX__
#define UINTMAX_MAX __UINTMAX_MAX__
#define PTRDIFF_MIN (-PTRDIFF_MAX - 1)
#define PTRDIFF_MAX __PTRDIFF_MAX__
#define SSIZE_MAX __LONG_MAX__

#define __STDC_IEC_559__ 1
#define __FINITE_MATH_ONLY__ 0
#define __FLT_EVAL_METHOD__ 0
#define FLT_EVAL_METHOD 0
#define __FLT_RADIX__ 2
#define __FLT_MANT_DIG__ FLT_MANT_DIG
#define __FLT_DIG__ FLT_DIG
#define __FLT_MIN_EXP__ FLT_MIN_EXP
#define __FLT_MAX_EXP__ FLT_MAX_EXP
#define __FLT_MIN_10_EXP__ FLT_MIN_10_EXP
#define __FLT_MAX_10_EXP__ FLT_MAX_10_EXP
#define __FLT_EPSILON__ FLT_EPSILON
#define __FLT_MIN__ FLT_MIN
#define __FLT_MAX__ FLT_MAX
#define __DBL_MANT_DIG__ DBL_MANT_DIG
#define __DBL_DIG__ DBL_DIG
#define __DBL_MIN_EXP__ DBL_MIN_EXP
#define __DBL_MAX_EXP__ DBL_MAX_EXP
#define __DBL_MIN_10_EXP__ DBL_MIN_10_EXP
#define __DBL_MAX_10_EXP__ DBL_MAX_10_EXP
#define __DBL_EPSILON__ DBL_EPSILON
#define __DBL_MIN__ DBL_MIN
#define __DBL_MAX__ DBL_MAX
#define __FLT_DENORM_MIN__ 0x1p-149F
#define __DBL_DENORM_MIN__ 0x1p-1074

#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5

#endif
#endif
