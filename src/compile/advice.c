/* Reads why a compiler refused the source, and says in plain words what would cure it. */
#include "compile/compilation.h"

#include "compile/lexer.h"
#include "driver/capability.h"
#include "vendor/program.h"
#include "vendor/wheels.h"

#include <stdlib.h>
#include <string.h>

/* What follows `before` up to `end`, or NULL. */
static const char *text_after(cpl_arena *arena, const char *log, const char *before,
                              const char *end) {
    const char *found = strstr(log, before);
    found = found ? found + strlen(before) : NULL;
    return found ? cpl_arena_copy(arena, found, strcspn(found, end)) : NULL;
}

/* Warnings may come first, and quote source that has the word in it. */
static const char *first_error(cpl_arena *arena, const char *log) {
    static const char *const marks[] = {
        ": error", " error: ", "error   :", "fatal   :", "error: ", "error"};
    enum { SURE_MARKS = 4 };
    const char *first = NULL;
    for (size_t i = 0; i < CPL_COUNT(marks) && (i < SURE_MARKS || !first); i++) {
        const char *found = strstr(log, marks[i]);
        first = found && (!first || found < first) ? found : first;
    }
    first = first ? cpl_line_start(log, first) : log;
    return cpl_arena_copy(arena, first, strcspn(first, "\n"));
}

/* Architectures. */

typedef struct feature {
    const char *text, *name;
    int architecture;
    bool is_specific; /* only the variant with an `a` has it */
} feature;

/* As PTX and ptxas's messages spell them. */
static const feature instructions[] = {
    {"tcgen05.alloc", "tcgen05", 100, true},
    {"tcgen05.mma", "tcgen05", 100, true},
    {"wgmma.mma_async", "wgmma", 90, true},
    {"wgmma.fence", "wgmma", 90, true},
    {"wgmma.commit_group", "wgmma", 90, true},
    {"wgmma.wait_group", "wgmma", 90, true},
    {"setmaxnreg.inc", "setmaxnreg", 90, true},
    {"setmaxnreg.dec", "setmaxnreg", 90, true},
    {"tensormap.replace", "tensormap.replace", 90, true},
    {"cp.async.bulk", "TMA copies", 90},
    {"cp.reduce.async.bulk", "TMA copies", 90},
    {"fence.proxy.async", "fence.proxy.async", 90},
    {"mbarrier.try_wait", "mbarrier.try_wait", 90},
    {".expect_tx", "transaction barriers", 90},
    {"barrier.cluster", "clusters", 90},
    {"::cluster", "clusters", 90},
    {"%cluster", "clusters", 90},
    {"%nclusterid", "clusters", 90},
    {"mapa.u", "clusters", 90},
    {"stmatrix.sync", "stmatrix", 90},
    {"elect.sync", "elect.sync", 90},
    {"griddepcontrol.wait", "dependent launches", 90},
    {"griddepcontrol.launch", "dependent launches", 90},
    {".e4m3x2", "float8 instructions", 89},
    {".e5m2x2", "float8 instructions", 89},
    {".e4m3.e", "float8 instructions", 89},
    {".e5m2.e", "float8 instructions", 89},
};

/* CUDA's headers declare these only for such a GPU. */
static const feature declarations[] = {
    {"__cluster_dims__ is not supported", "clusters", 90},
    {"has no member \"cluster_group\"", "clusters", 90},
    {"has no member \"this_cluster\"", "clusters", 90},
    {"identifier \"cluster_group\"", "clusters", 90},
    {"identifier \"this_cluster\"", "clusters", 90},
    {"identifier \"__cluster", "clusters", 90},
    {"has no member \"cp_async_bulk", "TMA copies", 90},
    {"has no member \"memcpy_async_tx\"", "TMA copies", 90},
    {"has no member \"fence_proxy_async", "TMA copies", 90},
    {"\"cuda::device\" has no member \"experimental\"", "TMA copies", 90},
    {"has no member \"barrier_arrive_tx\"", "transaction barriers", 90},
    {"has no member \"barrier_expect_tx\"", "transaction barriers", 90},
    {"identifier \"cudaGridDependencySynchronize\"", "dependent launches", 90},
    {"identifier \"cudaTriggerProgrammaticLaunchCompletion\"", "dependent launches", 90},
};

