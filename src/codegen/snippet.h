/* The text of a user's elementwise or reduction kernel, and what can be told from reading it. */
#ifndef CPL_CODEGEN_SNIPPET_H
#define CPL_CODEGEN_SNIPPET_H

#include "base/text.h"

enum { CPL_MAX_SNIPPET_PARAMETERS = 128 };

typedef struct cpl_snippet_parameter {
    const char *name; /* within the parameter list, and not terminated */
    int length;
    bool is_pointer;
    bool only_at_i;     /* the body mentions it as name[i] and in no other way */
    bool looks_written; /* a guess: a function may write through a reference too */
    bool mentioned;
} cpl_snippet_parameter;

/* Strings are never NULL. */
typedef struct cpl_snippet_text {
    /* What cpl_snippet_read finds. */
    int parameter_count, parameters_length;
    cpl_snippet_parameter parameter[CPL_MAX_SNIPPET_PARAMETERS];
    bool branches;      /* the body may skip some of its accesses */
    bool suits_vectors; /* as far as reading can tell; compiling decides */

    const char *name, *parameters, *preamble;
    const char *body; /* the operation, or a reduction's map */
    const char *before_loop, *after_loop;
    const char *type_name, *neutral, *reduce; /* of a reduction */
} cpl_snippet_text;

cupola_status cpl_snippet_read(cpl_snippet_text *text);
bool cpl_snippet_name_is_identifier(const char *name);
/* An identifier that resembles `name`, whatever that is, and clashes with nothing. */
void cpl_snippet_write_safe_symbol(cpl_text *symbol, const char *name);

/* After the user's parameters, the kernels take:
 *   elementwise: `symbol` a count, and `symbol`_range a count, start, stop and step;
 *   vectors: a count;
 *   reduction: a count, start, step and number of steps, the result, counters and partials. */
void cpl_snippet_write_elementwise(cpl_text *source, const cpl_snippet_text *text,
                                   const char *symbol);
void cpl_snippet_write_vectors(cpl_text *source, const cpl_snippet_text *text, const char *symbol);
void cpl_snippet_write_reduction(cpl_text *source, const cpl_snippet_text *text,
                                 const char *symbol);

#endif
