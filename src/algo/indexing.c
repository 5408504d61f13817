/* Indexing by integer arrays. */
#include "algo/indexing.h"

#include <string.h>

/* A write must not change what it has yet to read. */
static const cupola_array *apart_from(cpl_pipeline *pipeline, const cupola_array *source,
                                      const cupola_array *destination) {
    if (source && cupola_array_may_overlap(source, destination))
        return cpl_pipeline_unary(pipeline, CUPOLA_OP_COPY, source);
    return source;
}

static bool prepare_indices(cpl_pipeline *pipeline, const cpl_index_request *asked,
                            cpl_selection *selection) {
    cupola_dtype dtype = asked->indices[0]->dtype;
    for (int j = 0; j < asked->count; j++) {
        cupola_dtype own = asked->indices[j]->dtype;
        if (!cpl_dtype_is_integer(own))
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                     "arrays used as indices must be of integer type, not %s",
                                     cupola_dtype_name(own));
        dtype = own == dtype ? dtype : CUPOLA_INT64;
    }
    for (int j = 0; j < asked->count; j++) {
        const cupola_array *index = asked->indices[j];
        /* Converting would turn a huge index into a valid negative one. */
        if (index->dtype == CUPOLA_UINT64 && dtype != CUPOLA_UINT64)
            index = cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_MINIMUM, index,
                                             cupola_scalar_int(INT64_MAX));
        index = cpl_pipeline_aligned(pipeline, index, dtype);
        selection->indices[j] = asked->writes ? apart_from(pipeline, index, asked->array) : index;
    }
    return pipeline->status == CUPOLA_OK;
}

static bool select_by_axes(cpl_pipeline *pipeline, cpl_selection *selection) {
    const cupola_array *table = selection->table;
    int axis = selection->axis, ndim = 0;
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int j = 0; j < selection->index_count; j++) {
        const cupola_array *index = selection->indices[j];
        if (cpl_shape_broadcast(&ndim, shape, index->ndim, index->shape) != CUPOLA_OK)
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                     "the index arrays do not match: %s", cupola_error_message());
    }
    selection->ndim = table->ndim - selection->index_count + ndim;
    if (selection->ndim > CUPOLA_MAX_DIMS)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                 "indexing would give %d axes, and the most is %d", selection->ndim,
                                 CUPOLA_MAX_DIMS);
    for (int a = 0; a < selection->ndim; a++) {
        int own = a < axis ? a : a - ndim + selection->index_count;
        bool indexed = a >= axis && a < axis + ndim;
        selection->shape[a] = indexed ? shape[a - axis] : table->shape[own];
        selection->table_strides[a] = indexed ? 0 : table->strides[own];
    }
    for (int j = 0; j < selection->index_count; j++) {
        int64_t *strides = selection->index_strides[j];
        memset(strides, 0, sizeof selection->index_strides[j]);
        cpl_strides_broadcast(cpl_array_layout(selection->indices[j]), ndim, shape, strides + axis);
    }
    return true;
}

static bool select_along_axis(cpl_pipeline *pipeline, cpl_selection *selection) {
    const cupola_array *table = selection->table, *index = selection->indices[0];
    if (index->ndim != table->ndim)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the indices need as many axes as the array: %d, not %d",
                                 table->ndim, index->ndim);
    selection->ndim = table->ndim;
    for (int a = 0; a < table->ndim; a++) {
        int64_t extent = a == selection->axis ? 1 : table->shape[a];
        if (extent != 1 && index->shape[a] != 1 && extent != index->shape[a])
            return cpl_pipeline_fail(
                pipeline, CUPOLA_ERROR_INDEX,
                "indices of shape %s do not match an array of shape %s on axis %d",
                cpl_shape_format(index->ndim, index->shape).text,
                cpl_shape_format(table->ndim, table->shape).text, a);
        selection->shape[a] = extent == 1 ? index->shape[a] : extent;
        selection->table_strides[a] = extent == 1 ? 0 : table->strides[a];
        selection->index_strides[0][a] = index->shape[a] == 1 ? 0 : index->strides[a];
    }
    return true;
}

bool cpl_pipeline_select(cpl_pipeline *pipeline, const cpl_index_request *asked,
                         cpl_selection *selection) {
    if (!CPL_PIPELINE_OK(pipeline,
                         cpl_axis_normalize(asked->axis, asked->array->ndim, &selection->axis)))
        return false;
    if ((unsigned)asked->bounds > CUPOLA_BOUNDS_CLIP)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE, "%d is no cupola_bounds",
                                 asked->bounds);
    if (selection->axis + asked->count > asked->array->ndim)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_INDEX,
                                 "too many indices: the array has %d axes, but %d were indexed",
                                 asked->array->ndim, selection->axis + asked->count);
    selection->table = asked->array;
    selection->bounds = asked->bounds;
    selection->index_count = asked->count;
    int64_t size;
    return prepare_indices(pipeline, asked, selection) &&
           (asked->along_axis ? select_along_axis : select_by_axes)(pipeline, selection) &&
           CPL_PIPELINE_OK(pipeline, cpl_shape_check(selection->ndim, selection->shape,
                                                     cpl_itemsize(asked->array->dtype), &size));
}

static const cupola_array *gather(cpl_pipeline *pipeline, const cpl_index_request *asked) {
    cpl_selection selection;
    if (!cpl_pipeline_select(pipeline, asked, &selection))
        return NULL;
    if (cpl_selection_can_defer(&selection))
        return cpl_pipeline_defer_selected(pipeline, &selection);
    const cupola_array *out =
        cpl_pipeline_target(pipeline, asked->array->dtype, selection.ndim, selection.shape, NULL);
    if (out)
        cpl_pipeline_move_selected(pipeline, &selection, out, out->strides, false);
    return out;
}

