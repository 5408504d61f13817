#ifndef CPL_BASE_HOOKS_H
#define CPL_BASE_HOOKS_H

#include <cupola/hooks.h>

/* What cupola_hooks_set was given. Any function may be NULL. */
extern cupola_hooks cpl_hooks;

#endif
