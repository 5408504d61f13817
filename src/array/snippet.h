/* What the life of a snippet and its runs share. */
#ifndef CPL_ARRAY_SNIPPET_H
#define CPL_ARRAY_SNIPPET_H

#include "codegen/snippet.h"
#include "runtime/context/context.h"

#include <cupola/snippet.h>

struct cupola_snippet {
    cpl_refcount references;
    cpl_snippet_text text;
    cupola_dtype dtype; /* of a reduction; CUPOLA_NO_DTYPE for an elementwise kernel */
    bool keep, lenient;
    const char *keep_folder; /* "" for none */
    const char **flags;
    cpl_text strings; /* behind `text`, `keep_folder` and `flags` */
    atomic_bool vectors_failed, warned_of_sizes;
    cpl_mutex mutex;
    _Atomic(struct cpl_snippet_build *) builds; /* the first is read with no lock, and so stays */
};

typedef enum cpl_snippet_form {
    CPL_SNIPPET_PLAIN,
    CPL_SNIPPET_RANGE,
    CPL_SNIPPET_VECTORS,
    CPL_SNIPPET_FORMS,
} cpl_snippet_form;

/* Borrowed from the snippet while `context`, which is current, lives. The vector form comes back as
 * NULL if the text does not allow it. */
cupola_status cpl_snippet_kernel(cupola_snippet *snippet, cupola_context *context,
                                 cpl_snippet_form form, cupola_kernel **kernel);

#endif
