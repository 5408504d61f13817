/* Which kernels wait for their whole grid, from each compiler, in each format and from the cache.
 */
#include "check.h"

#include "base/file.h"

#include <cupola/compile.h>

#define NONE CUPOLA_GRID_SYNC_NONE
#define CONDITIONAL CUPOLA_GRID_SYNC_CONDITIONAL
#define NEEDED CUPOLA_GRID_SYNC_NEEDED

static const char preamble[] =
    "#include <cooperative_groups.h>\n"
    "using namespace cooperative_groups;\n"
    "__device__ __noinline__ void own() { this_grid().sync(); }\n"
    "__device__ __noinline__ void handed(grid_group &g) { g.sync(); }\n"
    "__device__ __noinline__ void deep(int n) { if (n) { deep(n - 1); own(); } }\n"
    "__device__ __noinline__ void leave(int n) { if (n) asm volatile(\"exit;\"); }\n"
    "__device__ __noinline__ int rank(grid_group &g) { return g.thread_rank(); }\n";

static const struct {
    const char *body;
    cupola_grid_sync expected;
} cases[] = {
    {"*x = 1; __syncthreads();", NONE},
    {"*x = g.thread_rank() + g.size();", NONE},
    {"*x = g.is_valid();", NONE},
    {"*x = rank(g); this_thread_block().sync(); if (n) __trap();", NONE},
    {"g.sync();", NEEDED},
    {"sync(g);", NEEDED},
    {"if (threadIdx.x < n) x[n] = 1; g.sync(); *x = 2; g.sync();", NEEDED},
    {"if (n) { *x = 1; g.sync(); x[1] = 1; } else { g.sync(); x[2] = 2; }", NEEDED},
    {"for (int i = 0; i < 1000; i++) { x[i]++; g.sync(); }", NEEDED},
    {"do { ++*x; g.sync(); } while (*x < n);", NEEDED},
    {"for (int i = 0; i < n; i++) x[i]++; g.sync();", NEEDED},
    {"auto token = g.barrier_arrive(); *x = 1; g.barrier_wait((decltype(token) &&)token);", NEEDED},
    {"if (n < 0) __trap(); g.sync();", NEEDED},
    {"own();", NEEDED},
    {"handed(g);", NEEDED},
    {"do handed(g); while (++*x < n);", NEEDED},
    {"for (int i = 0; i < n; i++) { x[i]++; g.sync(); }", CONDITIONAL},
    {"while (*x < n) { ++*x; g.sync(); }", CONDITIONAL},
    {"do { if (++*x == 7) g.sync(); } while (*x < n);", CONDITIONAL},
    {"for (;;) if (atomicAdd(x, 1) == n) g.sync();", CONDITIONAL},
    {"for (int i = 0; i < n; i++) handed(g);", CONDITIONAL},
    {"leave(n); g.sync();", CONDITIONAL},
    {"if (g.is_valid()) g.sync(); else details::sync_grids_arrive((unsigned *)x);", CONDITIONAL},
    {"if (n) g.sync();", CONDITIONAL},
    {"if (n) return; g.sync();", CONDITIONAL},
    {"for (int i = 0; i < n; i++) x[i]++; if (n > 5) g.sync();", CONDITIONAL},
    {"if (n) own();", CONDITIONAL},
    {"deep(n);", CONDITIONAL},
    {"if (g.is_valid()) g.sync();", CONDITIONAL},
    {"for (int i = 0; i < n; i++) { x[i]++; if (g.is_valid()) g.sync(); }", CONDITIONAL},
    {"for (int i = 0; i < n; i++) { if (!x[i]) __trap(); if (g.is_valid()) g.sync(); }",
     CONDITIONAL},
    {"for (int i = 0; i < n; i++) { x[i]++; if (g.is_valid()) handed(g); }", CONDITIONAL},
};

