#include "base/recycle.h"

#include "base/hooks.h"
#include "base/memory.h"
#include "base/thread_local.h"

#include <pthread.h>

/* A sanitizer must see every block come and go. */
#if defined(__SANITIZE_ADDRESS__)
enum { MAX_KEPT = 0 };
#else
enum { MAX_KEPT = 2048 };
#endif

typedef struct free_block {
    struct free_block *next;
} free_block;

typedef struct stock {
    free_block *first;
    int room; /* zero until the thread's exit is watched, and again after it */
    bool watched;
} stock;

static _Thread_local stock this_thread;
static pthread_key_t exit_key;

static void free_stock(void *argument) {
    stock *kept = argument;
    for (free_block *gone = kept->first, *next; gone; gone = next) {
        next = gone->next;
        free(gone);
    }
    *kept = (stock){.watched = true};
}

static void create_exit_key(void) {
    pthread_key_create(&exit_key, free_stock);
}

static void watch(stock *kept) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    kept->watched = true;
    /* A program that supplies the allocator expects to see its blocks come back. */
    if (!cpl_hooks.reallocate && pthread_setspecific(exit_key, kept) == 0)
        kept->room = MAX_KEPT;
}

void *cpl_recycled_take(size_t bytes) {
    if (bytes > CPL_RECYCLED_BYTES)
        return cpl_malloc(bytes);
    stock *kept = cpl_looked_up_once(&this_thread);
    free_block *taken = kept->first;
    if (!taken)
        return cpl_malloc(CPL_RECYCLED_BYTES);
    kept->first = taken->next;
    kept->room++;
    return taken;
}

void cpl_recycled_give(void *memory, size_t bytes) {
    stock *kept = cpl_looked_up_once(&this_thread);
    if (!kept->watched)
        watch(kept);
    if (bytes > CPL_RECYCLED_BYTES || kept->room == 0) {
        free(memory);
        return;
    }
    ((free_block *)memory)->next = kept->first;
    kept->first = memory;
    kept->room--;
}
