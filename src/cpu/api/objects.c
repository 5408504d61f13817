#include "cpu/api/api.h"

#include <string.h>

enum { BUCKETS = 1024 };
static cpl_cpu_object *buckets[BUCKETS];

static cpl_cpu_object **link_to(const void *handle) {
    cpl_cpu_object **link = &buckets[(uintptr_t)handle / 16 % BUCKETS];
    while (*link && *link != handle)
        link = &(*link)->next;
    return link;
}

CUresult cpl_cpu_object_create(enum cpl_cpu_object_kind kind, size_t bytes, void *handle) {
    CUcontext context;
    CPL_CPU_TRY(cpl_cpu_context(&context));
    cpl_cpu_object *object = cpl_calloc(1, bytes);
    if (!object)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *object = (cpl_cpu_object){kind, context};
    *link_to(object) = object;
    memcpy(handle, (const void *)&object, sizeof(cpl_cpu_object *));
    return CUDA_SUCCESS;
}

CUresult cpl_cpu_object_check(const void *handle, enum cpl_cpu_object_kind kind) {
    const cpl_cpu_object *object = *link_to(handle);
    return object && object->kind == kind ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* Keeps a destroyed stream's address from coming back soon, so that its handle stays an error.
 * Gives the oldest one that was kept. */
static cpl_cpu_object *quarantine(cpl_cpu_object *stream) {
    static cpl_cpu_object *kept[256];
    static size_t count;
    cpl_cpu_object **place = &kept[count++ % CPL_COUNT(kept)], *oldest = *place;
    *place = stream;
    return oldest;
}

CUresult cpl_cpu_object_destroy(void *handle, enum cpl_cpu_object_kind kind) {
    CPL_CPU_TRY(cpl_cpu_object_check(handle, kind));
    cpl_cpu_object *object = handle;
    *link_to(object) = object->next;
    if (object->release)
        object->release(object);
    free(cpl_cpu.delays && kind == OBJECT_STREAM ? quarantine(object) : object);
    return CUDA_SUCCESS;
}

void *cpl_cpu_object_find(enum cpl_cpu_object_kind kind,
                          bool accepts(const void *object, const void *key), const void *key) {
    for (size_t i = 0; i < BUCKETS; i++)
        for (cpl_cpu_object *object = buckets[i]; object; object = object->next)
            if (object->kind == kind && accepts(object, key))
                return object;
    return NULL;
}

static bool is_owned_by(const void *object, const void *context) {
    return ((const cpl_cpu_object *)object)->context == context;
}

void cpl_cpu_objects_destroy_all(CUcontext context) {
    for (enum cpl_cpu_object_kind kind = 0; kind <= OBJECT_LINK; kind++)
        for (void *object; (object = cpl_cpu_object_find(kind, is_owned_by, context));)
            cpl_cpu_object_destroy(object, kind);
}
