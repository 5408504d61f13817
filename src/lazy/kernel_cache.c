#include "lazy/kernel_cache.h"

#include "base/memory.h"
#include "base/table.h"
#include "runtime/module/launch.h"

#include <cupola/fusion.h>

#include <string.h>

enum {
    MAX_KEY_BYTES = 2048,
    MAX_SIGHTINGS = 4096,
    /* Each time a context has compiled this many optional kernels, the next must repeat once more,
     * so that a program whose expressions keep changing stops paying for them. */
    KERNELS_PER_EXTRA_REPEAT = 16,
};

typedef struct cpl_plan {
    struct plan_cache *cache;
    cupola_kernel *kernel;
    cpl_text source;
} plan;

typedef struct plan_cache {
    cpl_mutex mutex;
    cpl_table plans;
    cpl_table sightings; /* of optional kernels, with counts for values */
    uintptr_t optional_count;
    _Atomic(const plan *) last;
} plan_cache;

typedef struct full_key {
    cpl_source_writer *write;
    char bytes[MAX_KEY_BYTES];
} full_key;

static atomic_uint_fast64_t kernel_count;

static void destroy_plan(void *data) {
    plan *gone = data;
    cupola_kernel_release(gone->kernel);
    cpl_text_free(&gone->source);
    free(gone);
}

static void destroy_cache(void *data, bool has_handles) {
    (void)has_handles;
    plan_cache *cache = data;
    cpl_table_clear(&cache->plans, destroy_plan);
    cpl_table_clear(&cache->sightings, NULL);
    free(cache);
}

static plan_cache *cache_of(cupola_context *context) {
    plan_cache *cache = cpl_context_attachment(context, CPL_OWNER_ARRAYS);
    if (cache || !(cache = cpl_malloc(sizeof *cache)))
        return cache;
    *cache = (plan_cache){CPL_MUTEX_INIT};
    return cpl_context_attach(context, CPL_OWNER_ARRAYS, cache, destroy_cache);
}

static bool has_repeated(plan_cache *cache, const full_key *key, size_t bytes) {
    uintptr_t earlier = (uintptr_t)cpl_table_get(&cache->sightings, key, bytes);
    /* The first need not repeat: its parts are not compiled yet either, and would take longer. */
    if (earlier * KERNELS_PER_EXTRA_REPEAT >= cache->optional_count) {
        cache->optional_count++;
        return true;
    }
    if (cache->sightings.count >= MAX_SIGHTINGS)
        cpl_table_clear(&cache->sightings, NULL);
    /* A sighting that cannot be recorded only delays the kernel. */
    cpl_table_put(&cache->sightings, key, bytes, (void *)(earlier + 1));
    return false;
}

/* Compiles under no lock. If another thread does the same, the first to finish wins. */
static cupola_status add_plan(plan_cache *cache, const cpl_plan_request *request,
                              const full_key *key, size_t bytes, plan **result) {
    plan *made = cpl_calloc(1, sizeof *made);
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    made->cache = cache;
    request->write(&made->source, request->key);
    cupola_status status = cpl_text_status(&made->source);
    if (status == CUPOLA_OK)
        status = cpl_module_build(cpl_text_string(&made->source), request->name, &made->kernel);
    *result = NULL;
    if (status == CUPOLA_OK) {
        cpl_lock(&cache->mutex);
        *result = cpl_table_get(&cache->plans, key, bytes);
        if (!*result && (status = cpl_table_put(&cache->plans, key, bytes, made)) == CUPOLA_OK)
            *result = made;
        cpl_unlock(&cache->mutex);
    }
    if (*result == made)
        atomic_fetch_add(&kernel_count, 1);
    else
        destroy_plan(made);
    return status;
}

cupola_status cpl_plan_find(cupola_context *context, const cpl_plan_request *request,
                            const plan **result) {
    plan_cache *cache = cache_of(context);
    if (!cache)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    if (request->key_bytes > MAX_KEY_BYTES)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED, "the key of %s is too long", request->name);
    full_key key;
    key.write = request->write;
    memcpy(key.bytes, request->key, request->key_bytes);
    size_t bytes = offsetof(full_key, bytes) + request->key_bytes;

    cpl_lock(&cache->mutex);
    plan *found = cpl_table_get(&cache->plans, &key, bytes);
    bool wanted = found || !request->optional || has_repeated(cache, &key, bytes);
    cpl_unlock(&cache->mutex);
    if (wanted && !found)
        CPL_TRY(add_plan(cache, request, &key, bytes, &found));
    *result = found;
    return CUPOLA_OK;
}

cupola_kernel *cpl_plan_use(const plan *used) {
    atomic_store_explicit(&used->cache->last, used, memory_order_release);
    return used->kernel;
}

cupola_status cpl_kernel_cache_get(cupola_context *context, cpl_source_writer *write,
                                   const char *name, const void *key, size_t key_bytes,
                                   cupola_kernel **kernel) {
    const plan *found;
    CPL_TRY(cpl_plan_find(context, &(cpl_plan_request){write, name, key, key_bytes}, &found));
    *kernel = cpl_plan_use(found);
    return CUPOLA_OK;
}

cupola_status cupola_fusion_last_source(const char **source) {
    cupola_context *context;
    CPL_TRY(cpl_context_current(&context));
    plan_cache *cache = cpl_context_attachment(context, CPL_OWNER_ARRAYS);
    const plan *last = cache ? atomic_load(&cache->last) : NULL;
    *source = last ? cpl_text_string(&last->source) : "";
    return CUPOLA_OK;
}

uint64_t cupola_fusion_kernel_count(void) {
    return atomic_load(&kernel_count);
}
