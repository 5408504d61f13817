/* Compiling built-in source on worker threads.
 *
 * Workers only produce bytes: they touch no context, and the one lock here is never held across a
 * compile. They start on demand and end once the queue is empty. A fork or an exit empties the
 * queue and waits for them to end, and cancels a compile that is not over soon. */
#ifndef CPL_COMPILE_BUILTIN_BACKGROUND_H
#define CPL_COMPILE_BUILTIN_BACKGROUND_H

#include "base/text.h"
#include "compile/compile.h"

/* Writes the source for `key`: definitions, then an #include of an embedded .cuh file. It may run
 * at any later time on any thread, and is given a copy of the key. */
typedef void cpl_source_writer(cpl_text *source, const void *key);

/* One compile, which may not have begun. It has one owner, who may share it among threads. */
typedef struct cpl_compile_task cpl_compile_task;

/* Copies the key. NULL with the error recorded. */
cpl_compile_task *cpl_compile_task_create(cpl_source_writer *write, const void *key,
                                          size_t key_bytes, cpl_target target);
/* Never waits for a worker. NULL is fine. */
void cpl_compile_task_destroy(cpl_compile_task *task);

bool cpl_compile_task_matches(const cpl_compile_task *task, cpl_source_writer *write,
                              const void *key, size_t key_bytes);
void cpl_compile_task_write(const cpl_compile_task *task, cpl_text *source);

/* Queues the task, unless it is queued, under way or over. */
void cpl_compile_task_start(cpl_compile_task *task);
/* The result, borrowed from the task, or NULL. A task that has lost its place in the queue, to
 * newer ones or to a fork, is queued again. */
cupola_binary *cpl_compile_task_poll(cpl_compile_task *task);
/* Waits for whoever is compiling, and otherwise compiles on this thread. That includes a compile
 * that has failed before: its error comes again, unless the cause has passed. Under no lock. */
cupola_status cpl_compile_task_wait(cpl_compile_task *task, cupola_binary **borrowed);

#endif
