/* Compiling CUDA C++ to a binary that a module can load. Nothing here needs a device. */
#ifndef CUPOLA_COMPILE_H
#define CUPOLA_COMPILE_H

#include <cupola/dtype.h>

/* Compiled code with its log and its kernels' signatures. Immutable, so threads may share it. */
typedef struct cupola_binary cupola_binary;

/* Longer source is refused with CUPOLA_ERROR_VALUE. */
#define CUPOLA_MAX_SOURCE_BYTES (64 << 20)

typedef enum cupola_format {
    CUPOLA_FORMAT_DEFAULT, /* a cubin; for a module, whatever its device runs */
    CUPOLA_FORMAT_CUBIN,
    CUPOLA_FORMAT_PTX,
    CUPOLA_FORMAT_FATBIN, /* needs nvcc */
    CUPOLA_FORMAT_LTO_IR, /* for link-time optimisation; the default with the flag -dlto */
} cupola_format;

/* Lists end with NULL, and may be NULL. */
typedef struct cupola_compile_options {
    size_t size;
    /* What messages call the source: "kernel.cu" by default. */
    const char *file_name;
    /* As for nvcc: "-O3", "-DN=4", "--use_fast_math", "-Xptxas", "-v", ... An "-arch" among them
     * wins over `architecture`, and a "-gencode" for its variant, such as sm_90a, over both. Flags
     * that only concern host code are ignored. */
    const char *const *flags;
    const char *const *include_dirs;
    /* Kernel templates to instantiate, such as "scale<double, 4>". */
    const char *const *instances;
    /* The compute capability as 10 * major + minor. Zero is the oldest that the compiler has or,
     * for a module, that of its device. */
    int architecture;
    cupola_format format;
    /* Gives kernels C linkage, as if `extern "C" { }` stood around all but the includes and
     * templates. */
    bool extern_c;
    /* Code to be linked: it may call functions of other binaries, and launch kernels. */
    bool relocatable;
    /* Leaves the source and the output in a new temporary folder, and says where on stderr. */
    bool keep;
    /* Neither reads nor writes the disk cache. */
    bool no_cache;
    /* In place of $CUPOLA_CACHE_DIR, or else ~/.cache/cupola. */
    const char *cache_dir;
    /* The nvcc for source that NVRTC cannot compile, such as host code or Thrust. By default it is
     * that of cupola_compiler_find_program. */
    const char *nvcc;
    /* An existing folder that `keep` uses in place of a new one. Nothing is printed then. */
    const char *keep_folder;
} cupola_compile_options;

/* A failure of the source is CUPOLA_ERROR_COMPILE, with the compiler's text in cupola_error_log. */
CUPOLA_API cupola_status cupola_compile(const char *source, const cupola_compile_options *options,
                                        cupola_binary **binary);
/* Compiles the source of `binary` again, with the same options and one more instance. The result
 * has its own copy of the source's variables. A linked binary is linked again, with the instance
 * from the first source that has it. CUPOLA_ERROR_NOT_FOUND if `instance` is no kernel. */
CUPOLA_API cupola_status cupola_binary_instantiate(const cupola_binary *binary,
                                                   const char *instance, cupola_binary **result);
/* Copies PTX text or a cubin that was compiled elsewhere, and reads what it says of its kernels.
 * Other images, such as fatbins, are kept as they are and list no kernels. */
CUPOLA_API cupola_status cupola_binary_from_image(const void *image, size_t bytes,
                                                  cupola_binary **binary);
/* Links relocatable binaries and the device runtime into a cubin, through nvJitLink, for the newest
 * of their architectures. Those of LTO-IR are optimised together, so that calls between them are
 * inlined. Kernels keep their signatures. cupola/linker.h links other inputs too, for a device. */
CUPOLA_API cupola_status cupola_binary_link(cupola_binary *const *binaries, int count,
                                            cupola_binary **result);

/* The same code as a GPU would get it, as PTX or as a cubin. `architecture` is such as "sm_90a", or
 * NULL for the binary's own. Source is compiled and linked again, through the cache, and PTX from
 * elsewhere is assembled; a cubin from elsewhere has no other form (CUPOLA_ERROR_UNSUPPORTED).
 * CUPOLA_ERROR_STATE if a header has changed since `binary` was compiled. */
