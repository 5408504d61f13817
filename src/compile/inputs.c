/* Follows includes as the compiler will, so that the cache's key is known without running it. */
#include "compile/compilation.h"

#include "base/embedded.h"
#include "base/file.h"
#include "compile/attributes.h"
#include "compile/lexer.h"
#include "compile/stand_ins.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INCLUDE_DEPTH = 200 };

/* These include nothing of libcu++. */
static const char plain_toolkit_headers[] =
    " cuComplex.h cuda.h cuda_runtime.h cuda_runtime_api.h "
    "device_launch_parameters.h math_constants.h vector_types.h ";

typedef struct gatherer {
    cpl_compilation *job;
    cpl_sha256 hash;
    cpl_strings seen, search_dirs;
    cpl_strings spellings; /* pairs: the name in an include, and the real path of the user's file */
    cpl_strings toolkit_headers; /* pairs: the name in an include, and the path */
    bool reaches_curand, may_reach_libcudacxx;
} gatherer;

static void follow_includes(gatherer *g, cpl_outline *outline, const char *folder, int depth);

static bool first_visit(gatherer *g, const char *name) {
    if (cpl_strings_contain(&g->seen, name))
        return false;
    cpl_strings_add(g->job->arena, &g->seen, name);
    return !g->job->arena->failed;
}

static void merge(gatherer *g, const cpl_outline *outline) {
    cpl_outline *all = &g->job->outline;
    all->uses |= outline->uses;
    for (size_t i = 0; i < outline->kernel_count; i++) {
        cpl_declared_kernel *added = CPL_ARENA_PUSH(g->job->arena, all->kernels, all->kernel_count);
        if (added)
            *added = outline->kernels[i];
    }
}

/* A header with a `digest` is an embedded file, and any other stands in for a file. */
static void add_header(gatherer *g, const char *name, const char *text, const char *digest) {
    cpl_source_file *added = CPL_ARENA_PUSH(g->job->arena, g->job->headers, g->job->header_count);
    if (added)
        *added = (cpl_source_file){name, text, .nvrtc_only = !digest};
    cpl_sha256_add_string(&g->hash, name);
    cpl_sha256_add_string(&g->hash, digest ? digest : text);
}

/* The files of kernels/include go by their bare names. */
static const char *public_name(const cpl_embedded_file *file) {
    return cpl_starts_with(file->name, "include/") ? strchr(file->name, '/') + 1 : file->name;
}

/* The row that ends the table, if there is no such file. */
static const cpl_embedded_file *find_embedded(const char *name) {
    const cpl_embedded_file *file = cpl_embedded_files;
    while (file->name && strcmp(public_name(file), name) != 0)
        file++;
    return file;
}

static bool add_embedded(gatherer *g, const char *name, int depth) {
    const cpl_embedded_file *file = find_embedded(name);
    if (!file->name || !first_visit(g, name))
        return file->name != NULL;
    add_header(g, name, file->text, file->digest);
    cpl_outline outline = cpl_outline_read(g->job->arena, file->text, file->size);
    /* The prelude's parts mention all that they offer, which says nothing about the source. Our
     * kernels suit NVRTC as it is. */
    outline.uses &= ~(unsigned)CPL_USES_UNLIKE_NVCC;
    if (public_name(file) == file->name)
        merge(g, &outline);
    follow_includes(g, &outline, NULL, depth + 1);
    return true;
}

/* Headers beside CUDA's are many and large, so a stamp stands for them. */
static bool add_toolkit_header(gatherer *g, const char *name) {
    cpl_compilation *job = g->job;
    const char *stamp = "", *path = NULL;
    for (size_t i = 0; !*stamp && i < job->toolkit->include_dirs.count; i++) {
        path = cpl_arena_printf(job->arena, "%s/%s", job->toolkit->include_dirs.items[i], name);
        stamp = cpl_file_stamp(job->arena, path);
    }
    if (*stamp && !cpl_strings_contain(&g->toolkit_headers, name))
        cpl_strings_extend(job->arena, &g->toolkit_headers, (const char *[]){name, path, NULL});
    cpl_sha256_add_string(&g->hash, name);
    cpl_sha256_add_string(&g->hash, stamp);
    if (*stamp)
        job->outline.uses |= CPL_USES_TOOLKIT_HEADERS | CPL_USES_RUNTIME;
    if (cpl_starts_with(name, "curand"))
        g->reaches_curand = true;
    else if (*stamp && !cpl_name_is_among(name, plain_toolkit_headers))
        g->may_reach_libcudacxx = true;
    if (cpl_name_is_among(name, " cuComplex.h cublas_v2.h cufft.h "))
        job->outline.uses |= CPL_USES_CUCOMPLEX;
    return *stamp;
}

