/* For the Python extension alone. This folder is not installed, and libcupola exports none of it.
 */
#ifndef CUPOLA_PRIVATE_CHECKER_H
#define CUPOLA_PRIVATE_CHECKER_H

#include <stdint.h>

/* Says that other code writes this device memory through its raw address, which the CPU device's
 * checker cannot see. It then counts as written. Does nothing on a GPU, or with the checker off. */
void cpl_note_outside_write(uint64_t address, uint64_t bytes);

#endif
