/* Lays a selection out for kernels/algo/walk.cuh, and moves its elements with gather.cuh. */
#include "algo/gather.h"

#include "algo/task.h"
#include "codegen/divider.h"
#include "runtime/context/bad_index.h"

#include <string.h>

enum { THREADS = 256, WIDEST_WORD = 16, MAX_PARAMETER_WORDS = 4096 / 8 };
/* A Walk starts with the addresses of what is written, a report, what is read, and the indices. */
enum { WRITTEN_ARRAYS = 2, ARRAYS_BEFORE_INDICES = 3 };

bool cpl_selection_has_work(cpl_pipeline *pipeline, const cpl_selection *selection) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    for (int a = 0; a < selection->ndim; a++)
        if (selection->shape[a] == 0)
            return false;
    for (int axis = selection->axis; axis < selection->axis + selection->index_count; axis++)
        if (selection->table->shape[axis] == 0)
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                     "every index is out of bounds for axis %d with size 0", axis);
    return true;
}

/* Takes in the axis that has been written behind the last. */
static void add_axis(cpl_walk *walk) {
    cpl_walk_axis *added = &walk->axes[walk->ndim];
    walk->count *= added->extent;
    if (added->extent == 1)
        return;
    bool merges = walk->ndim > 0;
    for (int c = 0; merges && c < walk->columns; c++)
        merges = added[-1].strides[c] == added->strides[c] * added->extent;
    if (merges) {
        added->extent *= added[-1].extent;
        added[-1] = *added;
    } else {
        walk->ndim++;
    }
}

void cpl_walk_plan(cpl_walk *walk, const cpl_selection *selection, const int64_t *strides,
                   int64_t parts, int64_t values_part, int64_t table_part) {
    walk->selection = selection;
    walk->ndim = 0;
    walk->columns = CPL_WALK_FIRST_INDEX + selection->index_count;
    walk->count = 1;
    for (int a = 0; a < selection->ndim; a++) {
        cpl_walk_axis *axis = &walk->axes[walk->ndim];
        *axis = (cpl_walk_axis){selection->shape[a], {strides[a], selection->table_strides[a]}};
        for (int j = 0; j < selection->index_count; j++)
            axis->strides[CPL_WALK_FIRST_INDEX + j] = selection->index_strides[j][a];
        add_axis(walk);
    }
    walk->axes[walk->ndim] = (cpl_walk_axis){parts, {values_part, table_part}};
    add_axis(walk);
    if (walk->ndim == 0)
        walk->ndim = 1;
}

cpl_variant cpl_walk_variant(const cpl_walk *walk) {
    const cpl_selection *selection = walk->selection;
    bool raises = selection->bounds == CUPOLA_BOUNDS_RAISE;
    return (cpl_variant){"walk.cuh",
                         {{"Index", selection->indices[0]->dtype},
                          {"Position", walk->count <= INT32_MAX ? CUPOLA_INT32 : CUPOLA_INT64},
                          {"ndim", walk->ndim},
                          {"index_count", selection->index_count},
                          {"bounds", raises ? CUPOLA_BOUNDS_RAISE_LATER : selection->bounds}}};
}

/* Writes a Walk's members from `count` on, and gives their end. */
static uint64_t *write_tables(const cpl_walk *walk, uint64_t *words) {
    const cpl_selection *selection = walk->selection;
    *words++ = (uint64_t)walk->count;
    for (int j = 0; j < selection->index_count; j++) {
        *words++ = (uint64_t)selection->table->shape[selection->axis + j];
        *words++ = (uint64_t)selection->table->strides[selection->axis + j];
    }
    for (int a = 0; a < walk->ndim; a++) {
        const cpl_divider divider = cpl_divider_for(walk->axes[a].extent);
        memcpy(words, &divider, sizeof divider);
        words += sizeof divider / sizeof *words;
        memcpy(words, walk->axes[a].strides, (size_t)walk->columns * sizeof *words);
        words += walk->columns;
    }
    return words;
}