static const char *source_of_cases(cpl_arena *arena, const char *ending) {
    cpl_text text = {0};
    cpl_text_add(&text, preamble);
    for (size_t i = 0; i < CPL_COUNT(cases); i++)
        cpl_text_printf(&text, "__global__ void k%zu(int *x, int n) { auto g = this_grid(); %s }\n",
                        i, cases[i].body);
    cpl_text_add(&text, ending);
    return cpl_arena_take(arena, &text);
}

static cupola_grid_sync sync_of(const cupola_binary *binary, const char *name) {
    const cupola_signature *signature = NULL;
    CHECK_OK(cupola_binary_find_kernel(binary, name, &signature));
    return signature->grid_sync;
}

static void check_cases(cpl_arena *arena, const cupola_binary *binary) {
    for (size_t i = 0; i < CPL_COUNT(cases); i++) {
        cupola_grid_sync found = sync_of(binary, cpl_arena_printf(arena, "k%zu", i));
        if (found != cases[i].expected)
            fprintf(stderr, "%d for: %s\n", (int)found, cases[i].body);
        CHECK(found == cases[i].expected);
    }
}

static void test_compiled(cpl_arena *arena, const char *ending, cupola_compile_options options) {
    for (int cached = 0; cached < 2; cached++) {
        cupola_binary *binary = NULL, *loaded = NULL;
        CHECK_OK(cupola_compile(source_of_cases(arena, ending), &options, &binary));
        CHECK(cupola_binary_was_cached(binary) == cached);
        check_cases(arena, binary);
        if (options.format == CUPOLA_FORMAT_PTX) {
            CHECK_OK(cupola_binary_from_image(cupola_binary_image(binary),
                                              cupola_binary_size(binary), &loaded));
            check_cases(arena, loaded);
        }
        cupola_binary_release(loaded);
        cupola_binary_release(binary);
    }
}

static void test_debug_code(cpl_arena *arena, cupola_compile_options options) {
    cupola_binary *binary = NULL;
    options.flags = (const char *[]){"-G", NULL};
    CHECK_OK(cupola_compile(source_of_cases(arena, ""), &options, &binary));
    for (size_t i = 0; i < CPL_COUNT(cases); i++)
        CHECK(sync_of(binary, cpl_arena_printf(arena, "k%zu", i)) ==
              (cases[i].expected == NONE ? NONE : CONDITIONAL));
    cupola_binary_release(binary);
}

static void test_a_barrier_in_another_source(cupola_compile_options options) {
    cupola_binary *parts[2] = {0}, *linked = NULL;
    options.relocatable = true;
    CHECK_OK(cupola_compile("__device__ void own(); __global__ void k() { own(); }", &options,
                            &parts[0]));
    CHECK_OK(cupola_compile(preamble, &options, &parts[1]));
    CHECK_OK(cupola_binary_link(parts, 2, &linked));
    CHECK(sync_of(parts[0], "k") == NONE && sync_of(linked, "k") == NEEDED);
    cupola_binary_release(parts[0]);
    cupola_binary_release(parts[1]);
    cupola_binary_release(linked);
}

int main(void) {
    cpl_arena arena = {0};
    cupola_compile_options options = {sizeof options, .architecture = 90};
    CHECK_OK(cpl_folder_make_temporary(&arena, &options.cache_dir));
    test_compiled(&arena, "", options);
    test_a_barrier_in_another_source(options);
    char *nvcc = NULL;
    if (cupola_compiler_find_program("nvcc", &nvcc) == CUPOLA_OK)
        test_compiled(&arena, "#include <vector>\nstd::vector<int> host;\n", options);
    free(nvcc);
    options.format = CUPOLA_FORMAT_PTX;
    options.flags = (const char *[]){"-lineinfo", NULL};
    test_compiled(&arena, "", options);
    test_debug_code(&arena, options);
    cpl_folder_remove(options.cache_dir);
    cpl_arena_free(&arena);
    return EXIT_SUCCESS;
}