CUPOLA_API cupola_status cupola_binary_convert(cupola_binary *binary, cupola_format format,
                                               const char *architecture, cupola_binary **result);

CUPOLA_API cupola_binary *cupola_binary_retain(cupola_binary *binary);
CUPOLA_API void cupola_binary_release(cupola_binary *binary);

/* What the driver loads. A zero byte follows it, which the size does not count. */
CUPOLA_API const void *cupola_binary_image(const cupola_binary *binary);
CUPOLA_API size_t cupola_binary_size(const cupola_binary *binary);
CUPOLA_API cupola_format cupola_binary_format(const cupola_binary *binary);
/* Such as "sm_90a", or "" if the image does not tell. */
CUPOLA_API const char *cupola_binary_architecture(const cupola_binary *binary);
/* The compiler's warnings, or "". */
CUPOLA_API const char *cupola_binary_log(const cupola_binary *binary);
/* Whether it came from the disk cache. */
CUPOLA_API bool cupola_binary_was_cached(const cupola_binary *binary);

typedef enum cupola_parameter_class {
    CUPOLA_PARAMETER_UNKNOWN, /* the image gives only its size */
    CUPOLA_PARAMETER_SCALAR,  /* a bool, integer, enum, half, float or complex number */
    CUPOLA_PARAMETER_POINTER,
    CUPOLA_PARAMETER_STRUCT, /* any other value, vector types included */
} cupola_parameter_class;

typedef struct cupola_parameter {
    const char *name; /* "" where the source does not show it */
    const char *type; /* such as "const float *", with typedefs resolved; "" if unknown */
    /* Its place among the kernel's arguments, with the real alignment applied. */
    int64_t offset, bytes;
    cupola_parameter_class type_class;
    /* Of a scalar, or of what a pointer points to. CUPOLA_NO_DTYPE for pointers to void, plain
     * char, vectors, structs, pointers, bfloat16 and float8. */
    cupola_dtype dtype;
    /* A pointer to const. */
    bool read_only;
    /* For a pointer to a vector: the cupola_dtype of its components. A bfloat16 or a float8 counts
     * as a vector of one, and a pointer as one of one uint64. Otherwise CUPOLA_NO_DTYPE. */
    uint8_t component_dtype;
    /* For a pointer to a vector or struct: its size, or 0 if that is unknown. */
    int32_t pointee_bytes;
} cupola_parameter;

/* Whether a kernel waits for its whole grid, which only a cooperative launch allows. Code that is
 * compiled with -G is at most CONDITIONAL. */
typedef enum cupola_grid_sync {
    CUPOLA_GRID_SYNC_NONE,        /* or not known, as for a cubin that was compiled elsewhere */
    CUPOLA_GRID_SYNC_CONDITIONAL, /* only in a branch or a loop, which a launch might skip */
    CUPOLA_GRID_SYNC_NEEDED,      /* on every path through the kernel */
} cupola_grid_sync;

typedef struct cupola_signature {
    const char *name;   /* as in the source: "saxpy", "linalg::scale<double, 4>" */
    const char *symbol; /* as the driver knows it */
    int parameter_count;
    const cupola_parameter *parameters;
    int64_t argument_bytes; /* where the last parameter ends */
    cupola_grid_sync grid_sync;
} cupola_signature;

CUPOLA_API int cupola_binary_kernel_count(const cupola_binary *binary);
/* NULL when `index` is out of range. */
CUPOLA_API const cupola_signature *cupola_binary_kernel(const cupola_binary *binary, int index);
/* Finds a kernel by its symbol, its name in the source, or the text of one of the `instances`.
 * CUPOLA_ERROR_NOT_FOUND lists the kernels that exist, and CUPOLA_ERROR_VALUE the overloads that
 * share the name. */
CUPOLA_API cupola_status cupola_binary_find_kernel(const cupola_binary *binary, const char *name,
                                                   const cupola_signature **signature);