static bool add_stand_in(gatherer *g, const char *name, int depth) {
    const char *text = cpl_stand_in_text(g->job->arena, name, &g->job->outline.uses);
    if (!text)
        return false;
    if (first_visit(g, name)) {
        add_header(g, name, text, NULL);
        cpl_outline outline = cpl_outline_read(g->job->arena, text, strlen(text));
        follow_includes(g, &outline, NULL, depth + 1);
    }
    return true;
}

static bool add_user_file(gatherer *g, const char *folder, const char *name, int depth) {
    cpl_compilation *job = g->job;
    const char *path = *name == '/' ? name : cpl_arena_printf(job->arena, "%s/%s", folder, name);
    char real[PATH_MAX];
    if (!cpl_file_exists(path) || !realpath(path, real))
        return false;
    cpl_sha256_add_string(&g->hash, path);
    cpl_strings_extend(job->arena, &g->spellings, (const char *[]){name, real, NULL});
    /* A header of ours by the same name would hide it from the compiler. */
    first_visit(g, name);
    /* What a file includes depends on the folder through which it was reached. */
    const char *identity = cpl_arena_copy(job->arena, real, strlen(real));
    const char *parent = cpl_path_parent(job->arena, path);
    if (!first_visit(g, cpl_arena_printf(job->arena, "%s\n%s", identity,
                                         realpath(parent, real) ? real : "")))
        return true;

    size_t size = 0;
    const char *text = cpl_file_read(job->arena, AT_FDCWD, path, CUPOLA_MAX_SOURCE_BYTES, &size);
    if (!text || depth > MAX_INCLUDE_DEPTH) {
        job->outline.uses |= CPL_USES_UNKNOWN_FILES;
        return true;
    }
    cpl_sha256_add(&g->hash, text, size + 1);
    size_t mark = cpl_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    cpl_source_file *added = CPL_ARENA_PUSH(job->arena, job->user_files, job->user_file_count);
    if (added)
        *added = (cpl_source_file){path, text + mark, .real_path = identity, .has_mark = mark > 0};
    cpl_outline outline = cpl_outline_read(job->arena, text + mark, size - mark);
    merge(g, &outline);
    follow_includes(g, &outline, parent, depth + 1);
    return true;
}

/* `folder` is that of the including file, or NULL for one of the library's. Returns whether the
 * include is the user's. Their own "limits.h" wins over the stand-in, but their <limits.h> does
 * not. */
static bool resolve(gatherer *g, const char *name, bool angled, const char *folder, int depth) {
    bool quoted = folder && !angled;
    if ((quoted || *name == '/') && add_user_file(g, folder, name, depth))
        return true;
    if (cpl_starts_with(name, "thrust/"))
        g->job->outline.uses |= CPL_USES_THRUST;
    if (!quoted && (add_embedded(g, name, depth) ||
                    (!cpl_stand_in_yields(name) && add_stand_in(g, name, depth))))
        return false;
    for (size_t i = 0; i < g->search_dirs.count; i++)
        if (add_user_file(g, g->search_dirs.items[i], name, depth))
            return true;
    if (!add_embedded(g, name, depth) && !add_stand_in(g, name, depth))
        add_toolkit_header(g, name);
    return false;
}

static void follow_includes(gatherer *g, cpl_outline *outline, const char *folder, int depth) {
    for (size_t i = 0; i < outline->landmark_count; i++) {
        cpl_landmark *include = &outline->landmarks[i];
        if (include->kind == CPL_LANDMARK_INCLUDE)
            include->is_library = !resolve(g, include->name, include->angled, folder, depth);
    }
}

static bool always_means(const cpl_strings *spellings, const char *name, const char *path) {
    for (size_t i = 0; i + 1 < spellings->count; i += 2)
        if (strcmp(spellings->items[i], name) == 0 && strcmp(spellings->items[i + 1], path) != 0)
            return false;
    return true;
}

