// A built-in reduction, run along contiguous rows. Settings: In, and those of the two includes.
#include "algo/reducer.cuh"
#include "algo/scan.cuh"

CUPOLA_SCAN_KERNEL(cupola::algo::Operator, false, cupola::algo::In, cupola::algo::Out)
