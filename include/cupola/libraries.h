/* NVIDIA's numerical libraries, which the calls that need them open on first use. */
#ifndef CUPOLA_LIBRARIES_H
#define CUPOLA_LIBRARIES_H

#include <cupola/status.h>

/* Opens "cuBLAS", "cuFFT" or "cuSOLVER", and gives its major, minor and patch numbers. If it is
 * missing, the message has the command that installs it. */
CUPOLA_API cupola_status cupola_library_version(const char *name, int version[3]);

#endif
