#include "lazy/general_kernel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "compile/builtin/shipped.h"
#include "runtime/module/module.h"

/* The compile takes seconds, and an exit cancels it. So it begins only in a process that has wanted
 * the kernel for a second, and that time doubles with each attempt that has come to nothing. */
enum { MAX_DOUBLINGS = 6 };

typedef struct general_state {
    atomic_bool is_loaded;
    cpl_general_kernel kernels;
    cupola_context *context;
    cpl_compile_task *task;
    cpl_mutex mutex; /* for loading, and for what follows */
    enum { UNSOUGHT, POSTPONED, COMPILING, UNLOADABLE } stage;
    int attempts;
    uint64_t starts_at;
} general_state;

static void write_source(cpl_text *source, const void *key) {
    (void)key;
    cpl_text_add(source, CPL_GENERAL_SOURCE);
}

static void destroy_state(void *data, bool has_handles) {
    (void)has_handles;
    general_state *state = data;
    /* One reference stands for the module of both. */
    cupola_kernel_release(state->kernels.steps);
    cpl_compile_task_destroy(state->task);
    free(state);
}

static general_state *state_of(cupola_context *context) {
    general_state *state = cpl_context_attachment(context, CPL_OWNER_GENERAL_KERNEL);
    if (state || !(state = cpl_malloc(sizeof *state)))
        return state;
    *state = (general_state){
        .context = context,
        .task = cpl_compile_task_create(write_source, "", 0, cpl_target_of(context)),
        .mutex = CPL_MUTEX_INIT};
    if (state->task)
        return cpl_context_attach(context, CPL_OWNER_GENERAL_KERNEL, state, destroy_state);
    free(state);
    return NULL;
}

/* This and the next three need the lock. */
static cupola_status load(general_state *state, cupola_binary *binary) {
    if (state->is_loaded)
        return CUPOLA_OK;
    static const char *const names[] = {"cupola_steps", "cupola_few_steps"};
    cupola_kernel *kernels[2];
    CPL_TRY(cpl_module_load_builtin(state->context, binary, names, kernels, 2));
    state->kernels = (cpl_general_kernel){kernels[0], kernels[1]};
    state->is_loaded = true;
    if (state->attempts > 0)
        cpl_general_attempts_set(cpl_target_of(state->context), 0);
    return CUPOLA_OK;
}

static bool load_and_release(general_state *state, cupola_binary *binary) {
    bool loaded = binary && load(state, binary) == CUPOLA_OK;
    cupola_binary_release(binary);
    return loaded;
}

static void seek(general_state *state) {
    cpl_target target = cpl_target_of(state->context);
    state->stage = POSTPONED;
    if (load_and_release(state, cpl_general_binary_shipped(target)) ||
        load_and_release(state, cpl_general_binary_cached(target)))
        return;
    int attempts = cpl_general_attempts(target);
    state->attempts = attempts < 0 ? 0 : attempts < MAX_DOUBLINGS ? attempts : MAX_DOUBLINGS;
    state->starts_at = cpl_nanoseconds() + ((uint64_t)CPL_SECOND << state->attempts);
}

static void advance(general_state *state) {
    if (state->stage == UNSOUGHT)
        seek(state);
    if (state->is_loaded)
        return;
    if (state->stage == POSTPONED && cpl_nanoseconds() >= state->starts_at) {
        state->stage = COMPILING;
        cpl_general_attempts_set(cpl_target_of(state->context), ++state->attempts);
        cpl_compile_task_start(state->task);
    }
    cupola_binary *binary = state->stage == COMPILING ? cpl_compile_task_poll(state->task) : NULL;
    if (binary && load(state, binary) != CUPOLA_OK)
        state->stage = UNLOADABLE;
}

const cpl_general_kernel *cpl_general_kernel_poll(cupola_context *context) {
    general_state *state = state_of(context);
    if (state && !state->is_loaded) {
        cpl_lock(&state->mutex);
        advance(state);
        cpl_unlock(&state->mutex);
    }
    return state && state->is_loaded ? &state->kernels : NULL;
}

static cupola_status lock_and_load(void *argument, cupola_binary *binary) {
    general_state *state = argument;
    cpl_lock(&state->mutex);
    cupola_status status = load(state, binary);
    cpl_unlock(&state->mutex);
    return status;
}

cupola_status cpl_general_kernel_wait(cupola_context *context) {
    general_state *state = state_of(context);
    if (!state)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    if (cpl_general_kernel_poll(context))
        return CUPOLA_OK;
    return cpl_module_await_builtin(context, state->task, lock_and_load, state);
}
