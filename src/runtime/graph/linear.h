/* An executable graph of kernels in a row, any of which can be replaced before each launch. It
 * belongs to the context that is current. */
#ifndef CPL_RUNTIME_GRAPH_LINEAR_H
#define CPL_RUNTIME_GRAPH_LINEAR_H

#include "runtime/graph/chain.h"

typedef struct cpl_linear_graph cpl_linear_graph;

cupola_status cpl_linear_graph_create(const cpl_launch_record *records, int length,
                                      cpl_linear_graph **graph);
/* Launches that are in flight still finish. NULL is fine. */
void cpl_linear_graph_destroy(cpl_linear_graph *graph, bool has_handles);

/* Takes as many records as the graph is long. Launches that are in flight keep their own. After a
 * failure the graph is fit only to be destroyed. */
cupola_status cpl_linear_graph_patch(cpl_linear_graph *graph, const cpl_launch_record *records);
/* Adds the number of kernels that were queued to `*launched`. */
cupola_status cpl_linear_graph_launch(cpl_linear_graph *graph, cupola_stream *stream,
                                      int *launched);

#endif
