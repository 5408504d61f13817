/* A growing string. Start from {0}. A failed append is remembered, so check once at the end. */
#ifndef CPL_BASE_TEXT_H
#define CPL_BASE_TEXT_H

#include "base/error.h"

#include <string.h>

typedef struct cpl_text {
    char *data;
    size_t length, capacity;
    bool failed;
} cpl_text;

void cpl_text_append(cpl_text *text, const char *bytes, size_t length);
void cpl_text_add(cpl_text *text, const char *string);
void cpl_text_printf(cpl_text *text, const char *format, ...) CPL_PRINTF(2);

/* The terminated contents; never NULL. */
const char *cpl_text_string(const cpl_text *text);
cupola_status cpl_text_status(const cpl_text *text);
void cpl_text_free(cpl_text *text);

static inline bool cpl_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

#endif
