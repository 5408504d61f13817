/* Lays a selection out for kernels/algo/gather.cuh. */
#include "algo/gather.h"

#include "algo/variant.h"
#include "codegen/divider.h"
#include "runtime/context/bad_index.h"

#include <string.h>

enum { THREADS = 256, WIDEST_WORD = 16, MAX_PARAMETER_WORDS = 4096 / 8 };

/* The columns of an axis's strides. */
enum { VALUES, TABLE, FIRST_INDEX };

typedef struct walk_axis {
    int64_t extent, strides[FIRST_INDEX + CUPOLA_MAX_DIMS];
} walk_axis;

/* The selection as the kernel walks it: in words, along as few axes as possible. */
typedef struct walk {
    int ndim, columns;
    int64_t word_bytes;
    walk_axis axes[CUPOLA_MAX_DIMS + 1];
} walk;

/* Takes in the axis that has been written behind the last. */
static void add_axis(walk *path) {
    walk_axis *added = &path->axes[path->ndim];
    if (added->extent == 1)
        return;
    bool merges = path->ndim > 0;
    for (int c = 0; merges && c < path->columns; c++)
        merges = added[-1].strides[c] == added->strides[c] * added->extent;
    if (merges) {
        added->extent *= added[-1].extent;
        added[-1] = *added;
    } else {
        path->ndim++;
    }
}

/* Where the last axis is a run of bytes, takes the widest word that `addresses` and all strides
 * allow. That moves whole elements, and rows faster than by the element. */
static void widen_words(walk *path, const cpl_selection *selection, uint64_t addresses) {
    walk_axis *last = &path->axes[path->ndim - 1];
    for (int c = 0; c < path->columns; c++)
        if (last->strides[c] != (c < FIRST_INDEX))
            return;
    uint64_t bits = addresses | (uint64_t)last->extent | WIDEST_WORD;
    for (const walk_axis *axis = path->axes; axis < last; axis++)
        bits |= (uint64_t)(axis->strides[VALUES] | axis->strides[TABLE]);
    for (int j = 0; j < selection->index_count; j++)
        bits |= (uint64_t)selection->table->strides[selection->axis + j];
    path->word_bytes = (int64_t)(bits & -bits);
    last->extent /= path->word_bytes;
    last->strides[VALUES] = last->strides[TABLE] = path->word_bytes;
    if (last->extent == 1 && path->ndim > 1)
        path->ndim--;
}

static void plan_walk(walk *path, const cpl_selection *selection, const int64_t *values_strides,
                      uint64_t addresses) {
    path->ndim = 0;
    path->columns = FIRST_INDEX + selection->index_count;
    path->word_bytes = 1;
    for (int a = 0; a < selection->ndim; a++) {
        walk_axis *axis = &path->axes[path->ndim];
        *axis = (walk_axis){selection->shape[a], {values_strides[a], selection->table_strides[a]}};
        for (int j = 0; j < selection->index_count; j++)
            axis->strides[FIRST_INDEX + j] = selection->index_strides[j][a];
        add_axis(path);
    }
    path->axes[path->ndim] = (walk_axis){cpl_itemsize(selection->table->dtype), {1, 1}};
    add_axis(path);
    if (path->ndim == 0)
        path->ndim = 1;
    widen_words(path, selection, addresses);
}

/* Appends the kernel's `indices` and `axes`, and gives the new end. */
static uint64_t *write_tables(cpl_pipeline *pipeline, const cpl_selection *selection,
                              const walk *path, uint64_t *words) {
    for (int j = 0; j < selection->index_count; j++) {
        *words++ = cpl_pipeline_address(pipeline, selection->indices[j]);
        *words++ = (uint64_t)selection->table->shape[selection->axis + j];
        *words++ = (uint64_t)selection->table->strides[selection->axis + j];
    }
    for (int a = 0; a < path->ndim; a++) {
        const cpl_divider divider = cpl_divider_for(path->axes[a].extent);
        memcpy(words, &divider, sizeof divider);
        words += sizeof divider / sizeof *words;
        memcpy(words, path->axes[a].strides, (size_t)path->columns * sizeof *words);
        words += path->columns;
    }
    return words;
}

