/* The `texture<>` and `surface<>` variables of older source. The prelude makes each a constant that
 * holds an object's handle, and a launch first brings those handles up to date. */
#include "base/memory.h"
#include "runtime/memory/copy.h"
#include "runtime/module/module.h"
#include "runtime/stream/slots.h"
#include "runtime/texture/cuda_array.h"
#include "runtime/texture/texture.h"

/* The variable's contents, as the prelude lays them out. */
typedef struct reference_declaration {
    uint64_t handle;
    uint8_t kind, type, normalizes, element_kind, texel_bytes, padding[3];
} reference_declaration;

enum { KIND_TEXTURE = 1, KIND_SURFACE = 2 };
enum { TYPE_1D = 1, TYPE_2D = 2, TYPE_3D = 3 };
enum { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT };

/* All but the first fields are under the module's lock. */
struct cupola_texture_reference {
    cupola_module *module;
    const char *name;
    uint64_t address;
    reference_declaration declared;
    struct cupola_texture_reference *next;
    cupola_texture_options options;
    cupola_texture *object; /* made from the options at the next launch */
    /* The stream that wrote the handle, and those that have been ordered after it since. */
    cpl_stamps writer, readers;
    bool written;
    /* A graph writes the variable whenever it is launched, so every other launch must too. */
    bool captured;
};

static cupola_texture_options options_of(reference_declaration declared) {
    static const cupola_dtype dtypes[][3] = {
        [ELEMENT_SIGNED] = {CUPOLA_INT8, CUPOLA_INT16, CUPOLA_INT32},
        [ELEMENT_UNSIGNED] = {CUPOLA_UINT8, CUPOLA_UINT16, CUPOLA_UINT32},
        [ELEMENT_FLOAT] = {CUPOLA_FLOAT32, CUPOLA_FLOAT16, CUPOLA_FLOAT32},
    };
    unsigned bytes = declared.texel_bytes;
    return (cupola_texture_options){
        .size = sizeof(cupola_texture_options),
        .dtype = dtypes[declared.element_kind % CPL_COUNT(dtypes)][bytes >= 4 ? 2 : bytes / 2],
        .channels = bytes > 4 ? bytes / 4 : 1,
        .address_modes = {CUPOLA_ADDRESS_CLAMP, CUPOLA_ADDRESS_CLAMP, CUPOLA_ADDRESS_CLAMP},
        .normalized_values = declared.normalizes};
}

static cupola_status find_reference(cupola_module *module, const char *name,
                                    cupola_texture_reference **reference) {
    cupola_texture_reference found = {.module = module, .next = module->texture_references};
    size_t bytes;
    CPL_TRY(cpl_module_find_variable(module, name, &found.address, &bytes));
    for (*reference = found.next; *reference; *reference = (*reference)->next)
        if ((*reference)->address == found.address)
            return CUPOLA_OK;
    if (bytes == sizeof found.declared)
        CPL_TRY(CPL_DRIVER(cuMemcpyDtoH, (&found.declared, found.address, bytes)));
    if (found.declared.kind != KIND_TEXTURE && found.declared.kind != KIND_SURFACE)
        return cpl_fail(CUPOLA_ERROR_NOT_FOUND,
                        "'%s' is an ordinary variable, not a texture<> or a surface<>", name);
    found.options = options_of(found.declared);
    found.written = true;
    found.name = cpl_strdup(name);
    *reference = found.name ? cpl_malloc(sizeof found) : NULL;
    if (!*reference) {
        free((void *)found.name);
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    }
    **reference = found;
    module->texture_references = *reference;
    return CUPOLA_OK;
}

cupola_status cupola_module_texture_reference(cupola_module *module, const char *name,
                                              cupola_texture_reference **reference) {
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(module->context, &scope));
    cpl_wait_begin();
    cpl_lock(&module->mutex);
    cupola_status status = find_reference(module, name, reference);
    cpl_unlock(&module->mutex);
    cpl_wait_end();
    cpl_context_leave(&scope);
    return status;
}

bool cupola_texture_reference_is_surface(const cupola_texture_reference *reference) {
    return reference->declared.kind == KIND_SURFACE;
}

const cupola_texture_options *
cupola_texture_reference_options(const cupola_texture_reference *reference) {
    return &reference->options;
}

static bool names_memory(const cupola_texture_options *options) {
    return !options->array && (options->memory.buffer || options->memory.offset);
}

