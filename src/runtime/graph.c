#include "runtime/graph.h"

#include "base/memory.h"
#include "base/table.h"
#include "runtime/buffer.h"
#include "runtime/cuda_array.h"
#include "runtime/deferred.h"
#include "runtime/disposal.h"
#include "runtime/process.h"
#include "runtime/profile.h"
#include "runtime/scratch.h"
#include "runtime/texture.h"
#include "runtime/thread.h"

#include <cupola/kernel.h>

typedef enum held_kind { HELD_BUFFER, HELD_ARRAY, HELD_TEXTURE, HELD_KERNEL } held_kind;

typedef struct held {
    held_kind kind;
    void *object;
    bool recyclable; /* a buffer that each replay writes before it reads it */
} held;

struct cupola_graph {
    cpl_refcount references;
    cupola_context *context;
    CUgraphExec handle;
    atomic_uint_fast64_t kernel_count;
    cupola_stream *previous; /* the thread's current stream before the capture */
    /* Any thread may queue the capturing thread's deferred work, so what follows has a lock. */
    cpl_mutex mutex;
    cpl_table seen;
    held *objects;
    size_t count, capacity;
};

static void retain_held(held item) {
    switch (item.kind) {
    case HELD_BUFFER:
        atomic_fetch_add(&cupola_buffer_retain(item.object)->graph_holds, 1);
        break;
    case HELD_ARRAY:
        cupola_cuda_array_retain(item.object);
        break;
    case HELD_TEXTURE:
        cupola_texture_retain(item.object);
        break;
    case HELD_KERNEL:
        cupola_kernel_retain(item.object);
        break;
    }
}

static void release_held(held item) {
    switch (item.kind) {
    case HELD_BUFFER:
        cpl_buffer_drop_hold(item.object);
        cupola_buffer_release(item.object);
        break;
    case HELD_ARRAY:
        cupola_cuda_array_release(item.object);
        break;
    case HELD_TEXTURE:
        cupola_texture_release(item.object);
        break;
    case HELD_KERNEL:
        cupola_kernel_release(item.object);
        break;
    }
}

static cupola_status add_held(cupola_graph *graph, held item) {
    const void *key = (const void *)&item.object;
    if (cpl_table_get(&graph->seen, key, sizeof item.object))
        return CUPOLA_OK;
    CPL_TRY(cpl_reserve((void *)&graph->objects, &graph->capacity, graph->count + 1, sizeof item));
    CPL_TRY(cpl_table_put(&graph->seen, key, sizeof item.object, item.object));
    retain_held(item);
    graph->objects[graph->count++] = item;
    return CUPOLA_OK;
}

static cupola_status hold(cupola_graph *graph, held_kind kind, void *object) {
    cpl_lock(&graph->mutex);
    cupola_status status = add_held(graph, (held){kind, object});
    cpl_unlock(&graph->mutex);
    return status;
}

cupola_status cpl_graph_hold_buffer(cupola_graph *graph, cupola_buffer *buffer) {
    return hold(graph, HELD_BUFFER, buffer);
}

static bool can_give_memory(const held *item, const cupola_buffer *taker) {
    const cupola_buffer *giver = item->object;
    return item->recyclable && atomic_load(&giver->references) == 1 && giver->block &&
           giver->pool == taker->pool && giver->size == taker->size && !giver->eager &&
           !giver->freed && !giver->used;
}

cupola_status cpl_graph_recycle(cupola_graph *graph, cupola_buffer *buffer) {
    enum { SEARCH_DEPTH = 256 };
    cpl_lock(&graph->mutex);
    cupola_status status = add_held(graph, (held){HELD_BUFFER, buffer, true});
    for (size_t back = 1; status == CUPOLA_OK && back <= graph->count && back <= SEARCH_DEPTH;
         back++) {
        held *item = &graph->objects[graph->count - back];
        if (can_give_memory(item, buffer)) {
            cupola_buffer *giver = item->object;
            buffer->block = giver->block;
            buffer->inherited = atomic_exchange(&giver->inherited, 0);
            buffer->address = giver->address;
            giver->block = NULL;
            giver->address = 0;
            break;
        }
    }
    cpl_unlock(&graph->mutex);
    return status;
}

cupola_status cpl_graph_hold_array(cupola_graph *graph, cupola_cuda_array *array) {
    return hold(graph, HELD_ARRAY, array);
}

cupola_status cpl_graph_hold_texture(cupola_graph *graph, cupola_texture *texture) {
    return hold(graph, HELD_TEXTURE, texture);
}

cupola_status cpl_graph_hold_kernel(cupola_graph *graph, cupola_kernel *kernel) {
    CPL_TRY(hold(graph, HELD_KERNEL, kernel));
    atomic_fetch_add(&graph->kernel_count, 1);
    return CUPOLA_OK;
}

bool cupola_graph_is_capturing(void) {
    const cupola_stream *stream = cpl_thread_state()->stream;
    return stream && stream->capture;
}

