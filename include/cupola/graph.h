/* Graphs: work that is recorded once and replayed at a fraction of the cost of launching it.
 *
 * A graph keeps the buffers and kernels that it uses alive. Each replay reads and writes the same
 * buffers, with the same scalars, so give it new input by writing into them. */
#ifndef CUPOLA_GRAPH_H
#define CUPOLA_GRAPH_H

#include <cupola/status.h>

typedef struct cupola_graph cupola_graph;

/* Makes a private stream the thread's current one. Work on it is recorded and does not run. Calls
 * that would wait for it, and work that this thread puts on other streams, fail with
 * CUPOLA_ERROR_STATE. An upload from ordinary host memory records the bytes as they are now. */
CUPOLA_API cupola_status cupola_graph_begin(void);
/* Ends the thread's capture, also on failure. A NULL `graph` discards the work. */
CUPOLA_API cupola_status cupola_graph_end(cupola_graph **graph);
CUPOLA_API bool cupola_graph_is_capturing(void);

CUPOLA_API cupola_status cupola_graph_launch(cupola_graph *graph, cupola_stream *stream);
CUPOLA_API uint64_t cupola_graph_kernel_count(const cupola_graph *graph);

CUPOLA_API cupola_graph *cupola_graph_retain(cupola_graph *graph);
CUPOLA_API void cupola_graph_release(cupola_graph *graph);

#endif