/* Hands NVRTC `text` in place of a file, under each name that means no other file, and returns
 * whether that is every name. NVRTC then needs telling where that file's own includes are. */
static bool replace_file(gatherer *g, const char *path, const char *text) {
    cpl_compilation *job = g->job;
    bool everywhere = true;
    for (size_t i = 0; i + 1 < g->spellings.count; i += 2) {
        const char *name = g->spellings.items[i];
        if (strcmp(g->spellings.items[i + 1], path) != 0)
            continue;
        if (!always_means(&g->spellings, name, path))
            everywhere = false;
        else if (first_visit(g, cpl_arena_printf(job->arena, "replaced\n%s", name)))
            add_header(g, name, text, NULL);
    }
    cpl_strings_add(job->arena, &job->edited_dirs, cpl_path_parent(job->arena, path));
    return everywhere;
}

/* The macros of the flags, as source. */
static const char *flag_definitions(const cpl_compilation *job) {
    static const char flag[] = "--define-macro=";
    cpl_text text = {0};
    for (size_t i = 0; i < job->flags.nvrtc.count; i++) {
        const char *name = job->flags.nvrtc.items[i];
        if (!cpl_starts_with(name, flag))
            continue;
        name += strlen(flag);
        int length = (int)strcspn(name, "=");
        cpl_text_printf(&text, "#define %.*s %s\n", length, name,
                        name + length + (name[length] != '\0'));
    }
    return cpl_arena_take(job->arena, &text);
}

/* Whether the text names a macro that `header` defines. */
static bool names_macro_of(const cpl_embedded_file *header, cpl_source_lexer lexer) {
    char wanted[48] = "#define ";
    const size_t start = strlen(wanted);
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;) {
        if (lexeme.kind == CPL_LEXEME_DIRECTIVE)
            lexer = (cpl_source_lexer){lexeme.text + 1, lexer.end, true};
        if (lexeme.kind != CPL_LEXEME_WORD || start + lexeme.length >= sizeof wanted ||
            (*lexeme.text >= 'a' && !cpl_lexeme_is_among(lexeme, " linux unix ")))
            continue;
        memcpy(wanted + start, lexeme.text, lexeme.length);
        wanted[start + lexeme.length] = ' ';
        if (memmem(header->text, header->size, wanted, start + lexeme.length + 1))
            return true;
    }
    return false;
}

/* Finds what in the user's texts NVRTC would take otherwise than nvcc, and edits what it can.
 * Returns the edited source. */
static const char *edit_user_texts(gatherer *g) {
    cpl_compilation *job = g->job;
    unsigned *uses = &job->outline.uses;
    const char *definitions = flag_definitions(job);
    *uses |= cpl_outline_read(job->arena, definitions, strlen(definitions)).uses;
    cpl_strings texts = {0};
    cpl_strings_add(job->arena, &texts, definitions);
    cpl_strings_add(job->arena, &texts, job->recipe.source);
    for (size_t i = 0; i < job->user_file_count; i++)
        cpl_strings_add(job->arena, &texts, job->user_files[i].text);
    /* A kernel must keep its name. */
    for (size_t i = 0; i < job->outline.kernel_count; i++) {
        const char *name = job->outline.kernels[i].name;
        *uses &= ~(cpl_outline_read(job->arena, name, strlen(name)).uses &
                   (CPL_USES_POW | CPL_USES_FLOAT_TESTS));
    }
    const cpl_embedded_file *host = find_embedded("cupola-host.h");
    for (size_t i = 0; i < texts.count; i++)
        if (names_macro_of(host, (cpl_source_lexer){texts.items[i], strchr(texts.items[i], '\0')}))
            *uses |= CPL_USES_HOST_MACROS;

    bool has_attributes = *uses & CPL_USES_ATTRIBUTES;
    cpl_attribute_macros macros = {0};
    if (has_attributes)
        macros = cpl_attribute_macros_read(job->arena, &texts);
    for (size_t i = 0; i < job->user_file_count; i++) {
        const cpl_source_file *file = &job->user_files[i];
        const char *text = has_attributes
                               ? cpl_attributes_move(job->arena, &macros, file->text, uses)
                               : file->text;
        /* NVRTC refuses a byte-order mark. */
        if ((file->has_mark || text != file->text) && !replace_file(g, file->real_path, text) &&
            text != file->text)
            *uses |= CPL_USES_UNMOVED_ATTRIBUTES;
    }
    return has_attributes ? cpl_attributes_move(job->arena, &macros, job->recipe.source, uses)
                          : job->recipe.source;
}

