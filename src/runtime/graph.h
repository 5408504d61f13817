#ifndef CPL_RUNTIME_GRAPH_H
#define CPL_RUNTIME_GRAPH_H

#include "runtime/stream.h"

#include <cupola/graph.h>
#include <cupola/texture.h>

/* A non-blocking stream of the current context. It has no stamp, so that every use of a buffer
 * takes the slow path, which tells the graph. */
cupola_status cpl_stream_create_for_capture(cupola_stream **stream);

/* The graph that is being captured keeps these alive. */
cupola_status cpl_graph_hold_buffer(cupola_graph *graph, cupola_buffer *buffer);
cupola_status cpl_graph_hold_array(cupola_graph *graph, cupola_cuda_array *array);
cupola_status cpl_graph_hold_texture(cupola_graph *graph, cupola_texture *texture);
/* For a buffer with no memory, all of which the captured work is about to write. It takes over the
 * memory of an earlier such buffer that only the graph still refers to, if there is one, so that a
 * captured loop needs no more memory than one that runs at once. */
cupola_status cpl_graph_recycle(cupola_graph *graph, cupola_buffer *buffer);
/* Also counts a launch of it. */
cupola_status cpl_graph_hold_kernel(cupola_graph *graph, cupola_kernel *kernel);

#endif