static bool has_feature(const cpl_compilation *job, feature wanted) {
    char *suffix;
    long architecture = strtol(job->architecture, &suffix, 10);
    if (!wanted.is_specific)
        return architecture >= wanted.architecture;
    /* Later variants have some of these, so ptxas is left to judge. */
    return *suffix && (architecture == wanted.architecture ||
                       (architecture > wanted.architecture && strcmp(wanted.name, "wgmma") != 0));
}

/* Comments and the names of files do not count. */
static bool has_instruction(const char *ptx, const char *text) {
    for (const char *at = ptx; (at = strstr(at, text)); at++) {
        const char *line = cpl_line_start(ptx, at);
        if (!memmem(line, (size_t)(at - line), "//", 2) && !memchr(line, '"', (size_t)(at - line)))
            return true;
    }
    return false;
}

/* `text` is PTX or a log. The result has no name if the job's architecture has all that it uses. */
static feature lacking_feature(const cpl_compilation *job, const char *text) {
    for (size_t i = 0; i < CPL_COUNT(instructions); i++)
        if (!has_feature(job, instructions[i]) && has_instruction(text, instructions[i].text))
            return instructions[i];
    /* libcu++ calls an undefined function in place of an instruction that the GPU lacks. */
    static const char *const stubs[] = {"_is_not_supported_before_SM_",
                                        "_is_only_supported_on_SM_"};
    for (size_t i = 0; i < CPL_COUNT(stubs); i++) {
        const char *found = strstr(text, stubs[i]);
        char *suffix;
        int architecture = found ? (int)strtol(found + strlen(stubs[i]), &suffix, 10) : 0;
        if (found)
            return (feature){NULL, "a function of libcu++", architecture, *suffix == 'a'};
    }
    return (feature){0};
}

static feature blamed_feature(const cpl_compilation *job, const char *log) {
    for (size_t i = 0; i < CPL_COUNT(declarations); i++)
        if (!has_feature(job, declarations[i]) && strstr(log, declarations[i].text))
            return declarations[i];
    /* Only ptxas's lines name instructions, where the others quote source. */
    const char *assembler = strstr(log, "ptxas ");
    if (!assembler)
        return (feature){0};
    feature found = lacking_feature(job, assembler);
    const char *needed = text_after(job->arena, assembler, "requires .target sm_", " \n");
    if (found.name || !needed)
        return found;
    const char *name = text_after(job->arena, assembler, "'", "'\n");
    return (feature){NULL, name ? name : "an instruction", (int)strtol(needed, NULL, 10)};
}

static const char *advise_architecture(const cpl_compilation *job, feature wanted) {
    cpl_arena *arena = job->arena;
    int needed = wanted.architecture, device = job->recipe.target.architecture;
    const char *target = cpl_arena_printf(arena, "sm_%d%s", needed, wanted.is_specific ? "a" : "");
    const char *cure = cpl_arena_printf(arena, "pass the option -arch=%s", target);
    if (device && (wanted.is_specific ? device != needed : device < needed)) {
        if (job->recipe.target.interpreted && needed <= CPL_HOPPER)
            cure =
                cpl_arena_printf(arena, "set CUPOLA_CPU_CAPABILITY=9.0%s%s",
                                 wanted.is_specific ? " and " : "", wanted.is_specific ? cure : "");
        else
            cure = cpl_arena_printf(arena, "this device, which has %d.%d, cannot run it",
                                    device / 10, device % 10);
    }
    return cpl_arena_printf(arena,
                            "The source uses %s, so it needs compute capability %d.%d (%s), but "
                            "was compiled for sm_%s; %s.",
                            wanted.name, needed / 10, needed % 10, target, job->architecture, cure);
}

bool cpl_log_blames_architecture(const cpl_compilation *job, const char *log) {
    return blamed_feature(job, log).name != NULL;
}

cupola_status cpl_check_instructions(const cpl_compilation *job, const char *ptx) {
    feature wanted = lacking_feature(job, ptx);
    if (!wanted.name)
        return CUPOLA_OK;
    const char *advice = advise_architecture(job, wanted);
    cpl_error_set("%s does not compile. %s", job->file_name, advice);
    cpl_error_set_log(cpl_arena_printf(job->arena, "error: %s\n", advice));
    return CUPOLA_ERROR_COMPILE;
}

