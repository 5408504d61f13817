/* What the built-in scans and the user's share: kernels/algo/scan.cuh. */
#ifndef CPL_ALGO_SCAN_H
#define CPL_ALGO_SCAN_H

#include "algo/variant.h"

typedef struct cpl_scan_tiling {
    cpl_variant variant; /* with CPL_SCAN_SETTINGS filled in, and no file */
    int64_t threads, tile_items, tile_state_words;
} cpl_scan_tiling;

enum { CPL_SCAN_SETTINGS = 6 };

/* Whether a thread for each line along `axis` keeps the device busy: they are many, or short. */
bool cpl_scan_suits_columns(const cupola_array *array, int axis);

/* `value_bytes` is the size of the operator's values, which are at least as wide as its results. */
cpl_scan_tiling cpl_scan_tile(int64_t in_bytes, int64_t value_bytes, bool segmented);

/* Scans contiguous `in` to `out` in segments of `length`, which may be all of it. */
bool cpl_pipeline_scan(cpl_pipeline *pipeline, cupola_kernel *kernel, const cpl_scan_tiling *tiling,
                       const cupola_array *in, const cupola_array *out, int64_t length);

#endif