/* What ptxas gave a kernel. All but the shared memory is for each thread. */
typedef struct cupola_resources {
    size_t size;
    int registers;
    /* The sizes of the stores and loads of spilled registers in its code, summed. A cubin does not
     * record them, so they are -1 unless cupola_binary_convert made it. */
    int64_t spill_store_bytes, spill_load_bytes;
    int64_t stack_bytes;  /* local arrays and spills, with those of the functions that it calls */
    int64_t shared_bytes; /* static, for each block */
} cupola_resources;

/* Of a kernel of a cubin, named as for cupola_binary_find_kernel. Set `size` first. */
CUPOLA_API cupola_status cupola_binary_resources(const cupola_binary *binary, const char *kernel,
                                                 cupola_resources *resources);
/* The text of PTX, or the SASS of a cubin, which needs nvdisasm: of one kernel, or of the whole if
 * `kernel` is NULL. Pass it to free(). */
CUPOLA_API cupola_status cupola_binary_listing(const cupola_binary *binary, const char *kernel,
                                               char **text);

typedef enum cupola_variable_class {
    CUPOLA_VARIABLE_GLOBAL,   /* __device__ */
    CUPOLA_VARIABLE_CONSTANT, /* __constant__ */
    CUPOLA_VARIABLE_MANAGED,  /* __managed__ */
} cupola_variable_class;

typedef struct cupola_variable {
    const char *name, *symbol; /* as in cupola_signature */
    int64_t bytes;
    cupola_variable_class variable_class;
} cupola_variable;

CUPOLA_API int cupola_binary_variable_count(const cupola_binary *binary);
/* NULL when `index` is out of range. */
CUPOLA_API const cupola_variable *cupola_binary_variable(const cupola_binary *binary, int index);
/* By symbol or by name in the source. NULL, with no error recorded, if there is none. */
CUPOLA_API const cupola_variable *cupola_binary_find_variable(const cupola_binary *binary,
                                                              const char *name);

/* Adds a folder, such as Python's site-packages, under which NVIDIA's wheels may lie
 * (`nvidia/cu13`, `nvidia/cuda_nvrtc`, ...). Call it before the first compile; it touches no file.
 *
 * NVRTC is taken from the first of: $CUPOLA_CUDA_HOME, those folders, $CUDA_HOME, $CUDA_PATH,
 * $CUDA_ROOT, $CONDA_PREFIX, the toolkit of the nvcc on PATH, /usr/local/cuda, and the system's
 * library folders. CUPOLA_SYSTEM_CUDA=0 leaves out all but the first two. One that is too new for
 * the driver or the GPU is passed over. The next three functions answer for the oldest GPU. */
CUPOLA_API cupola_status cupola_compiler_add_package_dir(const char *folder);

/* NVRTC's version as 1000 * major + 10 * minor. */
CUPOLA_API cupola_status cupola_compiler_version(int *version);

/* The path of one of CUDA's libraries, such as "libcudadevrt.a". Pass it to free(). */
CUPOLA_API cupola_status cupola_compiler_find_library(const char *file_name, char **path);

/* The path of "nvcc", "ptxas" or "nvdisasm": from PATH, or else beside NVRTC or in a wheel, with
 * one of NVRTC's major version first. CUPOLA_ERROR_MISSING_LIBRARY names the wheel. Pass it to
 * free(). */
CUPOLA_API cupola_status cupola_compiler_find_program(const char *name, char **path);

/* The folder of CUDA's headers that compiles use. It stays valid for ever. */
CUPOLA_API cupola_status cupola_compiler_header_dir(const char **folder);
/* The default folder of the disk cache, or NULL if it is off or unusable. Pass it to free(). */
CUPOLA_API char *cupola_compiler_cache_dir(void);

/* Whether this build holds the general kernel, which runs array operations until their own kernels
 * are compiled, for the GPUs of `architecture` (10 * major + minor) or, given 0, the CPU device. */
CUPOLA_API bool cupola_compiler_ships_general_kernel(int architecture);

/* While on, user source is compiled with -G and kept on disk, so that cuda-gdb can show it and
 * stop at its lines. CUPOLA_DEBUG=1 turns it on from the start. */
CUPOLA_API void cupola_compiler_set_debugging(bool on);
CUPOLA_API bool cupola_compiler_debugging(void);

#endif