/* Headers. */

const char *cpl_log_missing_header(cpl_arena *arena, const char *log) {
    const char *header = text_after(arena, log, "open source file \"", "\"\n");
    if (header)
        return header;
    header = text_after(arena, log, "fatal error: ", ":\n");
    return header && strstr(log, cpl_arena_printf(arena, "%s: No such file", header)) ? header
                                                                                      : NULL;
}

static bool is_cudas_own(const char *header) {
    static const char *const prefixes[] = {"cuda/",     "cub/",   "thrust/",
                                           "cuComplex", "curand", "cooperative_groups",
                                           "crt/",      "nv/",    "mma.h"};
    for (size_t i = 0; i < CPL_COUNT(prefixes); i++)
        if (cpl_starts_with(header, prefixes[i]))
            return true;
    return cpl_name_is_among(
        header, " cuda.h cuda_runtime.h cuda_runtime_api.h cuda_fp16.h cuda_bf16.h cuda_fp8.h "
                "cuda_pipeline.h ");
}

/* NULL if the header is installed, where only nvcc looks. */
static const char *advise_header(const cpl_compilation *job, const char *header) {
    cpl_arena *arena = job->arena;
    if (cpl_wheels_find_header(arena, job->toolkit, header))
        return NULL;
    const char *package = cpl_wheels_package_of(arena, job->toolkit, header);
    if (package)
        return cpl_arena_printf(arena, "%s comes with `pip install %s`.", header, package);
    if (cpl_starts_with(header, "nvToolsExt"))
        return cpl_arena_printf(arena, "Include <nvtx3/%s>, which comes with `pip install %s`.",
                                header, cpl_wheels_package_of(arena, job->toolkit, "nvtx3/"));
    if (is_cudas_own(header))
        return cpl_arena_printf(arena, "CUDA's headers come with `pip install \"cupola[cu%d]\"`.",
                                job->toolkit->major);
    return cpl_arena_printf(arena, "If %s is a header of yours, name its folder in include_dirs.",
                            header);
}

/* nvcc. */

static bool lacks_host_name(const char *log) {
    static const char before[] = "identifier \"";
    static const char names[] =
        " FILE fopen fprintf sprintf snprintf stderr stdout puts exit abort rand srand drand48 "
        "atoi atof calloc realloc strcmp strlen memcmp getenv time timeval cout cerr endl string "
        "vector ifstream ofstream EXIT_SUCCESS EXIT_FAILURE cudaMemcpy cudaMemcpyToSymbol "
        "cudaMemset cudaMallocManaged cudaMallocHost cudaDeviceSynchronize cudaSetDevice "
        "cudaStreamSynchronize cudaStreamCreate cudaEventCreate cudaLaunchKernel "
        "cudaGetDeviceProperties ";
    for (const char *at = log; (at = strstr(at, before));) {
        at += strlen(before);
        if (cpl_lexeme_is_among((cpl_lexeme){CPL_LEXEME_WORD, at, strcspn(at, "\"")}, names))
            return true;
    }
    return false;
}

static bool blames_layout(const char *log) {
    /* The first is what NVRTC says of __CUPOLA_NVCC_ONLY. */
    return strstr(log, "__cupola_layout_needs_nvcc") || strstr(log, "error: unknown attribute");
}

static bool blames_gcc_extension(const char *log) {
    return strstr(log, "[]\" is not allowed") || strstr(log, "identifier \"typeof\"") ||
           strstr(log, "identifier \"__builtin_") || strstr(log, "identifier \"__atomic_");
}

bool cpl_log_asks_for_nvcc(const cpl_compilation *job, const char *log) {
    /* The log quotes the line, and angle brackets are for the system's headers. */
    const char *header = cpl_log_missing_header(job->arena, log);
    if (header && !is_cudas_own(header) &&
        (strstr(log, cpl_arena_printf(job->arena, "<%s>", header)) ||
         cpl_wheels_find_header(job->arena, job->toolkit, header)))
        return true;
    return (job->outline.uses & CPL_USES_HOST_CODE) || blames_layout(log) || lacks_host_name(log) ||
           blames_gcc_extension(log) || strstr(log, "JIT mode") ||
           strstr(log, "\"std\" has no member") ||
           ((job->outline.uses & CPL_USES_THRUST) && strstr(log, "thrust")) ||
           ((job->outline.uses & CPL_USES_HOST_HEADERS) &&
            (strstr(log, "\"cub\" has no member") || strstr(log, "is not a template")));
}