cupola_status cupola_graph_begin(void) {
    if (cupola_graph_is_capturing())
        return cpl_fail(CUPOLA_ERROR_STATE,
                        "this thread is capturing a graph already; end that capture first");
    cupola_stream *stream;
    CPL_TRY(cpl_start());
    CPL_TRY(cpl_settle());
    CPL_TRY(cpl_stream_create_for_capture(&stream));
    cupola_context *context = stream->context;
    cupola_graph *graph = cpl_malloc(sizeof *graph);
    cpl_context_add_capture(context);
    /* Relaxed, so that the pool may allocate and modules may load meanwhile. */
    cupola_status status =
        graph ? CPL_DRIVER(cuStreamBeginCapture, (stream->handle, CU_STREAM_CAPTURE_MODE_RELAXED))
              : CUPOLA_ERROR_OUT_OF_MEMORY;
    if (status != CUPOLA_OK) {
        atomic_fetch_sub(&context->captures, 1);
        cupola_stream_release(stream);
        free(graph);
        return status;
    }
    cpl_thread *thread = cpl_thread_watched();
    *graph = (cupola_graph){.references = 1,
                            .context = cupola_context_retain(context),
                            .previous = thread->stream,
                            .mutex = CPL_MUTEX_INIT};
    stream->capture = graph;
    thread->stream = stream;
    return CUPOLA_OK;
}

/* `status` is the outcome so far. The driver's capture ends in any case. */
static cupola_status instantiate(cupola_graph *graph, CUstream stream, cupola_status status,
                                 bool wanted) {
    CUgraph recorded = NULL;
    CUresult result = cpl_driver.cuStreamEndCapture(stream, &recorded);
    if (status == CUPOLA_OK && wanted)
        status = cpl_driver_check(result, "cuStreamEndCapture");
    if (status == CUPOLA_OK && wanted) {
        CUgraphExec handle;
        cpl_wait_begin();
        status = CPL_DRIVER(cuGraphInstantiateWithFlags, (&handle, recorded, 0));
        cpl_wait_end();
        graph->handle = status == CUPOLA_OK ? handle : NULL;
    }
    if (result == CUDA_SUCCESS && recorded)
        cpl_driver.cuGraphDestroy(recorded);
    return status;
}

cupola_status cupola_graph_end(cupola_graph **graph) {
    CPL_TRY(cpl_start());
    if (!cupola_graph_is_capturing())
        return cpl_fail(CUPOLA_ERROR_STATE, "this thread is capturing no graph; begin one first");
    cupola_status status = cpl_settle();
    cpl_thread *thread = cpl_thread_state();
    cupola_stream *stream = thread->stream;
    cupola_graph *captured = stream->capture;
    cupola_context *context = captured->context;
    cpl_scope scope;
    cupola_status entry = cpl_context_enter(context, &scope);
    status =
        entry == CUPOLA_OK ? instantiate(captured, stream->handle, status, graph != NULL) : entry;
    atomic_fetch_sub(&context->captures, 1);
    if (entry == CUPOLA_OK) {
        cpl_disposals_try_flush(context);
        cpl_context_leave(&scope);
    }

    /* Whoever still holds the stream has an ordinary one, whose workspace was never cleared. */
    stream->capture = NULL;
    stream->stamp = CPL_STAMP_UNKNOWN;
    cpl_scratch_release(stream);
    thread->stream = captured->previous;
    cupola_stream_release(stream);
    cpl_table_clear(&captured->seen, NULL);
    if (status == CUPOLA_OK && graph)
        *graph = captured;
    else
        cupola_graph_release(captured);
    return status;
}

static cupola_status replay(cupola_graph *graph, cupola_stream *stream) {
    CPL_TRY(cpl_stream_forbid_capture(stream, "launch a graph"));
    for (const held *item = graph->objects; item < graph->objects + graph->count; item++) {
        if (item->kind == HELD_BUFFER)
            CPL_TRY(cpl_buffer_stamp(item->object, stream));
        else if (item->kind == HELD_ARRAY)
            CPL_TRY(cpl_cuda_array_check(item->object));
        else if (item->kind == HELD_TEXTURE && ((cupola_texture *)item->object)->array)
            CPL_TRY(cpl_cuda_array_check(((cupola_texture *)item->object)->array));
    }
    cpl_context_count_work(graph->context);
    bool blocks = graph->context->is_cpu;
    cpl_span *span = cpl_span_begin(CPL_SPAN_KERNEL, "graph", 0, stream);
    if (blocks)
        cpl_wait_begin();
    cupola_status status = CPL_DRIVER(cuGraphLaunch, (graph->handle, stream->handle));
    cpl_span_end(span, status);
    if (blocks)
        cpl_wait_end();
    return status == CUPOLA_OK && cupola_checking() ? cpl_stream_synchronize(stream) : status;
}

cupola_status cupola_graph_launch(cupola_graph *graph, cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(graph->context, stream, &call));
    return cpl_call_end(&call, replay(graph, call.stream));
}

uint64_t cupola_graph_kernel_count(const cupola_graph *graph) {
    return atomic_load(&graph->kernel_count);
}

cupola_graph *cupola_graph_retain(cupola_graph *graph) {
    if (graph)
        cpl_retain(&graph->references);
    return graph;
}

void cupola_graph_release(cupola_graph *graph) {
    if (!graph || !cpl_release(&graph->references))
        return;
    cpl_dispose(graph->context, (cpl_disposal){CPL_DISPOSE_GRAPH, .handle = graph->handle});
    for (size_t i = 0; i < graph->count; i++)
        release_held(graph->objects[i]);
    cupola_context_release(graph->context);
    free(graph->objects);
    free(graph);
}
