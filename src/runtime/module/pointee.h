/* Whether an array's elements are what a kernel's pointer points to. */
#ifndef CPL_RUNTIME_MODULE_POINTEE_H
#define CPL_RUNTIME_MODULE_POINTEE_H

#include "runtime/module/module.h"

/* For a pointer to numbers. Complex ones also suit their parts, and integers each other's bits. */
bool cpl_elements_suit(cupola_dtype given, cupola_dtype pointee);
/* For a pointer to a vector or struct, which bytes always suit. Numbers may be its members, or its
 * bits where several narrow components share a word, as the channels of a pixel do. */
bool cpl_elements_fill(cupola_dtype given, const cupola_parameter *parameter);

#endif