/* NVRTC says the first of a host function's launches too. */
bool cpl_log_asks_for_linking(const cpl_compilation *job, const char *log) {
    return (strstr(log, "device-side kernel launch") &&
            !(job->outline.uses & CPL_USES_HOST_CODE)) ||
           strstr(log, "requires separate compilation mode") ||
           strstr(log, "Unresolved extern function 'cuda") ||
           strstr(log, "Unresolved extern function '__cudaCDP");
}

const char *cpl_log_nvcc_fault(const cpl_compilation *job, const char *log) {
    cpl_arena *arena = job->arena;
    if (strstr(log, "Failed to preprocess host compiler") || strstr(log, "'cc1plus'") ||
        strstr(log, "‘cc1plus’"))
        return "nvcc needs g++, which was not found. Install it, as with `apt install g++` or "
               "`conda install gxx`, or name one with the option -ccbin.";
    const char *newest = text_after(arena, log, "gcc versions later than ", " \n");
    if (newest)
        return cpl_arena_printf(arena,
                                "This g++ is too new for nvcc. Install g++ %s or older, and name "
                                "it with the option -ccbin=g++-%s or with $NVCC_CCBIN; or try the "
                                "option -allow-unsupported-compiler.",
                                newest, newest);
    const char *nvcc = strstr(log, "Unsupported .version") || strstr(log, "cicc: ") ||
                               strstr(first_error(arena, log), "/nvidia/cu13/")
                           ? cpl_nvcc_find(job)
                           : NULL;
    const char *releases = nvcc ? cpl_wheels_mismatch(arena, nvcc) : NULL;
    return releases ? cpl_arena_printf(arena,
                                       "nvcc's wheels are of different releases (%s). `pip install "
                                       "\"cupola[nvcc]\"` installs a set that fits together.",
                                       releases)
                    : NULL;
}

static const char *advise_nvcc(const cpl_compilation *job, const char *log) {
    if (job->recipe.builtin || !cpl_log_asks_for_nvcc(job, log) || cpl_nvcc_find(job))
        return NULL;
    const char *reason =
        blames_layout(log)
            ? "NVRTC would lay this type out otherwise than nvcc does. It follows an __align__ or "
              "__attribute__ directly after `struct`; other forms need nvcc"
            : "Host code, the system's headers, GCC's extensions, and most of Thrust and of the "
              "C++ library need nvcc";
    return cpl_arena_printf(job->arena, "%s, which was not found. %s.", reason,
                            cpl_program_cure(job->toolkit, "nvcc"));
}

static const char *advise(const cpl_compilation *job, const char *log) {
    const char *header = cpl_log_missing_header(job->arena, log);
    if (header)
        return advise_header(job, header);
    feature wanted = blamed_feature(job, log);
    if (wanted.name)
        return advise_architecture(job, wanted);
    if (cpl_log_asks_for_linking(job, log) && !job->flags.relocatable)
        return "A kernel that launches kernels needs relocatable code; pass the option -rdc=true.";
    if (strstr(log, "Unresolved extern function"))
        return "Link the source that defines it: give Module a list of sources, or use "
               "DynamicModule.";
    if (strstr(log, "invalid value for --gpu-architecture") && job->toolkit->major > 12 &&
        strtol(job->architecture, NULL, 10) < cpl_toolkit_oldest_architecture(job->toolkit->major))
        return "GPUs older than compute capability 7.5 need CUDA 12's compiler: "
               "`pip install \"cupola[cu12]\"`.";
    return cpl_log_nvcc_fault(job, log);
}

cupola_status cpl_refuse_source(const cpl_compilation *job, const char *log) {
    const char *advice = advise(job, log), *for_nvcc = advise_nvcc(job, log);
    cpl_error_set("%s does not compile: %s%s%s%s%s", job->file_name, first_error(job->arena, log),
                  advice ? "\n" : "", advice ? advice : "", for_nvcc ? "\n" : "",
                  for_nvcc ? for_nvcc : "");
    cpl_error_set_log(log);
    return CUPOLA_ERROR_COMPILE;
}