static cupola_status check_binding(const cupola_texture_reference *reference,
                                   const cupola_texture_options *options) {
    const cupola_cuda_array *array = options->array;
    int type = reference->declared.type;
    const char *cure = NULL;
    if (cupola_texture_reference_is_surface(reference)) {
        if (names_memory(options) || (array && !(array->layout.flags & CUPOLA_CUDA_ARRAY_SURFACE)))
            cure = "is a surface, so bind a CUDA array that was made with SURFACE_LDST";
    } else if (names_memory(options)) {
        if (type == TYPE_2D && options->height == 0)
            cure = "is a 2-D texture, and linear memory has one dimension; bind pitched memory "
                   "(set_address_2d, bind_to_texref_ext with a 2-D array) or a CUDA array "
                   "(matrix_to_texref, set_array)";
        else if (type == TYPE_1D && options->height != 0)
            cure = "is a 1-D texture, so bind linear memory (set_address) and not pitched rows";
        else if (type != TYPE_1D && type != TYPE_2D)
            cure = "is a 3-D, layered or cubemap texture, so bind a CUDA array (set_array)";
    } else if (array && type == TYPE_2D && array->layout.height == 0) {
        cure = "is a 2-D texture, so its CUDA array needs a height";
    } else if (array && type == TYPE_3D && array->layout.depth == 0) {
        cure = "is a 3-D texture, so its CUDA array needs a depth";
    }
    return cure ? cpl_fail(CUPOLA_ERROR_VALUE, "'%s' %s", reference->name, cure) : CUPOLA_OK;
}

static void release_binding(cupola_texture_options *options, cupola_texture *object) {
    cupola_texture_release(object);
    cupola_cuda_array_release(options->array);
    cupola_buffer_release(options->memory.buffer);
}

cupola_status cupola_texture_reference_set(cupola_texture_reference *reference,
                                           const cupola_texture_options *options) {
    cupola_texture_options settings;
    CPL_TRY(cpl_options_read(&settings, sizeof settings, options));
    settings.size = sizeof settings;
    settings.normalized_values = reference->declared.normalizes;
    CPL_TRY(check_binding(reference, &settings));
    if (settings.array)
        settings.memory = (cupola_pointer){0};
    uint64_t address;
    CPL_TRY(cpl_pointer_expose(settings.memory, cpl_texture_extent(&settings), &address));
    cupola_cuda_array_retain(settings.array);
    cupola_buffer_retain(settings.memory.buffer);

    cpl_lock(&reference->module->mutex);
    cupola_texture_options old = reference->options;
    cupola_texture *old_object = reference->object;
    reference->options = settings;
    reference->object = NULL;
    reference->written = false;
    cpl_unlock(&reference->module->mutex);
    release_binding(&old, old_object);
    return CUPOLA_OK;
}

/* Freed texels count as none: the launch may be of a kernel that never reads them. */
static bool has_texels(const cupola_texture_options *options) {
    if (options->array)
        return options->array->handle != NULL;
    return names_memory(options) && options->width > 0 &&
           !(options->memory.buffer && options->memory.buffer->freed);
}

static cupola_status write_handle(cupola_texture_reference *reference, cupola_stream *stream) {
    uint64_t handle = reference->object ? reference->object->handle : 0;
    /* Fills, since a graph records their values and they never wait. */
    for (uint64_t half = 0; half < 2; half++)
        CPL_TRY(cpl_memset((cupola_pointer){NULL, reference->address + 4 * half},
                           (uint32_t)(handle >> (32 * half)), 4, 1, stream));
    return CUPOLA_OK;
}

static cupola_status apply(cupola_texture_reference *reference, cupola_stream *stream) {
    if (!has_texels(&reference->options)) {
        reference->written &= !reference->object;
        cupola_texture_release(reference->object);
        reference->object = NULL;
    } else if (!reference->object) {
        CPL_TRY(cpl_texture_make(stream->context, &reference->options,
                                 cupola_texture_reference_is_surface(reference),
                                 &reference->object));
    }
    if (reference->object)
        CPL_TRY(cpl_texture_use(reference->object, stream));
    if (stream->capture) {
        reference->captured = true;
        return write_handle(reference, stream);
    }
    if (!reference->written || reference->captured) {
        CPL_TRY(cpl_slots_order(stream, reference->readers));
        CPL_TRY(write_handle(reference, stream));
        reference->written = true;
        reference->writer = reference->readers = stream->stamp;
    } else if (!(reference->readers & stream->stamp & ~CPL_STAMP_UNKNOWN)) {
        CPL_TRY(cpl_slots_order(stream, reference->writer));
        reference->writer &= ~CPL_STAMP_UNKNOWN;
        reference->readers |= stream->stamp;
    }
    return CUPOLA_OK;
}

cupola_status cpl_texture_references_apply(cupola_module *module, cupola_stream *stream) {
    for (cupola_texture_reference *reference = module->texture_references; reference;
         reference = reference->next) {
        cupola_status status = apply(reference, stream);
        if (status != CUPOLA_OK) {
            cpl_error_explain("cannot bind '%s'", reference->name);
            return status;
        }
    }
    return CUPOLA_OK;
}

void cpl_texture_references_free(cupola_texture_reference *references) {
    while (references) {
        cupola_texture_reference *next = references->next;
        release_binding(&references->options, references->object);
        free((void *)references->name);
        free(references);
        references = next;
    }
}
