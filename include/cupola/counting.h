/* Counting values in bins, and combining values at chosen places. */
#ifndef CUPOLA_COUNTING_H
#define CUPOLA_COUNTING_H

#include <cupola/array.h>

#endif
