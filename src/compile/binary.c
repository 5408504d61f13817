/* A binary's signatures join three sources: sizes from the image, types from mangled symbols, and
 * the names of parameters from the outline. */
#include "compile/binary.h"

#include "base/memory.h"
#include "compile/demangle.h"

#include <string.h>

enum { MAX_LISTED_KERNELS = 12 };

cupola_binary *cpl_binary_new(void) {
    cupola_binary *binary = cpl_calloc(1, sizeof *binary);
    if (binary)
        atomic_init(&binary->references, 1);
    return binary;
}

static const char *lowered_symbol(const cupola_binary *binary, const char *expression) {
    const cpl_strings *lowered = &binary->compiled.lowered;
    for (size_t i = 0; i + 1 < lowered->count; i += 2)
        if (strcmp(lowered->items[i], expression) == 0)
            return lowered->items[i + 1];
    return NULL;
}

/* `name` may have template arguments, or lack its scope as a symbol with C linkage does. */
static bool declares(const cpl_declared_kernel *declared, const char *name) {
    size_t scope_length = strlen(declared->scope), length = strlen(declared->name);
    if (strncmp(name, declared->scope, scope_length) == 0)
        name += scope_length;
    return strncmp(name, declared->name, length) == 0 && (!name[length] || name[length] == '<');
}

/* The last declaration that fits and names something, since prototypes and explicit instantiations
 * may leave the names out. */
static const cpl_declared_kernel *find_declaration(const cpl_outline *outline,
                                                   const cupola_signature *kernel) {
    const cpl_declared_kernel *found = NULL;
    for (size_t i = 0; i < outline->kernel_count; i++) {
        const cpl_declared_kernel *declared = &outline->kernels[i];
        if (!declares(declared, kernel->name))
            continue;
        const cpl_strings *names = &declared->parameter_names;
        bool names_some = false;
        for (size_t k = 0; k < names->count; k++)
            names_some |= *names->items[k] != '\0';
        if (!found || (names_some && names->count == (size_t)kernel->parameter_count))
            found = declared;
    }
    return found;
}

static bool fits(const cpl_demangled *types, const cupola_signature *kernel) {
    return types->has_parameters && types->parameter_count == (size_t)kernel->parameter_count;
}

static void describe(cupola_binary *binary, cupola_signature *kernel, const cpl_outline *outline) {
    cpl_arena *arena = &binary->arena;
    cpl_demangled types = cpl_demangle(arena, kernel->symbol);
    kernel->name = types.name;
    const cpl_declared_kernel *declared = find_declaration(outline, kernel);
    const char *probe = lowered_symbol(binary, cpl_probe_expression(arena, "", kernel->name));
    if (!probe && declared && kernel->name == kernel->symbol) {
        probe = lowered_symbol(binary, cpl_probe_expression(arena, declared->scope, kernel->name));
        kernel->name = cpl_arena_printf(arena, "%s%s", declared->scope, kernel->name);
    }
    cpl_demangled probed = cpl_demangle_function_argument(arena, probe ? probe : "");
    if (fits(&probed, kernel))
        types = probed;

    bool has_names = declared && declared->parameter_names.count == (size_t)kernel->parameter_count;
    for (int i = 0; i < kernel->parameter_count; i++) {
        cupola_parameter *parameter = (cupola_parameter *)&kernel->parameters[i];
        cupola_parameter described =
            fits(&types, kernel) ? types.parameters[i] : (cupola_parameter){.type = ""};
        described.name =
            has_names ? cpl_arena_printf(arena, "%s", declared->parameter_names.items[i]) : "";
        described.offset = parameter->offset;
        described.bytes = parameter->bytes;
        /* Launches write as many bytes as the type has, so the image must agree. */
        if ((described.type_class == CUPOLA_PARAMETER_POINTER && described.bytes != 8) ||
            (described.type_class == CUPOLA_PARAMETER_SCALAR &&
             described.bytes != cupola_dtype_size(described.dtype)))
            described.type_class = CUPOLA_PARAMETER_UNKNOWN;
        *parameter = described;
    }
}

const char *cpl_binary_ptx(const cupola_binary *binary) {
    return binary->contents.format == CUPOLA_FORMAT_PTX ? binary->compiled.image
                                                        : binary->compiled.ptx;
}

cupola_status cpl_binary_fill(cupola_binary *binary, const cpl_compiled *compiled,
                              const cpl_outline *outline) {
    cpl_arena *arena = &binary->arena;
    binary->compiled = (cpl_compiled){
        .image = cpl_arena_copy(arena, compiled->image, compiled->image_size),
        .image_size = compiled->image_size,
        .log = cpl_arena_copy(arena, compiled->log, strlen(compiled->log)),
        .ptx = compiled->ptx ? cpl_arena_copy(arena, compiled->ptx, strlen(compiled->ptx)) : NULL,
        .relocatable = compiled->relocatable,
    };
    cpl_strings_extend(arena, &binary->compiled.lowered, compiled->lowered.items);
    CPL_TRY(cpl_arena_status(arena));
    cpl_contents *contents = &binary->contents;
    if (!outline) {
        contents->format = *compiled->image == '\x7F' ? CUPOLA_FORMAT_CUBIN : CUPOLA_FORMAT_PTX;
        contents->architecture = "";
        return CUPOLA_OK;
    }

    *contents = cpl_image_read(arena, binary->compiled.image, compiled->image_size);
    const char *ptx = cpl_binary_ptx(binary);
    if (ptx && contents->format == CUPOLA_FORMAT_LTO_IR) {
        *contents = cpl_image_read(arena, ptx, strlen(ptx));
        contents->format = CUPOLA_FORMAT_LTO_IR;
    }
    size_t kept = 0;
    for (size_t i = 0; i < contents->kernel_count; i++)
        if (!strstr(contents->kernels[i].symbol, CPL_PROBE_NAME)) {
            contents->kernels[kept] = contents->kernels[i];
            describe(binary, &contents->kernels[kept++], outline);
        }
    contents->kernel_count = kept;
    if (ptx)
        cpl_grid_sync_read(arena, ptx, contents->kernels, kept);
    for (size_t i = 0; i < contents->variable_count; i++)
        contents->variables[i].name = cpl_demangle(arena, contents->variables[i].symbol).name;
    return cpl_arena_status(arena);
}

