/* From the arguments of an indexing call to a selection. */
#ifndef CPL_ALGO_INDEXING_H
#define CPL_ALGO_INDEXING_H

#include "algo/gather.h"

/* A request in the terms that all the public calls share. */
typedef struct cpl_index_request {
    const cupola_array *array;
    int axis, count;
    const cupola_array *const *indices;
    cupola_bounds bounds;
    bool along_axis;
    const cupola_array *values; /* NULL where there are none */
    bool writes;
} cpl_index_request;

/* As cpl_pipeline_begin. `inputs` has room for the array, the values and every index. */
cupola_status cpl_pipeline_begin_indexing(cpl_pipeline *pipeline, const cpl_index_request *asked,
                                          const cupola_array_options *options,
                                          const cupola_array **inputs);
bool cpl_pipeline_select(cpl_pipeline *pipeline, const cpl_index_request *asked,
                         cpl_selection *selection);
/* `values`, or a copy if they overlap the table, with their strides in the selection's shape. */
const cupola_array *cpl_pipeline_values_for(cpl_pipeline *pipeline, const cpl_selection *selection,
                                            const cupola_array *values, int64_t *strides);

#endif
