/* Locks and waits that cooperate with an embedding interpreter.
 *
 * A thread gives the interpreter's lock up whenever it is about to block, and takes it back only
 * when it has left its last lock and wait. Foreign callbacks are held until then too. So nothing
 * ever waits for the interpreter while it holds a lock of ours. */
#ifndef CPL_BASE_LOCK_H
#define CPL_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>

typedef pthread_mutex_t cpl_mutex;
#define CPL_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

void cpl_lock(cpl_mutex *mutex);
void cpl_unlock(cpl_mutex *mutex);

/* Bracket anything slow: a synchronisation, a blocking copy, a compile. They nest. */
void cpl_wait_begin(void);
void cpl_wait_end(void);
/* Ends all the thread's waits, so that it has the interpreter again, and counts them for
 * cpl_waits_resume. Under a lock it does nothing and gives false. */
bool cpl_waits_suspend(int *count);
void cpl_waits_resume(int count);

/* Whether the host program wants long work to stop. */
bool cpl_interrupted(void);
/* While they are held, the thread's work is not interrupted. */
void cpl_interrupts_hold(bool held);

/* Whether the thread is in no lock and no wait. */
bool cpl_is_unlocked(void);
/* Calls `function` now, or once the thread has left its last lock and wait. */
void cpl_call_unlocked(void (*function)(void *), void *argument);

#endif
