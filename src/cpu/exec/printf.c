/* printf in a kernel. Each argument lies in a buffer, aligned to its size. */
#include "cpu/exec/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELD_WIDTH = 1 << 16, MAX_OUTPUT_BYTES = 1 << 20 };

typedef struct printing {
    cpl_cpu_warp *warp;
    const cpl_cpu_op *op;
    uint32_t lane, argument_count;
    uint64_t next_argument;
    cpl_text text;
    bool has_faulted;
} printing;

bool cpl_read_string(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lane, uint64_t address,
                     size_t limit, cpl_text *text) {
    for (size_t i = 0; i < limit; i++) {
        const char *character =
            cpl_locate(warp, op, lane, PTX_GENERIC, address + i, 1, ACCESS_READ);
        if (!character || !*character)
            return character != NULL;
        cpl_text_append(text, character, 1);
    }
    return true;
}

static uint64_t take_argument(printing *state, uint32_t bytes) {
    uint64_t address = (state->next_argument + bytes - 1) & ~(uint64_t)(bytes - 1), value = 0;
    const char *from =
        cpl_locate(state->warp, state->op, state->lane, PTX_GENERIC, address, bytes, ACCESS_READ);
    if (from)
        memcpy(&value, from, bytes);
    state->has_faulted |= !from;
    state->next_argument = address + bytes;
    state->argument_count++;
    return value;
}

static int take_field_size(printing *state, const char **format) {
    char *end = (char *)*format + 1;
    long size = **format == '*' ? (int32_t)take_argument(state, 4) : strtol(*format, &end, 10);
    *format = end;
    return (int)(size > MAX_FIELD_WIDTH ? MAX_FIELD_WIDTH : size < -MAX_FIELD_WIDTH ? 0 : size);
}

/* Prints the conversion that starts at the "%", and gives its end. */
static const char *convert(printing *state, const char *start) {
    int flags = (int)strspn(start + 1, "-+ #0");
    const char *at = start + 1 + flags;
    int width = take_field_size(state, &at), precision = -1;
    if (*at == '.') {
        at++;
        precision = take_field_size(state, &at);
    }
    int shorts = (int)strspn(at, "h"), longs = (int)strspn(at + shorts, "lzjt");
    at += shorts + longs;
    bool is_integer = *at && strchr("diouxX", *at);
    char format[24];
    snprintf(format, sizeof format, "%%%.*s*.*%s%c", flags < 8 ? flags : 8, start + 1,
             !is_integer  ? ""
             : longs      ? "ll"
             : shorts > 1 ? "hh"
             : shorts     ? "h"
                          : "",
             *at);
    cpl_text *text = &state->text;
    if (is_integer && longs) {
        cpl_text_printf(text, format, width, precision, (long long)take_argument(state, 8));
    } else if (is_integer || *at == 'c') {
        cpl_text_printf(text, format, width, precision, (int)take_argument(state, 4));
    } else if (*at && strchr("eEfFgGaA", *at)) {
        cpl_text_printf(text, format, width, precision,
                        cpl_float_value(take_argument(state, 8), PTX_f64));
    } else if (*at == 'p') {
        cpl_text_printf(text, format, width, precision, cpl_host_pointer(take_argument(state, 8)));
    } else if (*at == 's') {
        cpl_text string = {0};
        uint64_t address = take_argument(state, 8);
        state->has_faulted |= address && !cpl_read_string(state->warp, state->op, state->lane,
                                                          address, (size_t)precision, &string);
        cpl_text_printf(text, format, width, precision,
                        address ? cpl_text_string(&string) : "(null)");
        cpl_text_free(&string);
    } else {
        cpl_text_append(text, start, *at == '%' ? 1 : (size_t)(at - start) + (*at != '\0'));
    }
    return at + (*at != '\0');
}

static void publish(cpl_cpu_launch *launch, const cpl_text *text) {
    pthread_mutex_lock(&launch->lock);
    cpl_text_append(&launch->output, cpl_text_string(text), text->length);
    if (launch->output.length > MAX_OUTPUT_BYTES) {
        fwrite(launch->output.data, 1, launch->output.length, stdout);
        fflush(stdout);
        cpl_text_free(&launch->output);
    }
    pthread_mutex_unlock(&launch->lock);
}

cpl_cpu_flow cpl_cpu_step_printf(cpl_cpu_warp *warp, const cpl_cpu_op *op, uint32_t lanes) {
    FOR_LANES(lane, lanes) {
        printing state = {warp, op, lane, .next_argument = cpl_builtin_integer(warp, op, lane, 1)};
        cpl_text format = {0};
        uint64_t address = cpl_builtin_integer(warp, op, lane, 0);
        state.has_faulted = address && !cpl_read_string(warp, op, lane, address, SIZE_MAX, &format);
        for (const char *at = cpl_text_string(&format); *at && !state.has_faulted;) {
            size_t plain = strcspn(at, "%");
            cpl_text_append(&state.text, at, plain);
            at = at[plain] ? convert(&state, at + plain) : at + plain;
        }
        if (!state.has_faulted)
            publish(warp->block->launch, &state.text);
        cpl_text_free(&format);
        cpl_text_free(&state.text);
        if (state.has_faulted)
            return FLOW_STOP;
        cpl_builtin_return(warp, op, lane, address ? state.argument_count : UINT32_MAX);
    }
    return FLOW_NEXT;
}
