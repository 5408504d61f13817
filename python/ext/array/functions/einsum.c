#include "array/parts.h"

const ext_array_part ext_array_einsum_part = {NULL};
