#include "cpu/api/api.h"

enum { MAX_STACK_DEPTH = 256, API_VERSION = 3020 };

static _Thread_local struct {
    CUcontext contexts[MAX_STACK_DEPTH];
    unsigned depth;
} stack;

static struct CUctx_st primaries[MAX_DEVICES];
static CUcontext created; /* keeps them reachable, for leak checkers */

static CUcontext top(void) {
    return stack.depth ? stack.contexts[stack.depth - 1] : NULL;
}

static CUresult check(CUcontext context) {
    return !context      ? CUDA_ERROR_INVALID_CONTEXT
           : context->id ? CUDA_SUCCESS
                         : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cpl_cpu_context(CUcontext *context) {
    return check(*context = top());
}

static void activate(CUcontext context, CUdevice device) {
    static unsigned long long last_id;
    *context = (struct CUctx_st){.id = ++last_id,
                                 .device = device,
                                 .limits = {[CU_LIMIT_STACK_SIZE] = 1024,
                                            [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
                                            [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
                                            [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
                                            [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048},
                                 .shared_config = 1,
                                 .legacy = {{OBJECT_STREAM, context}}};
    cpl_order_add_stream(&context->legacy);
}

static void forget_peer(CUcontext context, CUcontext peer) {
    if (context->peers[peer->device] == peer)
        context->peers[peer->device] = NULL;
}

static void deactivate(CUcontext context) {
    cpl_delay_drain(context);
    context->id = 0;
    for (CUcontext other = created; other; other = other->next)
        forget_peer(other, context);
    for (int device = 0; device < MAX_DEVICES; device++)
        forget_peer(&primaries[device], context);
    cpl_cpu_objects_destroy_all(context);
    cpl_allocation_free_context(context);
}

static CUresult retain_primary(CUcontext *context, CUdevice device) {
    CPL_CPU_TRY(cpl_cpu_check_device(device));
    *context = &primaries[device];
    if (!primaries[device].id)
        activate(*context, device);
    primaries[device].retains++;
    return CUDA_SUCCESS;
}

static CUresult release_primary(CUdevice device) {
    CPL_CPU_TRY(cpl_cpu_check_device(device));
    if (!primaries[device].id)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primaries[device].retains == 0)
        deactivate(&primaries[device]);
    return CUDA_SUCCESS;
}

static CUresult get_primary_state(CUdevice device, unsigned *flags, int *active) {
    CPL_CPU_TRY(cpl_cpu_check_device(device));
    *flags = 0;
    *active = primaries[device].id != 0;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context) {
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    if (stack.depth == MAX_STACK_DEPTH)
        return cpl_cpu_fail(CUDA_ERROR_OUT_OF_MEMORY,
                            "a thread's stack holds at most %d contexts; pop some",
                            MAX_STACK_DEPTH);
    stack.contexts[stack.depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context) {
    if (!stack.depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = top();
    stack.depth--;
    return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context) {
    stack.depth -= stack.depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context) {
    *context = top();
    return CUDA_SUCCESS;
}

static CUresult create(CUcontext *context, unsigned flags, CUdevice device) {
    CPL_CPU_TRY(cpl_cpu_check_device(device));
    if (flags > 0xff)
        return CUDA_ERROR_INVALID_VALUE;
    /* As with libcuda, a destroyed context's handle may come back, with a new id. */
    CUcontext *link = &created;
    while (*link && (*link)->id)
        link = &(*link)->next;
    if (!*link && !(*link = cpl_calloc(1, sizeof **link)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUcontext next = (*link)->next;
    activate(*link, device);
    (*link)->next = next;
    *context = *link;
    return push(*context);
}

static CUresult destroy(CUcontext context) {
    CPL_CPU_TRY(check(context));
    if (context->retains)
        return CUDA_ERROR_INVALID_CONTEXT;
    deactivate(context);
    return top() == context ? pop(NULL) : CUDA_SUCCESS;
}

static CUresult get_id(CUcontext context, unsigned long long *id) {
    context = context ? context : top();
    *id = context ? context->id : 0;
    return check(context);
}

static CUresult get_api_version(CUcontext context, unsigned *version) {
    *version = API_VERSION;
    return check(context ? context : top());
}

static CUresult get_device(CUdevice *device) {
    CPL_CPU_TRY(check(top()));
    *device = top()->device;
    return CUDA_SUCCESS;
}

static CUresult synchronize(void) {
    CPL_CPU_TRY(check(top()));
    cpl_order_host_wait(NULL);
    CPL_CPU_TRY(cpl_cpu_capture_forbid_all(top()));
    return cpl_delay_await_context(top());
}

static CUresult check_limit(int limit) {
    return (unsigned)limit < LIMIT_COUNT ? check(top()) : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

static CUresult set_limit(int limit, size_t value) {
    CPL_CPU_TRY(check_limit(limit));
    top()->limits[limit] = value;
    return CUDA_SUCCESS;
}

static CUresult get_limit(size_t *value, int limit) {
    CPL_CPU_TRY(check_limit(limit));
    *value = top()->limits[limit];
    return CUDA_SUCCESS;
}

static CUresult get_cache_config(int *config) {
    CPL_CPU_TRY(check(top()));
    *config = top()->cache_config;
    return CUDA_SUCCESS;
}

static CUresult set_cache_config(int config) {
    CPL_CPU_TRY((unsigned)config < 4 ? check(top()) : CUDA_ERROR_INVALID_VALUE);
    top()->cache_config = config;
    return CUDA_SUCCESS;
}

static CUresult get_shared_config(int *config) {
    CPL_CPU_TRY(check(top()));
    *config = top()->shared_config;
    return CUDA_SUCCESS;
}

/* Banks are four bytes wide, whatever is asked. */
static CUresult set_shared_config(int config) {
    return (unsigned)config < 3 ? check(top()) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult enable_peer(CUcontext peer, unsigned flags) {
    CPL_CPU_TRY(flags ? CUDA_ERROR_INVALID_VALUE : check(peer));
    CPL_CPU_TRY(check(top()));
    if (peer->device == top()->device)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (top()->peers[peer->device] == peer)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    top()->peers[peer->device] = peer;
    return CUDA_SUCCESS;
}

static CUresult disable_peer(CUcontext peer) {
    CPL_CPU_TRY(check(peer));
    CPL_CPU_TRY(check(top()));
    if (top()->peers[peer->device] != peer)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    top()->peers[peer->device] = NULL;
    return CUDA_SUCCESS;
}

void cpl_fill_contexts(cpl_driver_table *table) {
    table->cuDevicePrimaryCtxRetain = retain_primary;
    table->cuDevicePrimaryCtxRelease = release_primary;
    table->cuDevicePrimaryCtxGetState = get_primary_state;
    table->cuCtxCreate = create;
    table->cuCtxDestroy = destroy;
    table->cuCtxPushCurrent = push;
    table->cuCtxPopCurrent = pop;
    table->cuCtxSetCurrent = set_current;
    table->cuCtxGetCurrent = get_current;
    table->cuCtxGetId = get_id;
    table->cuCtxGetDevice = get_device;
    table->cuCtxGetApiVersion = get_api_version;
    table->cuCtxSynchronize = synchronize;
    table->cuCtxSetLimit = set_limit;
    table->cuCtxGetLimit = get_limit;
    table->cuCtxGetCacheConfig = get_cache_config;
    table->cuCtxSetCacheConfig = set_cache_config;
    table->cuCtxGetSharedMemConfig = get_shared_config;
    table->cuCtxSetSharedMemConfig = set_shared_config;
    table->cuCtxEnablePeerAccess = enable_peer;
    table->cuCtxDisablePeerAccess = disable_peer;
}
