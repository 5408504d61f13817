#include "runtime/graph/linear.h"

#include "base/memory.h"
#include "runtime/module/module.h"

#include <string.h>

/* A graph must not name a kernel whose module has gone, so both of a node's are retained. */
typedef struct graph_node {
    CUgraphNode handle;
    cupola_kernel *first_kernel; /* the one in the graph that was instantiated */
    cpl_launch_record record;    /* what the executable graph has now */
    char *parameters;
    size_t capacity;
} graph_node;

struct cpl_linear_graph {
    CUgraph original; /* patches name its nodes */
    CUgraphExec executable;
    int length;
    graph_node nodes[];
};

enum { EXTRA_WORDS = 5 };

/* The result points into both arguments. */
static CUDA_KERNEL_NODE_PARAMS describe(const cpl_launch_record *record, void *extra[EXTRA_WORDS]) {
    void *const words[EXTRA_WORDS] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)record->parameters,
                                      CU_LAUNCH_PARAM_BUFFER_SIZE, (void *)&record->bytes,
                                      CU_LAUNCH_PARAM_END};
    memcpy((void *)extra, (const void *)words, sizeof words);
    const unsigned *grid = record->grid, *block = record->block;
    return (CUDA_KERNEL_NODE_PARAMS){
        record->kernel->handle, grid[0], grid[1], grid[2], block[0], block[1], block[2],
        .extra = extra};
}

static bool holds(const graph_node *node, const cpl_launch_record *record) {
    const cpl_launch_record *held = &node->record;
    return held->kernel == record->kernel && held->bytes == record->bytes &&
           memcmp(held->grid, record->grid, sizeof held->grid) == 0 &&
           memcmp(held->block, record->block, sizeof held->block) == 0 &&
           memcmp(node->parameters, record->parameters, record->bytes) == 0;
}

/* The node has room for the parameters. */
static void remember(graph_node *node, const cpl_launch_record *record) {
    if (node->record.kernel != record->kernel) {
        cupola_kernel_retain(record->kernel);
        cupola_kernel_release(node->record.kernel);
    }
    node->record = *record;
    node->record.parameters = memcpy(node->parameters, record->parameters, record->bytes);
}

static cupola_status make_room(graph_node *node, size_t bytes) {
    return bytes <= node->capacity
               ? CUPOLA_OK
               : cpl_reserve((void *)&node->parameters, &node->capacity, bytes, 1);
}

static cupola_status build(cpl_linear_graph *graph, const cpl_launch_record *records) {
    CUgraph original;
    CPL_TRY(CPL_DRIVER(cuGraphCreate, (&original, 0)));
    graph->original = original;
    for (int i = 0; i < graph->length; i++) {
        graph_node *node = &graph->nodes[i];
        void *extra[EXTRA_WORDS];
        CUDA_KERNEL_NODE_PARAMS launch = describe(&records[i], extra);
        CPL_TRY(make_room(node, records[i].bytes));
        CPL_TRY(
            CPL_DRIVER(cuGraphAddKernelNode,
                       (&node->handle, original, i > 0 ? &node[-1].handle : NULL, i > 0, &launch)));
        node->first_kernel = cupola_kernel_retain(records[i].kernel);
        remember(node, &records[i]);
    }
    CUgraphExec executable;
    CPL_TRY(CPL_DRIVER(cuGraphInstantiateWithFlags, (&executable, original, 0)));
    graph->executable = executable;
    return CUPOLA_OK;
}

cupola_status cpl_linear_graph_create(const cpl_launch_record *records, int length,
                                      cpl_linear_graph **graph) {
    cpl_linear_graph *made = cpl_calloc(1, sizeof *made + (size_t)length * sizeof(graph_node));
    if (!made)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    made->length = length;
    cupola_status status = build(made, records);
    if (status == CUPOLA_OK)
        *graph = made;
    else
        cpl_linear_graph_destroy(made, true);
    return status;
}

void cpl_linear_graph_destroy(cpl_linear_graph *graph, bool has_handles) {
    if (!graph)
        return;
    if (has_handles && graph->executable)
        cpl_driver.cuGraphExecDestroy(graph->executable);
    if (has_handles && graph->original)
        cpl_driver.cuGraphDestroy(graph->original);
    for (int i = 0; i < graph->length; i++) {
        cupola_kernel_release(graph->nodes[i].first_kernel);
        cupola_kernel_release(graph->nodes[i].record.kernel);
        free(graph->nodes[i].parameters);
    }
    free(graph);
}

cupola_status cpl_linear_graph_patch(cpl_linear_graph *graph, const cpl_launch_record *records) {
    for (int i = 0; i < graph->length; i++) {
        graph_node *node = &graph->nodes[i];
        if (holds(node, &records[i]))
            continue;
        void *extra[EXTRA_WORDS];
        CUDA_KERNEL_NODE_PARAMS launch = describe(&records[i], extra);
        CPL_TRY(make_room(node, records[i].bytes));
        CPL_TRY(
            CPL_DRIVER(cuGraphExecKernelNodeSetParams, (graph->executable, node->handle, &launch)));
        remember(node, &records[i]);
    }
    return CUPOLA_OK;
}

cupola_status cpl_linear_graph_launch(cpl_linear_graph *graph, cupola_stream *stream,
                                      int *launched) {
    /* The CPU device runs the kernels within the call, and may stop at any of them. */
    bool blocks = stream->context->is_cpu;
    if (blocks)
        cpl_wait_begin();
    cupola_status status = CPL_DRIVER(cuGraphLaunch, (graph->executable, stream->handle));
    int count = status == CUPOLA_OK ? graph->length : blocks ? cpl_driver.graph_progress() : 0;
    if (status != CUPOLA_OK && !cpl_driver_is_fault(cupola_error_driver_code()))
        cpl_error_explain("kernel '%s'", graph->nodes[count].record.kernel->name);
    if (blocks)
        cpl_wait_end();
    cpl_launches_count(count);
    *launched += count;
    return cpl_stream_queued_tracked(stream, status);
}
