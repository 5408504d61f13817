/* Sums of products in Einstein's notation. */
#ifndef CUPOLA_EINSUM_H
#define CUPOLA_EINSUM_H

#include <cupola/array.h>

#endif
