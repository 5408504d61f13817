/* Order statistics. */
#ifndef CUPOLA_QUANTILE_H
#define CUPOLA_QUANTILE_H

#include <cupola/array.h>

#endif