static bool launch(cpl_pipeline *pipeline, const cpl_selection *selection,
                   const cupola_array *values, const int64_t *strides, bool scatters,
                   uint64_t report) {
    uint64_t words[MAX_PARAMETER_WORDS];
    words[0] = cpl_pipeline_address(pipeline, values);
    words[1] = cpl_pipeline_address(pipeline, selection->table);
    words[2] = report;
    walk path;
    plan_walk(&path, selection, strides, words[0] | words[1]);
    if (4 + 3 * selection->index_count + path.ndim * (2 + path.columns) > MAX_PARAMETER_WORDS)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_UNSUPPORTED,
                                 "%d index arrays over %d axes are too many; combine some into one",
                                 selection->index_count, selection->ndim);
    int64_t count = 1;
    for (int a = 0; a < path.ndim; a++)
        count *= path.axes[a].extent;
    words[3] = (uint64_t)count;
    const uint64_t *end = write_tables(pipeline, selection, &path, words + 4);

    int64_t items = selection->index_count <= 2 ? 4 : 1;
    bool raises = selection->bounds == CUPOLA_BOUNDS_RAISE;
    const cpl_variant variant = {
        "gather.cuh",
        {{"word_bytes", path.word_bytes},
         {"Index", selection->indices[0]->dtype},
         {"Position", count <= INT32_MAX ? CUPOLA_INT32 : CUPOLA_INT64},
         {"ndim", path.ndim},
         {"index_count", selection->index_count},
         {"bounds", raises ? CUPOLA_BOUNDS_RAISE_LATER : selection->bounds},
         {"scatters", scatters},
         {"threads", THREADS},
         {"items", items}},
    };
    return cpl_pipeline_launch(pipeline, cpl_pipeline_kernel(pipeline, &variant, "cupola_gather"),
                               cpl_ceil_divide(count, THREADS * items), THREADS, words,
                               (size_t)(end - words) * sizeof *words);
}

bool cpl_pipeline_move_selected(cpl_pipeline *pipeline, const cpl_selection *selection,
                                const cupola_array *values, const int64_t *strides, bool scatters) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    for (int a = 0; a < selection->ndim; a++)
        if (selection->shape[a] == 0)
            return true;
    for (int axis = selection->axis; axis < selection->axis + selection->index_count; axis++)
        if (selection->table->shape[axis] == 0)
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                     "every index is out of bounds for axis %d with size 0", axis);

    uint64_t report = 0;
    if (selection->bounds == CUPOLA_BOUNDS_RAISE_LATER)
        pipeline->status = cpl_bad_index_address(pipeline->operation.context, &report);
    if (selection->bounds != CUPOLA_BOUNDS_RAISE)
        return launch(pipeline, selection, values, strides, scatters, report);

    /* A report of its own, which no other thread's wait can take. */
    const cupola_array *own = cpl_pipeline_empty(pipeline, CUPOLA_INT64, 1, &(int64_t){2});
    int64_t found[2];
    return cpl_pipeline_clear(pipeline, own) &&
           launch(pipeline, selection, values, strides, scatters,
                  cpl_pipeline_address(pipeline, own)) &&
           cpl_pipeline_read(pipeline, own, found) &&
           CPL_PIPELINE_OK(pipeline, cpl_bad_index_status((cpl_bad_index){found[0], found[1]}, ""));
}

bool cpl_selection_can_defer(const cpl_selection *selection) {
    /* Deferred indices are taken as int64. */
    bool can = cpl_dtype_is_numeric(selection->table->dtype) && selection->table->size > 0 &&
               selection->index_count <= CPL_MAX_GATHER_INDICES &&
               selection->indices[0]->dtype != CUPOLA_UINT64;
    return can && selection->bounds != CUPOLA_BOUNDS_RAISE;
}

const cupola_array *cpl_pipeline_defer_selected(cpl_pipeline *pipeline,
                                                const cpl_selection *selection) {
    const cupola_array *table = selection->table;
    cpl_expression gather = {
        CPL_EXPRESSION_GATHER,
        CUPOLA_OP_COPY,
        table->dtype,
        1 + selection->index_count,
        selection->ndim,
        selection->shape,
        .gather = {selection->bounds},
        .terms = {{CPL_TERM_VIEW,
                   table->dtype,
                   {table->buffer, table->offset, selection->table_strides, table->dtype}}}};
    for (int j = 0; j < selection->index_count; j++) {
        const cupola_array *index = selection->indices[j];
        gather.gather.lengths[j] = table->shape[selection->axis + j];
        gather.gather.strides[j] = table->strides[selection->axis + j];
        gather.terms[1 + j] =
            (cpl_term){CPL_TERM_VIEW,
                       CUPOLA_INT64,
                       {index->buffer, index->offset, selection->index_strides[j], index->dtype}};
    }
    if (selection->bounds == CUPOLA_BOUNDS_RAISE_LATER)
        pipeline->status =
            cpl_bad_index_address(pipeline->operation.context, &gather.gather.report);
    return cpl_pipeline_defer(pipeline, &gather, selection->ndim, selection->shape);
}
