#include "algo/counting/combiner.h"

enum {
    /* A wave is so many blocks for each multiprocessor. Several waves even out their speeds. */
    WAVE_BLOCKS = 2,
    MOST_WAVES = 6,
    /* Each block clears and commits its slots, so further waves need this much work for each. */
    UPDATES_PER_SLOT = 16,
    /* A block's counts have 32 bits. */
    LONGEST_CHUNK = 1 << 30,
    MOST_COPY_BITS = 5,
};

static int64_t chunk_for(const cupola_context *context, const cpl_combiner_request *request,
                         int64_t slots) {
    int64_t wave = (int64_t)WAVE_BLOCKS * context->multiprocessors;
    int64_t waves = request->updates / (wave * slots * UPDATES_PER_SLOT);
    int64_t blocks = wave * cpl_max(1, cpl_min(waves, MOST_WAVES));
    int64_t tile = CPL_COMBINER_THREADS * request->items;
    return cpl_ceil_divide(cpl_min(cpl_ceil_divide(request->updates, blocks), LONGEST_CHUNK),
                           tile) *
           tile;
}

cpl_combiner cpl_combiner_plan(const cupola_context *context, const cpl_combiner_request *request) {
    cupola_dtype key = request->span < UINT32_MAX ? CUPOLA_UINT32 : CUPOLA_UINT64;
    bool privatises = request->span <= request->shared_bytes / request->value_bytes;
    int64_t room =
        request->shared_bytes / (request->value_bytes + (privatises ? 0 : cpl_itemsize(key)));
    room = cpl_min(room, request->updates);

    /* Doubling gives a privatised element more copies, and a cache more slots. */
    int64_t slots = privatises ? request->span : 1;
    uint32_t doublings = 0, most = !privatises ? 32 : request->lanes_collide ? MOST_COPY_BITS : 0;
    for (; doublings < most && 2 * slots <= room; doublings++)
        slots *= 2;
    int64_t chunk = chunk_for(context, request, slots);
    return (cpl_combiner){{"counting/combiner.cuh",
                           {{"Key", key},
                            {"privatises", privatises},
                            {"threads", CPL_COMBINER_THREADS},
                            {"shared_bytes", request->shared_bytes}}},
                          {chunk, (uint32_t)slots, privatises ? doublings : 0},
                          cpl_ceil_divide(request->updates, chunk)};
}
