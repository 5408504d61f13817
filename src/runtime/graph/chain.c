/* Which graph a run goes through, if any.
 *
 * A sequence of kernels that keeps coming gets a graph of its own, in which only arguments are
 * patched. Any other run is cut into pieces of 64, 32, 16 and 8, for graphs whose kernels are
 * patched too. Instantiating is paid for with launches that no graph of its own has served, so it
 * takes a bounded share of the time even in a program that never settles.
 *
 * A graph serves one stream, since the driver orders all launches of a graph. So each stream slot
 * has a cache and a lock of its own. */
#include "runtime/graph/chain.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/table.h"
#include "runtime/graph/linear.h"
#include "runtime/profile/profile.h"

#include <limits.h>
#include <string.h>

enum { MAX_GRAPHS = 32, SIGHTING_PLACES = 256, MAX_CREDIT = 1 << 14 };

typedef struct chain_policy {
    int shortest_run;   /* that gets a graph of its own */
    int shortest_piece; /* a power of two; above CPL_MAX_CHAIN, no run is cut */
    int repeats;        /* how often a sequence comes before it gets its graph */
    int node_price;     /* of instantiating, in launches */
} chain_policy;

static const chain_policy usual = {
    .shortest_run = 4, .shortest_piece = 8, .repeats = 4, .node_price = 8};
static const chain_policy always = {.shortest_run = 2, .shortest_piece = 2, .repeats = 2};
static const chain_policy never = {.shortest_run = INT_MAX};

/* Two sequences with one hash would only share a graph, whose kernels are then patched. */
typedef struct graph_key {
    uint64_t sequence; /* the hash of its kernels, or zero for a graph that takes any */
    int length, stream;
} graph_key;

typedef struct kept_graph {
    graph_key key;
    uint64_t used_at; /* zero for an empty place */
    cpl_linear_graph *graph;
} kept_graph;

typedef struct chain_cache {
    cpl_mutex mutex;
    const chain_policy *policy;
    int credit;
    uint64_t uses;
    kept_graph graphs[MAX_GRAPHS];
    struct {
        uint64_t sequence;
        int count;
    } sightings[SIGHTING_PLACES];
} chain_cache;

typedef struct chain_caches {
    const chain_policy *policy;
    _Atomic(chain_cache *) of_slot[CPL_STAMP_BITS];
} chain_caches;

static void destroy_caches(void *data, bool has_handles) {
    chain_caches *all = data;
    for (size_t slot = 0; slot < CPL_COUNT(all->of_slot); slot++) {
        chain_cache *cache = all->of_slot[slot];
        for (int i = 0; cache && i < MAX_GRAPHS; i++)
            cpl_linear_graph_destroy(cache->graphs[i].graph, has_handles);
        free(cache);
    }
    free(all);
}

static chain_caches *caches_of(cupola_context *context) {
    chain_caches *all = cpl_context_attachment(context, CPL_OWNER_LAUNCH_CHAINS);
    if (all || !(all = cpl_calloc(1, sizeof *all)))
        return all;
    const char *setting = cpl_environment("CUPOLA_GRAPHS");
    all->policy = !setting ? &usual : strcmp(setting, "0") == 0 ? &never : &always;
    return cpl_context_attach(context, CPL_OWNER_LAUNCH_CHAINS, all, destroy_caches);
}

/* NULL if a run of `count` gets no graph. */
static chain_cache *cache_for(const cupola_stream *stream, int count) {
    chain_caches *all = caches_of(stream->context);
    if (!all || count < all->policy->shortest_run)
        return NULL;
    _Atomic(chain_cache *) *place =
        &all->of_slot[__builtin_ctzll(stream->stamp | CPL_STAMP_UNKNOWN)];
    chain_cache *cache = atomic_load(place), *made = cache ? NULL : cpl_malloc(sizeof *made);
    if (!made)
        return cache;
    *made = (chain_cache){CPL_MUTEX_INIT, all->policy};
    if (atomic_compare_exchange_strong(place, &cache, made))
        return made;
    free(made);
    return cache;
}

static uint64_t hash_kernels(const cpl_launch_record *records, int count) {
    uintptr_t kernels[CPL_MAX_CHAIN];
    for (int i = 0; i < count; i++)
        kernels[i] = (uintptr_t)records[i].kernel;
    return cpl_hash(kernels, (size_t)count * sizeof *kernels) | (uint64_t)1 << 63;
}

/* Counts from zero again once it has given true, so that a graph that was dropped is earned anew.
 */
static bool has_repeated(chain_cache *cache, uint64_t sequence) {
    size_t place = sequence % SIGHTING_PLACES;
    int count =
        cache->sightings[place].sequence == sequence ? cache->sightings[place].count + 1 : 1;
    cache->sightings[place].sequence = sequence;
    cache->sightings[place].count = count % cache->policy->repeats;
    return count == cache->policy->repeats;
}

