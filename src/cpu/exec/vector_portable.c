#include "cpu/exec/vector_unit.h"

const cpl_cpu_vector_unit cpl_vector_portable = VECTOR_UNIT;
