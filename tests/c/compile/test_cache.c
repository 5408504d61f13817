/* The disk cache never gives a wrong kernel or a failure, whatever happens to its files. */
#include "check.h"

#include "base/file.h"
#include "compile/cache.h"
#include "compile/compile.h"

#include <dlfcn.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static cpl_arena arena;
static const char *scratch;

static const char *fresh_root(const char *name) {
    const char *root = cpl_arena_printf(&arena, "%s/%s", scratch, name);
    setenv("CUPOLA_CACHE_DIR", root, 1);
    return cpl_arena_printf(&arena, "%s/cupola-kernels-%u", root, geteuid());
}

static void save(const char *path, const char *text, size_t size) {
    unlink(path);
    CHECK(cpl_file_write(AT_FDCWD, path, text, size));
}

/* Compiles a kernel that stores VALUE, checks that it stores `expected`, and tells if it was a hit.
 */
static bool hits(const char *preamble, const char *flag, int expected) {
    cupola_compile_options options = {sizeof options, .flags = (const char *[]){flag, NULL},
                                      .format = CUPOLA_FORMAT_PTX, .extern_c = true};
    cupola_binary *binary = NULL;
    CHECK_OK(cupola_compile(
        cpl_arena_printf(&arena, "%s\n__global__ void k(int *x) { *x = VALUE; }", preamble),
        &options, &binary));
    CHECK(strstr(cupola_binary_image(binary), cpl_arena_printf(&arena, ", %d;", expected)));
    CHECK(cupola_binary_kernel(binary, 0)->parameters[0].dtype == CUPOLA_INT32);
    bool was_cached = cupola_binary_was_cached(binary);
    cupola_binary_release(binary);
    return was_cached;
}

static void in_child(void (*work)(void), int expected_status) {
    pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child &&
          (status & 0x7F) + (status >> 8) == expected_status);
}

static bool nvrtc_is_loaded(void) {
    return dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) ||
           dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD);
}

static void compile_first(void) {
    CHECK(!hits("", "-DVALUE=101", 101) && nvrtc_is_loaded());
}

static void preload(void) {
    cpl_compiler_preload_end(cpl_compiler_preload_begin());
}

static void preload_for_new_cache(void) {
    preload();
    CHECK(nvrtc_is_loaded());
}

static void compile_without_toolkit(void) {
    setenv("CUPOLA_SYSTEM_CUDA", "0", 1);
    unsetenv("CUPOLA_CUDA_HOME");
    cupola_binary *binary;
    CHECK_FAILS(cupola_compile("", NULL, &binary), CUPOLA_ERROR_MISSING_LIBRARY, "pip install");
}

/* Runs first, while this process has not looked for NVRTC. */
static void test_a_hit_needs_no_compiler(void) {
    fresh_root("first");
    in_child(compile_without_toolkit, 0);
    in_child(preload_for_new_cache, 0);
    in_child(compile_first, 0);
    preload();
    CHECK(hits("", "-DVALUE=101", 101) && !nvrtc_is_loaded());
}

static void test_every_input_counts(void) {
    fresh_root("inputs");
    cpl_folder_make("near");
    cpl_folder_make("far");
    save("far/outer.h", "#include \"inner.h\"\n", 19);
    save("far/inner.h", "#define VALUE 201\n", 18);
    const char *include = "#include \"outer.h\"";
    CHECK(!hits(include, "-Ifar", 201) && hits(include, "-Ifar", 201));
    save("far/inner.h", "#define VALUE 202\n", 18);
    CHECK(!hits(include, "-Ifar", 202));
    save("outer.h", "#define VALUE 203\n", 18);
    CHECK(!hits(include, "-Ifar", 203));
    CHECK(!hits("", "-include=outer.h", 203));
    save("outer.h", "#define VALUE 204\n", 18);
    CHECK(!hits("", "-include=outer.h", 204));

    const char *computed = "#define NAME \"outer.h\"\n#include NAME";
    CHECK(!hits(computed, "", 204) && !hits(computed, "", 204));
    const char *optional = "#if __has_include(<late.h>)\n#define VALUE 206\n"
                           "#else\n#define VALUE 205\n#endif";
    CHECK(!hits(optional, "-Inear", 205) && hits(optional, "-Inear", 205));
    save("near/late.h", "", 0);
    CHECK(!hits(optional, "-Inear", 206));
}

/* The rest work on entries directly, which spares the compiles. */

static cpl_digest key_of(int number) {
    cpl_sha256 hash = cpl_sha256_start();
    cpl_sha256_add(&hash, &number, sizeof number);
    return cpl_sha256_finish(hash);
}

