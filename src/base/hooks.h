#ifndef CPL_BASE_HOOKS_H
#define CPL_BASE_HOOKS_H

#include <cupola/hooks.h>

/* What cupola_hooks_set was given. Any function may be NULL. */
extern cupola_hooks cpl_hooks;

/* Has the host program collect its garbage, and tells whether an allocation is worth another try.
 * Any code may run meanwhile, in this thread and others, and may call the library. A wait is
 * suspended for the call. Under a lock, within a collection, or with no hook, it gives false. */
bool cpl_collect_garbage(void);

#endif
