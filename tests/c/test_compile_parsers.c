/* The compiler's parsers (source, flags, symbols, PTX and cubins) survive any input.
 *
 * As a test, this mutates real inputs from a fixed seed. With -DLIBFUZZER -fsanitize=fuzzer it is a
 * target for libFuzzer. */
#include "check.h"

#include "compile/demangle.h"
#include "compile/flags.h"
#include "compile/outline.h"

static void parse_as_source(cpl_arena *arena, const char *text, size_t size) {
    cpl_outline outline = cpl_outline_read(arena, text, size);
    for (size_t i = 0, start = 0; i < outline.landmark_count; i++) {
        CHECK(outline.landmarks[i].start >= start && outline.landmarks[i].end <= size);
        start = outline.landmarks[i].start;
    }
}

static void parse_as_flags(cpl_arena *arena, const char *text) {
    cpl_strings words = {0};
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        cpl_strings_add(arena, &words, cpl_arena_copy(arena, text, length));
    }
    cpl_flags flags = {0};
    cupola_status status = cpl_flags_read(arena, words.items, &flags);
    CHECK(status == CUPOLA_OK || status == CUPOLA_ERROR_COMPILE);
}

static void parse_as_image(const uint8_t *data, size_t size) {
    cupola_binary *binary = NULL;
    CHECK(size == 0 || cupola_binary_from_image(data, size, &binary) == CUPOLA_OK);
    for (int i = 0; binary && i < cupola_binary_kernel_count(binary); i++) {
        const cupola_signature *kernel = cupola_binary_kernel(binary, i);
        /* Launches size their buffers by this. */
        for (int j = 0; j < kernel->parameter_count; j++)
            CHECK(kernel->parameters[j].offset >= 0 && kernel->parameters[j].bytes >= 0 &&
                  kernel->parameters[j].offset + kernel->parameters[j].bytes <=
                      kernel->argument_bytes);
    }
    cupola_binary_release(binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* An allocation of its own, so that a sanitizer sees any read past the end. */
    char *text = calloc(size + 1, 1);
    CHECK(text != NULL);
    memcpy(text, data, size);
    cpl_arena arena = {0};
    parse_as_source(&arena, text, size);
    parse_as_flags(&arena, text);
    CHECK(cpl_demangle(&arena, text).name && cpl_demangle_function_argument(&arena, text).name);
    parse_as_image(data, size);
    cpl_arena_free(&arena);
    free(text);
    return 0;
}

#ifndef LIBFUZZER

enum { ROUNDS = 3000, MAX_EDITS = 6 };

static size_t random_below(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static void mutate_and_parse(const void *seed, size_t size) {
    uint8_t *data = malloc(size);
    CHECK(data != NULL);
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(data, seed, size);
        for (size_t edits = random_below(MAX_EDITS); edits > 0; edits--) {
            size_t to = random_below(size), from = random_below(size);
            size_t room = size - (to > from ? to : from);
            if (random_below(2))
                memmove(data + to, data + from, random_below(room < 16 ? room : 16) + 1);
            else
                data[to] = (uint8_t)random_below(256);
        }
        LLVMFuzzerTestOneInput(data, random_below(4) ? size : random_below(size));
    }
    free(data);
}

int main(void) {
    static const char *const texts[] = {
        "#include <math.h>\n#if __has_include(\"x.h\") /* c */\n#else\n#line 9\n#endif\n"
        "namespace a { extern \"C\" { texture<float, 2> t; __device__ char s[] = R\"x(')x\"; } }\n"
        "template <class T> __device__ T f(T x); // \\\n\n"
        "__global__ void __launch_bounds__(1'024) k(const float4 *x, float4 v, int n = 2) {}\n",
        "-DA=\"1,2\",B(x,y)=\\,\n-I\n/a b\n-Xptxas "
        "-v\n-gencode\narch=compute_90,code=sm_90a\n-O3\n--x",
        "_ZN1a1kIJdPKfELin4ESt7complexIfEEEvDpPT_PFviS1_EPA4_rVKS0_NT1_4typeE",
    };
    for (size_t i = 0; i < CPL_COUNT(texts); i++)
        mutate_and_parse(texts[i], strlen(texts[i]));
    for (cupola_format format = CUPOLA_FORMAT_CUBIN; format <= CUPOLA_FORMAT_PTX; format++) {
        cupola_compile_options options = {sizeof options, .format = format};
        cupola_binary *binary = NULL;
        CHECK_OK(cupola_compile(texts[0], &options, &binary));
        mutate_and_parse(cupola_binary_image(binary), cupola_binary_size(binary));
        cupola_binary_release(binary);
    }
    return EXIT_SUCCESS;
}

#endif