/* CUDA's headers must not see the imitated host compiler. So each is reached through a stand-in,
 * and the outermost of those hides some of its macros meanwhile. */
static void add_host_macros(gatherer *g) {
    add_embedded(g, "cupola-host.h", 0);
    for (size_t i = 0; i + 1 < g->toolkit_headers.count; i += 2) {
        const char *path = g->toolkit_headers.items[i + 1];
        add_header(g, g->toolkit_headers.items[i],
                   cpl_arena_printf(g->job->arena,
                                    "#ifdef __CUPOLA_HIDE_HOST\n#include \"%s\"\n#else\n"
                                    "#define __CUPOLA_HIDE_HOST\n#include <cupola-host.h>\n"
                                    "#include \"%s\"\n"
                                    "#undef __CUPOLA_HIDE_HOST\n#include <cupola-host.h>\n#endif\n",
                                    path, path),
                   NULL);
    }
}

/* The edits moved the landmarks, and changed nothing else about them. */
static void place_landmarks(cpl_compilation *job) {
    cpl_outline edited = cpl_outline_read(job->arena, job->source, strlen(job->source));
    for (size_t i = 0; i < edited.landmark_count && i < job->outline.landmark_count; i++)
        edited.landmarks[i].is_library = job->outline.landmarks[i].is_library;
    job->outline.landmarks = edited.landmarks;
    job->outline.landmark_count = edited.landmark_count;
}

void cpl_gather_inputs(cpl_compilation *job) {
    gatherer g = {.job = job, .hash = cpl_sha256_start()};
    char real[PATH_MAX];
    for (size_t i = 0; i < job->flags.include_dirs.count; i++) {
        const char *folder = job->flags.include_dirs.items[i];
        if (realpath(folder, real) && !cpl_strings_contain(&job->toolkit->include_dirs, real))
            cpl_strings_add(job->arena, &g.search_dirs, folder);
    }
    job->header_count = job->user_file_count = job->edited_dirs.count = 0;
    job->outline = cpl_outline_read(job->arena, job->recipe.source, strlen(job->recipe.source));

    const char *folder = job->recipe.builtin ? NULL : job->source_folder;
    for (size_t i = 0; i < job->flags.pre_includes.count; i++)
        resolve(&g, job->flags.pre_includes.items[i], false, folder, 0);
    follow_includes(&g, &job->outline, folder, 0);

    job->source = job->recipe.builtin ? job->recipe.source : edit_user_texts(&g);
    if (job->source != job->recipe.source)
        place_landmarks(job);

    unsigned uses = job->outline.uses;
    if (!job->recipe.builtin) {
        add_embedded(&g, "cupola-std.h", 0);
        add_embedded(&g, "cupola-probe.h", 0);
        if (uses & CPL_USES_TEXTURES)
            add_embedded(&g, "cupola-textures.h", 0);
        if (uses & CPL_USES_CUCOMPLEX)
            add_embedded(&g, "cupola-cucomplex.h", 0);
    }
    if (uses & CPL_USES_HOST_MACROS)
        add_host_macros(&g);
    if (uses & (CPL_USES_TOOLKIT_HEADERS | CPL_USES_UNKNOWN_FILES)) {
        cpl_strings names = cpl_stand_ins_for_c(job->arena);
        for (size_t i = 0; i < names.count; i++)
            add_stand_in(&g, names.items[i], 0);
    }
    if (g.reaches_curand && !g.may_reach_libcudacxx && !(uses & CPL_USES_UNKNOWN_FILES)) {
        add_header(&g, "cuda/std/type_traits", "#include <cupola-curand-traits.h>\n", NULL);
        add_embedded(&g, "cupola-curand-traits.h", 0);
    }
    if (uses & CPL_USES_UNKNOWN_FILES)
        for (const cpl_embedded_file *file = cpl_embedded_files; file->name; file++)
            if (public_name(file) != file->name)
                add_embedded(&g, public_name(file), 0);
    job->inputs = cpl_sha256_finish(g.hash);
}
