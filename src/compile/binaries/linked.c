/* A linked image tells only symbols and sizes. Its parts know the rest of each signature. */
#include "compile/binaries/link.h"

#include <string.h>

static void copy_recipe(cupola_binary *binary, const cpl_link_recipe *recipe) {
    cpl_arena *arena = &binary->arena;
    cpl_link_recipe *copy = &binary->link;
    *copy = (cpl_link_recipe){.target = recipe->target,
                              .format = recipe->format,
                              .device_runtime = recipe->device_runtime};
    cpl_strings_extend(arena, &copy->options, recipe->options.items);
    for (size_t i = 0; i < recipe->count; i++) {
        const cpl_link_part *part = &recipe->parts[i];
        cpl_link_part *added = CPL_ARENA_PUSH(arena, copy->parts, copy->count);
        if (added)
            *added = (cpl_link_part){cupola_binary_retain(part->binary), part->input,
                                     cpl_arena_printf(arena, "%s", part->name)};
    }
}

static bool has_same_types(const cupola_signature *a, const cupola_signature *b) {
    for (int i = 0; a->parameter_count == b->parameter_count && i < a->parameter_count; i++)
        if (strcmp(a->parameters[i].type, b->parameters[i].type) != 0 &&
            a->parameters[i].type_class != CUPOLA_PARAMETER_STRUCT)
            return false;
    return a->parameter_count == b->parameter_count;
}

/* The symbol of a kernel that is private to its file differs from one compile to the next, and
 * LTO-IR is listed by a compile of its own. */
static const cupola_signature *find_original(const cpl_link_recipe *recipe,
                                             const cupola_signature *kernel) {
    const cupola_signature *namesake = NULL;
    for (size_t i = 0; i < recipe->count; i++) {
        const cpl_contents *part = &recipe->parts[i].binary->contents;
        for (size_t k = 0; k < part->kernel_count; k++) {
            const cupola_signature *each = &part->kernels[k];
            if (strcmp(each->symbol, kernel->symbol) == 0)
                return each;
            if (strcmp(each->name, kernel->name) == 0 && has_same_types(kernel, each))
                namesake = each;
        }
    }
    return namesake;
}

static bool belongs_to_device_runtime(const char *symbol) {
    return strstr(symbol, "cuda_device_runtime") || strstr(symbol, "_Z16memcpy_3d_device") ||
           strstr(symbol, "_Z16memset_3d_device");
}

static void describe_kernels(cupola_binary *binary) {
    cpl_contents *contents = &binary->contents;
    size_t kept = 0;
    for (size_t i = 0; i < contents->kernel_count; i++) {
        const cupola_signature *linked = &contents->kernels[i];
        const cupola_signature *original = find_original(&binary->link, linked);
        if (!original && belongs_to_device_runtime(linked->symbol))
            continue;
        cupola_signature described = original ? *original : *linked;
        described.symbol = linked->symbol;
        if (linked->grid_sync > described.grid_sync)
            described.grid_sync = linked->grid_sync;
        contents->kernels[kept++] = described;
    }
    contents->kernel_count = kept;
}

/* The device runtime's variables are its own business. */
static void describe_variables(cupola_binary *binary) {
    cpl_contents *contents = &binary->contents;
    size_t kept = 0;
    for (size_t i = 0; i < contents->variable_count; i++) {
        cupola_variable variable = contents->variables[i];
        const cupola_variable *original = NULL;
        for (size_t k = 0; k < binary->link.count && !original; k++)
            original = cupola_binary_find_variable(binary->link.parts[k].binary, variable.name);
        if (original)
            variable.variable_class = original->variable_class;
        if (original || !binary->link.device_runtime)
            contents->variables[kept++] = variable;
    }
    contents->variable_count = kept;
}

static cupola_status fill(cupola_binary *binary, cpl_arena *scratch, cpl_compiled linked) {
    cpl_text log = {0}, ptx = {0};
    for (size_t i = 0; i < binary->link.count; i++) {
        const cupola_binary *part = binary->link.parts[i].binary;
        cpl_text_add(&log, part->compiled.log);
        cpl_text_add(&ptx, cpl_binary_ptx(part) ? cpl_binary_ptx(part) : "");
        cpl_strings_extend(scratch, &linked.lowered, part->compiled.lowered.items);
    }
    cpl_text_add(&log, linked.log);
    linked.log = cpl_arena_take(scratch, &log);
    /* One part's kernel may wait for the grid in another's function. */
    linked.ptx = cpl_arena_take(scratch, &ptx);
    if (binary->link.format == CUPOLA_FORMAT_PTX || !cpl_grid_sync_is_possible(linked.ptx))
        linked.ptx = NULL;
    CPL_TRY(cpl_arena_status(scratch));
    CPL_TRY(cpl_arena_status(&binary->arena));
    CPL_TRY(cpl_binary_fill(binary, &linked, &(cpl_outline){0}));
    describe_kernels(binary);
    describe_variables(binary);
    /* A cubin does not show its suffix. */
    for (size_t i = 0; i < binary->link.count; i++) {
        const char **own = &binary->contents.architecture;
        const char *parts = binary->link.parts[i].binary->contents.architecture;
        if (strlen(parts) == strlen(*own) + 1 && cpl_starts_with(parts, *own))
            *own = parts;
    }
    return CUPOLA_OK;
}

cupola_status cpl_link_adopt(const cpl_link_recipe *recipe, cpl_compiled linked,
                             cupola_binary **result) {
    cupola_binary *binary = cpl_binary_new();
    if (!binary)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cpl_arena scratch = {0};
    copy_recipe(binary, recipe);
    cupola_status status = fill(binary, &scratch, linked);
    cpl_arena_free(&scratch);
    if (status == CUPOLA_OK)
        *result = binary;
    else
        cupola_binary_release(binary);
    return status;
}
