#include "base/lock.h"

#include "base/hooks.h"
#include "base/thread_local.h"

#include <stdlib.h>

typedef struct held_call {
    struct held_call *next;
    void (*function)(void *);
    void *argument;
} held_call;

typedef struct thread_state {
    int depth; /* locks held plus waits begun */
    int waits;
    bool holds_interrupts;
    void *token;
    held_call *held;
} thread_state;

static _Thread_local thread_state this_thread;

static void give_up_interpreter(thread_state *state) {
    if (!state->token && cpl_hooks.before_wait)
        state->token = cpl_hooks.before_wait();
}

static void leave(void) {
    thread_state *state = cpl_looked_up_once(&this_thread);
    if (--state->depth > 0)
        return;
    if (state->token) {
        void *token = state->token;
        state->token = NULL;
        cpl_hooks.after_wait(token);
    }
    while (state->held) {
        held_call call = *state->held;
        free(state->held);
        state->held = call.next;
        call.function(call.argument);
    }
}

void cpl_lock(cpl_mutex *mutex) {
    thread_state *state = cpl_looked_up_once(&this_thread);
    state->depth++;
    if (pthread_mutex_trylock(mutex) == 0)
        return;
    give_up_interpreter(state);
    pthread_mutex_lock(mutex);
}

void cpl_unlock(cpl_mutex *mutex) {
    pthread_mutex_unlock(mutex);
    leave();
}

void cpl_wait_begin(void) {
    thread_state *state = cpl_looked_up_once(&this_thread);
    state->depth++;
    state->waits++;
    give_up_interpreter(state);
}

void cpl_wait_end(void) {
    this_thread.waits--;
    leave();
}

bool cpl_waits_suspend(int *count) {
    *count = this_thread.waits;
    if (this_thread.depth > *count)
        return false;
    for (int i = 0; i < *count; i++)
        cpl_wait_end();
    return true;
}

void cpl_waits_resume(int count) {
    for (int i = 0; i < count; i++)
        cpl_wait_begin();
}

bool cpl_interrupted(void) {
    return cpl_hooks.interrupted && !this_thread.holds_interrupts && cpl_hooks.interrupted();
}

void cpl_interrupts_hold(bool held) {
    this_thread.holds_interrupts = held;
}

bool cpl_is_unlocked(void) {
    return this_thread.depth == 0;
}

void cpl_call_unlocked(void (*function)(void *), void *argument) {
    thread_state *state = cpl_looked_up_once(&this_thread);
    if (state->depth == 0) {
        function(argument);
        return;
    }
    /* With no memory to remember the call it is dropped: a leak is better than a deadlock. */
    held_call *call = malloc(sizeof *call);
    if (call) {
        *call = (held_call){state->held, function, argument};
        state->held = call;
    }
}
