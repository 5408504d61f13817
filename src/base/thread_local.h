#ifndef CPL_BASE_THREAD_LOCAL_H
#define CPL_BASE_THREAD_LOCAL_H

/* Takes the address of a thread-local variable. In a shared library that is a call, which the
 * compiler would otherwise repeat at each use. */
static inline void *cpl_looked_up_once(void *address) {
    __asm__("" : "+r"(address));
    return address;
}

#endif