static bool launch_walk(cpl_pipeline *pipeline, const cpl_walk *walk, const cpl_walk_launch *launch,
                        const cupola_array *own_report) {
    const cpl_selection *selection = walk->selection;
    int count = ARRAYS_BEFORE_INDICES + selection->index_count;
    int table_words = 2 + 2 * selection->index_count + walk->ndim * (2 + walk->columns);
    if (count + table_words + (int)launch->more_count > MAX_PARAMETER_WORDS)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_UNSUPPORTED,
                                 "%d index arrays over %d axes are too many; combine some into one",
                                 selection->index_count, selection->ndim);
    uint64_t words[MAX_PARAMETER_WORDS], *parameters = words + count;
    bool reports = selection->bounds == CUPOLA_BOUNDS_RAISE_LATER;
    parameters[0] = reports ? cpl_pipeline_report_address(pipeline) : 0;
    uint64_t *more = write_tables(walk, parameters + 1);
    if (launch->more)
        memcpy(more, launch->more, launch->more_count * sizeof *words);
    size_t bytes = ((size_t)table_words + launch->more_count) * sizeof *words;

    const cupola_array *arrays[ARRAYS_BEFORE_INDICES + CUPOLA_MAX_DIMS] = {
        launch->written, own_report, launch->read};
    for (int j = 0; j < selection->index_count; j++)
        arrays[ARRAYS_BEFORE_INDICES + j] = selection->indices[j];
    if (count <= CPL_MAX_TASK_ARRAYS && bytes <= CPL_MAX_TASK_BYTES) {
        cpl_task_request request = {launch->name, count, WRITTEN_ARRAYS, .may_report = reports};
        memcpy((void *)request.arrays, (void *)arrays, sizeof request.arrays);
        return cpl_pipeline_defer_launch(pipeline, &request, launch->kernel, launch->blocks,
                                         launch->threads, parameters, bytes);
    }
    /* More indices than a node can name. */
    for (int i = 0; i < count; i++)
        words[i] = cpl_pipeline_address(pipeline, arrays[i]);
    return cpl_pipeline_launch(pipeline, launch->kernel, launch->blocks, launch->threads, words,
                               (size_t)count * sizeof *words + bytes);
}

bool cpl_pipeline_walk(cpl_pipeline *pipeline, const cpl_walk *walk,
                       const cpl_walk_launch *launch) {
    if (pipeline->status != CUPOLA_OK)
        return false;
    if (walk->selection->bounds != CUPOLA_BOUNDS_RAISE)
        return launch_walk(pipeline, walk, launch, NULL);

    /* A report of its own, which no other thread's wait can take. */
    const cupola_array *own = cpl_pipeline_empty(pipeline, CUPOLA_INT64, 1, &(int64_t){2});
    int64_t found[2];
    return cpl_pipeline_clear(pipeline, own) && launch_walk(pipeline, walk, launch, own) &&
           cpl_pipeline_read(pipeline, own, found) &&
           CPL_PIPELINE_OK(pipeline, cpl_bad_index_status((cpl_bad_index){found[0], found[1]}, ""));
}

/* Where the last axis is a run of bytes, takes the widest word that the arrays' addresses and all
 * strides allow, and gives its size. That moves whole elements, and rows faster than by the
 * element. */
static int64_t widen_words(cpl_walk *walk, const cupola_array *values) {
    const cpl_selection *selection = walk->selection;
    cpl_walk_axis *last = &walk->axes[walk->ndim - 1];
    for (int c = 0; c < walk->columns; c++)
        if (last->strides[c] != (c < CPL_WALK_FIRST_INDEX))
            return 1;
    int64_t bits = cpl_array_alignment_at(values, 0) | cpl_array_alignment_at(selection->table, 0) |
                   last->extent | WIDEST_WORD;
    for (const cpl_walk_axis *axis = walk->axes; axis < last; axis++)
        bits |= axis->strides[CPL_WALK_VALUES] | axis->strides[CPL_WALK_TABLE];
    for (int j = 0; j < selection->index_count; j++)
        bits |= selection->table->strides[selection->axis + j];
    int64_t word_bytes = bits & -bits;
    walk->count /= word_bytes;
    last->extent /= word_bytes;
    last->strides[CPL_WALK_VALUES] = last->strides[CPL_WALK_TABLE] = word_bytes;
    if (last->extent == 1 && walk->ndim > 1)
        walk->ndim--;
    return word_bytes;
}

bool cpl_pipeline_move_selected(cpl_pipeline *pipeline, const cpl_selection *selection,
                                const cupola_array *values, const int64_t *strides, bool scatters) {
    if (!cpl_selection_has_work(pipeline, selection))
        return pipeline->status == CUPOLA_OK;
    const cupola_array *table = selection->table;
    cpl_walk walk;
    cpl_walk_plan(&walk, selection, strides, cpl_itemsize(table->dtype), 1, 1);
    int64_t items = selection->index_count <= 2 ? 4 : 1;
    const cpl_setting more[] = {{"word_bytes", widen_words(&walk, values)},
                                {"scatters", scatters},
                                {"threads", THREADS},
                                {"items", items}};
    cpl_variant variant = cpl_walk_variant(&walk);
    variant.file = "gather.cuh";
    memcpy(variant.settings + CPL_WALK_SETTINGS, more, sizeof more);
    const cpl_walk_launch launch = {scatters ? "put" : "take",
                                    scatters ? table : values,
                                    scatters ? values : table,
                                    cpl_pipeline_kernel(pipeline, &variant, "cupola_gather"),
                                    cpl_ceil_divide(walk.count, THREADS * items),
                                    THREADS};
    return cpl_pipeline_walk(pipeline, &walk, &launch);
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
        gather.gather.report = cpl_pipeline_report_address(pipeline);
    return cpl_pipeline_defer(pipeline, &gather, selection->ndim, selection->shape);
}
