#include "base/text.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool make_room(cpl_text *text, size_t extra) {
    if (!text->failed)
        text->failed = cpl_reserve((void *)&text->data, &text->capacity, text->length + extra + 1,
                                   1) != CUPOLA_OK;
    return !text->failed;
}

void cpl_text_append(cpl_text *text, const char *bytes, size_t length) {
    if (length == 0 || !make_room(text, length))
        return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void cpl_text_add(cpl_text *text, const char *string) {
    cpl_text_append(text, string, strlen(string));
}

void cpl_text_printf(cpl_text *text, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    if (length > 0 && make_room(text, (size_t)length)) {
        vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
        text->length += (size_t)length;
    }
    va_end(again);
    va_end(arguments);
}

const char *cpl_text_string(const cpl_text *text) {
    return text->data ? text->data : "";
}

cupola_status cpl_text_status(const cpl_text *text) {
    if (text->failed)
        return cpl_fail(CUPOLA_ERROR_OUT_OF_MEMORY, "out of host memory while building text");
    return CUPOLA_OK;
}

void cpl_text_free(cpl_text *text) {
    free(text->data);
    *text = (cpl_text){0};
}
