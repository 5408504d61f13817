/* What one file of source includes, declares and uses, read without preprocessing it.
 *
 * Includes are over-counted, never missed, because the cache relies on them. All else is a guess
 * that saves a second compile, and a wrong one costs only time. */
#ifndef CPL_COMPILE_OUTLINE_H
#define CPL_COMPILE_OUTLINE_H

#include "base/arena.h"

/* What the source seems to need of the prelude and the compiler. */
enum {
    CPL_USES_RUNTIME = 1 << 0,        /* something that NVRTC's --minimal leaves out */
    CPL_USES_STD = 1 << 1,            /* std::sqrt and its kin */
    CPL_USES_TEXTURES = 1 << 2,       /* texture<> or surface<> */
    CPL_USES_CUCOMPLEX = 1 << 3,      /* cuComplex.h */
    CPL_USES_THRUST = 1 << 4,         /* which needs nvcc */
    CPL_USES_UNKNOWN_FILES = 1 << 5,  /* an include whose name a macro gives */
    CPL_USES_TOOLKIT_HEADERS = 1 << 6 /* which may include any stand-in */
};

typedef enum cpl_landmark_kind {
    CPL_LANDMARK_INCLUDE,
    CPL_LANDMARK_TEMPLATE,    /* the keyword, where it starts a declaration in a namespace */
    CPL_LANDMARK_TEXTURE,     /* likewise `texture` or `surface`, declaring a variable */
    CPL_LANDMARK_CONDITIONAL, /* #else, #elif or #endif, after which text may have been skipped */
    CPL_LANDMARK_LINE,        /* #line */
} cpl_landmark_kind;

/* A place that the library may have to edit. */
typedef struct cpl_landmark {
    cpl_landmark_kind kind;
    size_t start, end;
    long line;        /* that #line sets */
    const char *name; /* of an include */
    bool angled, in_namespace;
    bool is_library; /* set by whoever resolves the include: the file is not the user's */
} cpl_landmark;

typedef struct cpl_declared_kernel {
    const char *scope; /* "", or such as "a::b::" */
    const char *name;
    bool is_template;
    cpl_strings parameter_names;
} cpl_declared_kernel;

typedef struct cpl_outline {
    cpl_landmark *landmarks; /* in order */
    size_t landmark_count;
    cpl_declared_kernel *kernels;
    size_t kernel_count;
    unsigned uses;
} cpl_outline;

cpl_outline cpl_outline_read(cpl_arena *arena, const char *text, size_t length);

#endif
