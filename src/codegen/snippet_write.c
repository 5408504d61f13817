/* Sets a user's text between the pieces that the snippet headers in kernels/cupola provide. */
#include "codegen/snippet.h"

#include <string.h>

/* Messages then give the part's name and the user's own line within it. */
static void add_part(cpl_text *source, const char *part, const char *text, size_t length) {
    cpl_text_printf(source, "\n#line 1 \"%s\"\n", part);
    cpl_text_append(source, text, length);
    cpl_text_add(source, "\n");
}

static void add_text(cpl_text *source, const char *part, const char *text) {
    add_part(source, part, text, strlen(text));
}

static void begin_source(cpl_text *source, const cpl_snippet_text *text, const char *header) {
    cpl_text_printf(source, "#include \"cupola/%s.cuh\"", header);
    add_text(source, "preamble", text->preamble);
}

static bool has_parameter_n(const cpl_snippet_text *text) {
    for (int p = 0; p < text->parameter_count; p++)
        if (text->parameter[p].length == 1 && *text->parameter[p].name == 'n')
            return true;
    return false;
}

static const char kernel_head[] = "extern \"C\" __global__";
static const char range_parameters[] = ", long cupola_start, long cupola_stop, long cupola_step";

static void begin_function(cpl_text *source, const cpl_snippet_text *text, const char *head,
                           const char *symbol, const char *suffix, const char *more_parameters) {
    cpl_text_printf(source, "%s void %s%s(", head, symbol, suffix);
    add_part(source, "parameters", text->parameters, (size_t)text->parameters_length);
    cpl_text_printf(source, ", const long cupola_size%s) {\n", more_parameters);
    if (!has_parameter_n(text))
        cpl_text_add(source, "[[maybe_unused]] const long n = cupola_size;\n");
}

static void call_loop(cpl_text *source, const cpl_snippet_text *text, const char *range) {
    cpl_text_add(source, "cupola_loop(");
    for (int p = 0; p < text->parameter_count; p++)
        cpl_text_printf(source, "%.*s, ", text->parameter[p].length, text->parameter[p].name);
    cpl_text_printf(source, "cupola_size, %s); }\n", range);
}

/* Both kernels call one loop, so that a mistake in it is reported once. */
void cpl_snippet_write_elementwise(cpl_text *source, const cpl_snippet_text *text,
                                   const char *symbol) {
    begin_source(source, text, "snippet");
    begin_function(source, text, "__device__ __forceinline__", "cupola_loop", "", range_parameters);
    cpl_text_add(source, "CUPOLA_THREAD_NAMES");
    add_text(source, "before_loop", text->before_loop);
    cpl_text_add(source, "; CUPOLA_FOR_EACH_INDEX {");
    add_text(source, "operation", text->body);
    cpl_text_add(source, "; }");
    add_text(source, "after_loop", text->after_loop);
    cpl_text_add(source, "; }\n");
    begin_function(source, text, kernel_head, symbol, "", "");
    call_loop(source, text, "0, cupola_size, 1");
    begin_function(source, text, kernel_head, symbol, "_range", range_parameters);
    call_loop(source, text, "cupola_start, cupola_stop, cupola_step");
}

static void list_arrays(cpl_text *source, const cpl_snippet_text *text, bool as_parameters) {
    for (int p = 0; p < text->parameter_count; p++) {
        const cpl_snippet_parameter *parameter = &text->parameter[p];
        if (parameter->is_pointer && parameter->mentioned)
            cpl_text_printf(source,
                            as_parameters              ? ", auto %.*s"
                            : parameter->looks_written ? ", %.*s"
                                                       : ", cupola::read_only(%.*s)",
                            parameter->length, parameter->name);
    }
}

/* The lambda's copies are const, so an operation that changes a parameter does not compile. */
void cpl_snippet_write_vectors(cpl_text *source, const cpl_snippet_text *text, const char *symbol) {
    begin_source(source, text, "snippet_vectors");
    begin_function(source, text, kernel_head, symbol, "", "");
    cpl_text_add(source, "cupola::run_on_vectors(cupola_size, [=](const long i");
    list_arrays(source, text, true);
    cpl_text_add(source, ") {");
    add_text(source, "operation", text->body);
    cpl_text_add(source, "; }");
    list_arrays(source, text, false);
    cpl_text_add(source, "); }\n");
}

void cpl_snippet_write_reduction(cpl_text *source, const cpl_snippet_text *text,
                                 const char *symbol) {
    begin_source(source, text, "snippet_reduce");
    cpl_text_printf(source, "typedef %s out_type;\n", text->type_name);
    begin_function(source, text, kernel_head, symbol, "",
                   ", long cupola_start, long cupola_step, long cupola_steps, void *cupola_result, "
                   "unsigned *cupola_counters, char *cupola_partials");
    cpl_text_add(source, "cupola::reduce_snippet(cupola_start, cupola_step, cupola_steps, "
                         "(out_type *)cupola_result, {cupola_counters, cupola_partials},\n"
                         "[&](long i) -> out_type { return (");
    add_text(source, "map", text->body);
    cpl_text_add(source, "); }, [&]() -> out_type { return");
    add_text(source, "neutral", text->neutral);
    cpl_text_add(source, "; }, [&](out_type a, out_type b) -> out_type { return (");
    add_text(source, "reduce", text->reduce);
    cpl_text_add(source, "); });\n"
                         "static_assert(sizeof(out_type) == CUPOLA_RESULT_BYTES, \"the result's "
                         "type and its dtype differ in size\"); }\n");
}