cupola_status cupola_binary_from_image(const void *image, size_t bytes, cupola_binary **binary) {
    if (!image || bytes == 0 || !binary)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the image is empty, or the result is NULL");
    cupola_binary *made = cpl_binary_new();
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cpl_compiled given = {.image = image, .image_size = bytes, .log = ""};
    cupola_status status = cpl_binary_fill(made, &given, &(cpl_outline){0});
    if (status == CUPOLA_OK)
        *binary = made;
    else
        cupola_binary_release(made);
    return status;
}

cupola_binary *cupola_binary_retain(cupola_binary *binary) {
    if (binary)
        cpl_retain(&binary->references);
    return binary;
}

void cupola_binary_release(cupola_binary *binary) {
    if (!binary || !cpl_release(&binary->references))
        return;
    for (size_t i = 0; i < binary->link.count; i++)
        cupola_binary_release(binary->link.parts[i].binary);
    cpl_arena_free(&binary->arena);
    free(binary);
}

const void *cupola_binary_image(const cupola_binary *binary) {
    return binary->compiled.image;
}

size_t cupola_binary_size(const cupola_binary *binary) {
    return binary->compiled.image_size;
}

cupola_format cupola_binary_format(const cupola_binary *binary) {
    return binary->contents.format;
}

const char *cupola_binary_architecture(const cupola_binary *binary) {
    return binary->contents.architecture;
}

const char *cupola_binary_log(const cupola_binary *binary) {
    return binary->compiled.log;
}

bool cupola_binary_was_cached(const cupola_binary *binary) {
    return binary->was_cached;
}

int cupola_binary_kernel_count(const cupola_binary *binary) {
    return (int)binary->contents.kernel_count;
}

const cupola_signature *cupola_binary_kernel(const cupola_binary *binary, int index) {
    return (size_t)index < binary->contents.kernel_count ? &binary->contents.kernels[index] : NULL;
}

static bool equal_but_for_spaces(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static cupola_status fail_listing(const cupola_binary *binary, const char *name, bool overloaded) {
    cpl_text list = {0};
    size_t listed = 0;
    for (size_t i = 0; i < binary->contents.kernel_count && listed <= MAX_LISTED_KERNELS; i++) {
        const cupola_signature *kernel = &binary->contents.kernels[i];
        if (overloaded && !equal_but_for_spaces(kernel->name, name))
            continue;
        const char *shown = overloaded ? kernel->symbol : kernel->name;
        cpl_text_printf(&list, "%s%s", listed ? ", " : "",
                        listed < MAX_LISTED_KERNELS ? shown : "...");
        listed++;
    }
    if (overloaded)
        cpl_error_set("several kernels are named '%s'; ask for one by its symbol: %s", name,
                      cpl_text_string(&list));
    else
        cpl_error_set("there is no kernel '%s'; the module has %s. A kernel is declared "
                      "__global__, and a template needs its arguments, as in \"name<float>\"",
                      name, listed ? cpl_text_string(&list) : "none");
    cpl_text_free(&list);
    return overloaded ? CUPOLA_ERROR_VALUE : CUPOLA_ERROR_NOT_FOUND;
}

cupola_status cupola_binary_find_kernel(const cupola_binary *binary, const char *name,
                                        const cupola_signature **signature) {
    if (!binary || !name || !signature)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the binary, the kernel's name or the result is NULL");
    const char *lowered = lowered_symbol(binary, name), *symbol = lowered ? lowered : name;
    const cupola_signature *found = NULL;
    int matches = 0;
    for (size_t i = 0; i < binary->contents.kernel_count; i++) {
        const cupola_signature *kernel = &binary->contents.kernels[i];
        if (strcmp(kernel->symbol, symbol) == 0) {
            *signature = kernel;
            return CUPOLA_OK;
        }
        if (equal_but_for_spaces(kernel->name, name)) {
            found = kernel;
            matches++;
        }
    }
    if (matches != 1)
        return fail_listing(binary, name, matches > 1);
    *signature = found;
    return CUPOLA_OK;
}

int cupola_binary_variable_count(const cupola_binary *binary) {
    return (int)binary->contents.variable_count;
}

const cupola_variable *cupola_binary_variable(const cupola_binary *binary, int index) {
    return (size_t)index < binary->contents.variable_count ? &binary->contents.variables[index]
                                                           : NULL;
}

const cupola_variable *cupola_binary_find_variable(const cupola_binary *binary, const char *name) {
    for (size_t i = 0; name && i < binary->contents.variable_count; i++) {
        const cupola_variable *variable = &binary->contents.variables[i];
        if (strcmp(variable->symbol, name) == 0 || equal_but_for_spaces(variable->name, name))
            return variable;
    }
    return NULL;
}
