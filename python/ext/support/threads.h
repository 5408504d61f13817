/* What takes the place of the GIL in a free-threaded Python. With a GIL, all of it is plain C.
 *
 * State that threads share is of one of four kinds:
 *   - set once, and published with ext_publish or by a last store to an EXT_SHARED member;
 *   - an EXT_SHARED flag or counter;
 *   - under its object's lock, which is Python's critical section or an ext_spin_lock;
 *   - changed only while the world is stopped. Every other thread is then at a place where it could
 *     have lost the GIL, so its readers need nothing that they did not need with one. */
#ifndef EXT_SUPPORT_THREADS_H
#define EXT_SUPPORT_THREADS_H

#include <Python.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef Py_GIL_DISABLED
#if PY_VERSION_HEX < 0x030E0000
#error "free-threaded Python must be 3.14 or later"
#endif
enum { EXT_HAS_GIL = false };
#define EXT_SHARED(type) _Atomic(type)
#define EXT_BEGIN_LOCKED(object) Py_BEGIN_CRITICAL_SECTION(object)
#define EXT_END_LOCKED() Py_END_CRITICAL_SECTION()
#else
enum { EXT_HAS_GIL = true };
#define EXT_SHARED(type) type
#define EXT_BEGIN_LOCKED(object) {
#define EXT_END_LOCKED() }
#endif

/* How many calls may have let other threads run, as a wait does. They still use their arguments. */
extern EXT_SHARED(int) ext_waiting_calls;

/* Reads a place that ext_publish fills. */
static inline PyObject *ext_published(PyObject *const *place) {
    return EXT_HAS_GIL ? *place : __atomic_load_n(place, __ATOMIC_ACQUIRE);
}

/* Takes over `object`, and puts it in `*place` unless another thread came first. Gives what is
 * there, borrowed. A NULL `object` gives NULL. */
static inline PyObject *ext_publish(PyObject **place, PyObject *object) {
    PyObject *present = ext_published(place);
    if (object && !present && EXT_HAS_GIL)
        return *place = object;
    if (!object || (!present && __atomic_compare_exchange_n(place, &present, object, false,
                                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)))
        return object;
    Py_DECREF(object);
    return present;
}

/* Reads a member that is under its owner's lock. A new reference, or NULL with no exception. */
static inline PyObject *ext_read_member(void *owner __attribute__((unused)), PyObject **member) {
    PyObject *value;
    EXT_BEGIN_LOCKED((PyObject *)owner);
    value = Py_XNewRef(*member);
    EXT_END_LOCKED();
    return value;
}

/* Waiting for one of Python's locks lets the world stop, and this does not. Nothing under it may
 * wait, run Python code or release anything. It starts as zero. */
typedef atomic_bool ext_spin_lock;

static inline void ext_spin_acquire(ext_spin_lock *lock) {
    while (!EXT_HAS_GIL && atomic_exchange_explicit(lock, true, memory_order_acquire))
        sched_yield();
}

static inline void ext_spin_release(ext_spin_lock *lock) {
    if (!EXT_HAS_GIL)
        atomic_store_explicit(lock, false, memory_order_release);
}

/* Whether no other thread can reach the object, as far as its references tell. */
bool ext_is_private(PyObject *object);
/* The same rules hold between these as under a spin lock. Other threads may run before the first
 * returns. */
void ext_stop_the_world(void);
void ext_start_the_world(void);

#endif