enum { IMAGE_BYTES = 20000 };

static void put(int number) {
    char image[IMAGE_BYTES];
    memset(image, number, sizeof image);
    cpl_digest key = key_of(number);
    cpl_cache_write(NULL, &key, &(cpl_compiled){image, sizeof image, "log"});
}

static bool has(int number) {
    cpl_arena own = {0};
    cpl_digest key = key_of(number);
    cpl_compiled entry;
    bool found = cpl_cache_read(&own, NULL, &key, &entry);
    CHECK(!found || (entry.image_size == IMAGE_BYTES && strcmp(entry.log, "log") == 0));
    for (size_t i = 0; found && i < IMAGE_BYTES; i++)
        CHECK(entry.image[i] == (char)number);
    cpl_arena_free(&own);
    return found;
}

static void test_damaged_entries(void) {
    const char *folder = fresh_root("damaged");
    const char *path = cpl_arena_printf(&arena, "%s/%s", folder, key_of(1).hex);
    put(1);
    size_t size;
    char *whole = (char *)cpl_file_read(&arena, AT_FDCWD, path, SIZE_MAX, &size);
    for (size_t at = 0; at < size; at += at < 80 ? 1 : 997) {
        save(path, whole, at);
        CHECK(!has(1));
        whole[at] ^= 1;
        save(path, whole, size);
        CHECK(!has(1));
        whole[at] ^= 1;
    }
    save(cpl_arena_printf(&arena, "%s/%s", folder, key_of(2).hex), whole, size);
    CHECK(!has(2));
    put(1);
    CHECK(has(1));
}

static void write_past_the_disk(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){IMAGE_BYTES / 2, IMAGE_BYTES / 2});
    put(1);
}

static size_t count_files(const char *folder, const char *pattern) {
    glob_t found = {0};
    glob(cpl_arena_printf(&arena, "%s/%s", folder, pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* A limit on file size fails a write halfway if its signal is ignored, and kills if it is not. */
static void test_full_disk_and_killed_writer(void) {
    const char *folder = fresh_root("full");
    signal(SIGXFSZ, SIG_IGN);
    in_child(write_past_the_disk, 0);
    CHECK(!has(1) && count_files(folder, "*") == 0);
    signal(SIGXFSZ, SIG_DFL);
    in_child(write_past_the_disk, SIGXFSZ);
    CHECK(!has(1) && count_files(folder, "*.*") == 1);
    put(1);
    CHECK(has(1));
}

static void test_concurrent_writers(void) {
    fresh_root("concurrent");
    put(1);
    for (int i = 0; i < 4; i++)
        if (fork() == 0) {
            for (int round = 0; round < 100; round++) {
                put(1);
                CHECK(has(1));
            }
            _exit(0);
        }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

static void test_size_is_bounded(void) {
    const char *folder = fresh_root("bounded");
    setenv("CUPOLA_CACHE_MAX_BYTES", "500000", 1);
    for (int number = 0; number < 100; number++) {
        put(number);
        CHECK(count_files(folder, "[0-9a-f]*") * IMAGE_BYTES <= 500000);
    }
    CHECK(!has(0) && count_files(folder, "[0-9a-f]*") >= 20);
    setenv("CUPOLA_CACHE_MAX_BYTES", "0", 1);
    put(100);
    unsetenv("CUPOLA_CACHE_MAX_BYTES");
    CHECK(!has(100));
}

static void test_unusable_folders(void) {
    const char *folder = fresh_root("shared");
    put(1);
    CHECK(has(1) && chmod(folder, 0777) == 0 && !has(1));
    put(2);
    CHECK(chmod(folder, 0700) == 0 && has(1) && !has(2));

    save("file", "", 0);
    fresh_root("file/below");
    CHECK(!hits("", "-DVALUE=301", 301));

    unsetenv("CUPOLA_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("TMPDIR", scratch, 1);
    const char *homes[] = {"missing", "file"};
    for (int i = 0; i < 2; i++) {
        setenv("HOME", homes[i], 1);
        put(i);
        CHECK(has(i) && access("missing", F_OK) != 0);
    }
}

int main(void) {
    unsetenv("CUPOLA_CACHE_MAX_BYTES");
    CHECK_OK(cpl_folder_make_temporary(&arena, &scratch));
    CHECK(chdir(scratch) == 0);
    test_a_hit_needs_no_compiler();
    test_every_input_counts();
    test_damaged_entries();
    test_full_disk_and_killed_writer();
    test_concurrent_writers();
    test_size_is_bounded();
    test_unusable_folders();
    cpl_folder_remove(scratch);
    cpl_arena_free(&arena);
    return EXIT_SUCCESS;
}