const cupola_array *cpl_pipeline_values_for(cpl_pipeline *pipeline, const cpl_selection *selection,
                                            const cupola_array *values, int64_t *strides) {
    if (!(values = apart_from(pipeline, values, selection->table)))
        return NULL;
    cpl_layout layout = cpl_array_layout(values);
    for (; layout.ndim > selection->ndim && layout.shape[0] == 1; layout.ndim--) {
        layout.shape++;
        layout.strides++;
    }
    if (!cpl_strides_broadcast(layout, selection->ndim, selection->shape, strides))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "values of shape %s cannot be broadcast to the indexed shape %s",
                                 cpl_shape_format(values->ndim, values->shape).text,
                                 cpl_shape_format(selection->ndim, selection->shape).text);
    return values;
}

static bool scatter(cpl_pipeline *pipeline, const cpl_index_request *asked) {
    cpl_selection selection;
    if (!cpl_pipeline_select(pipeline, asked, &selection))
        return false;
    int64_t strides[CUPOLA_MAX_DIMS];
    const cupola_array *values = cpl_pipeline_cast(pipeline, asked->values, asked->array->dtype);
    values = cpl_pipeline_values_for(pipeline, &selection, values, strides);
    return values && cpl_pipeline_move_selected(pipeline, &selection, values, strides, true);
}

cupola_status cpl_pipeline_begin_indexing(cpl_pipeline *pipeline, const cpl_index_request *asked,
                                          const cupola_array_options *options,
                                          const cupola_array **inputs) {
    if (asked->count < 1 || asked->count > CUPOLA_MAX_DIMS || !asked->indices)
        return cpl_fail(CUPOLA_ERROR_INDEX, "indexing takes 1 to %d index arrays, not %d",
                        CUPOLA_MAX_DIMS, asked->indices ? asked->count : 0);
    inputs[0] = asked->array;
    inputs[1] = asked->values ? asked->values : asked->array;
    for (int j = 0; j < asked->count; j++)
        inputs[2 + j] = asked->indices[j];
    return cpl_pipeline_begin(pipeline, options, 2 + asked->count, inputs);
}

static cupola_status run_read(cpl_index_request asked, bool flat,
                              const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[2 + CUPOLA_MAX_DIMS];
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin_indexing(&pipeline, &asked, options, inputs));
    if (flat && asked.array->ndim != 1)
        asked.array = cpl_pipeline_flatten(&pipeline, asked.array);
    return cpl_pipeline_finish(&pipeline, gather(&pipeline, &asked), result);
}

static cupola_status run_write(cpl_index_request asked, bool flat, cupola_stream *stream) {
    if (!asked.values)
        return cpl_fail(CUPOLA_ERROR_VALUE, "the values to write are NULL");
    const cupola_array *inputs[2 + CUPOLA_MAX_DIMS];
    const cupola_array_options options = {sizeof options, stream};
    cupola_array *whole = (cupola_array *)asked.array;
    asked.writes = true;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin_indexing(&pipeline, &asked, &options, inputs));
    if (flat && whole->ndim != 1)
        asked.array = cpl_pipeline_flatten(&pipeline, whole);
    if (scatter(&pipeline, &asked) && asked.array->buffer != whole->buffer)
        cpl_pipeline_assign(
            &pipeline, whole,
            cpl_pipeline_reshape(&pipeline, asked.array, whole->ndim, whole->shape));
    return cpl_pipeline_end(&pipeline);
}

cupola_status cupola_array_gather(const cupola_array *array, int axis, int count,
                                  const cupola_array *const *indices, cupola_bounds bounds,
                                  const cupola_array_options *options, cupola_array **result) {
    return run_read((cpl_index_request){array, axis, count, indices, bounds}, false, options,
                    result);
}

cupola_status cupola_array_scatter(cupola_array *array, int axis, int count,
                                   const cupola_array *const *indices, const cupola_array *values,
                                   cupola_bounds bounds, cupola_stream *stream) {
    return run_write((cpl_index_request){array, axis, count, indices, bounds, false, values}, false,
                     stream);
}

cupola_status cupola_array_take(const cupola_array *array, const cupola_array *indices,
                                cupola_bounds bounds, const cupola_array_options *options,
                                cupola_array **result) {
    return run_read((cpl_index_request){array, 0, 1, &indices, bounds}, true, options, result);
}

cupola_status cupola_array_put(cupola_array *array, const cupola_array *indices,
                               const cupola_array *values, cupola_bounds bounds,
                               cupola_stream *stream) {
    return run_write((cpl_index_request){array, 0, 1, &indices, bounds, false, values}, true,
                     stream);
}

cupola_status cupola_array_take_along_axis(const cupola_array *array, const cupola_array *indices,
                                           int axis, cupola_bounds bounds,
                                           const cupola_array_options *options,
                                           cupola_array **result) {
    return run_read((cpl_index_request){array, axis, 1, &indices, bounds, true}, false, options,
                    result);
}

cupola_status cupola_array_put_along_axis(cupola_array *array, const cupola_array *indices,
                                          const cupola_array *values, int axis,
                                          cupola_bounds bounds, cupola_stream *stream) {
    return run_write((cpl_index_request){array, axis, 1, &indices, bounds, true, values}, false,
                     stream);
}