static kept_graph *find(chain_cache *cache, graph_key key) {
    for (kept_graph *kept = cache->graphs; kept < cache->graphs + MAX_GRAPHS; kept++)
        if (kept->key.sequence == key.sequence && kept->key.length == key.length &&
            kept->key.stream == key.stream)
            return kept;
    return NULL;
}

static void drop(kept_graph *kept) {
    cpl_linear_graph_destroy(kept->graph, true);
    *kept = (kept_graph){0};
}

/* Nothing will launch the graphs of a slot's earlier streams. Streams with no slot share a cache.
 */
static void drop_orphans(chain_cache *cache, const cupola_stream *stream) {
    for (int i = 0; i < MAX_GRAPHS && stream->stamp & ~CPL_STAMP_UNKNOWN; i++)
        if (cache->graphs[i].key.stream != stream->serial)
            drop(&cache->graphs[i]);
}

/* NULL if it has not been earned, or cannot be made. `reserve` is credit that must be left. */
static kept_graph *add(chain_cache *cache, const cupola_stream *stream, graph_key key,
                       const cpl_launch_record *records, int reserve) {
    int price = cache->policy->node_price * key.length;
    /* Making and destroying graphs may allocate and free, which a capture is better without. */
    if (cache->credit < price + reserve || atomic_load(&stream->context->captures) > 0)
        return NULL;
    cache->credit -= price;
    drop_orphans(cache, stream);
    kept_graph *oldest = cache->graphs;
    for (int i = 1; i < MAX_GRAPHS; i++)
        if (cache->graphs[i].used_at < oldest->used_at)
            oldest = &cache->graphs[i];
    drop(oldest);
    if (cpl_linear_graph_create(records, key.length, &oldest->graph) != CUPOLA_OK)
        return NULL;
    oldest->key = key;
    return oldest;
}

static kept_graph *choose_own(chain_cache *cache, cupola_stream *stream,
                              const cpl_launch_record *records, int count) {
    graph_key key = {hash_kernels(records, count), count, stream->serial};
    kept_graph *kept = find(cache, key);
    if (kept)
        return kept;
    cache->credit = cache->credit + count < MAX_CREDIT ? cache->credit + count : MAX_CREDIT;
    return has_repeated(cache, key.sequence) ? add(cache, stream, key, records, 0) : NULL;
}

/* For the longest piece that the records begin with. */
static kept_graph *choose_piece(chain_cache *cache, cupola_stream *stream,
                                const cpl_launch_record *records, int count) {
    /* Otherwise these would use up the credit that a sequence is saving for its own graph. */
    int reserve = cache->policy->node_price * CPL_MAX_CHAIN;
    for (int length = CPL_MAX_CHAIN; length >= cache->policy->shortest_piece; length /= 2) {
        graph_key key = {0, length, stream->serial};
        kept_graph *kept = length <= count ? find(cache, key) : NULL;
        if (kept || (length <= count && (kept = add(cache, stream, key, records, reserve))))
            return kept;
    }
    return NULL;
}

/* Whatever keeps a graph from being made or patched, plain launches then do the work or tell why
 * they cannot. So it succeeds with records left over. */
static cupola_status launch_graphs(chain_cache *cache, cupola_stream *stream,
                                   const cpl_launch_record *records, int count, int *launched) {
    for (kept_graph *kept = choose_own(cache, stream, records, count); *launched < count;
         kept = NULL) {
        const cpl_launch_record *rest = records + *launched;
        if (!kept && !(kept = choose_piece(cache, stream, rest, count - *launched)))
            break;
        if (cpl_linear_graph_patch(kept->graph, rest) != CUPOLA_OK) {
            drop(kept);
            break;
        }
        kept->used_at = ++cache->uses;
        CPL_TRY(cpl_linear_graph_launch(kept->graph, stream, launched));
    }
    return CUPOLA_OK;
}

cupola_status cpl_launch_chain(cupola_stream *stream, const cpl_launch_record *records, int count,
                               int *launched) {
    *launched = 0;
    bool may_use_graphs = count > 1 && count <= CPL_MAX_CHAIN && !stream->capture &&
                          !stream->foreign &&
                          !atomic_load_explicit(&cpl_observers, memory_order_relaxed);
    chain_cache *cache = may_use_graphs ? cache_for(stream, count) : NULL;
    if (cache) {
        cpl_lock(&cache->mutex);
        cupola_status status = launch_graphs(cache, stream, records, count, launched);
        cpl_unlock(&cache->mutex);
        CPL_TRY(status);
    }
    for (; *launched < count; ++*launched) {
        const cpl_launch_record *record = &records[*launched];
        CPL_TRY(cpl_launch(record->kernel, record->grid, record->block, 0, stream,
                           record->parameters, record->bytes));
    }
    return CUPOLA_OK;
}
