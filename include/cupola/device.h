/* The devices of this process, named by ordinal: NVIDIA GPUs, or else the built-in CPU device.
 *
 * The first call that needs a device chooses between them. CUPOLA_DEVICE=cpu or gpu forces either.
 * In a process forked after that, such calls fail with CUPOLA_ERROR_FORKED. */
#ifndef CUPOLA_DEVICE_H
#define CUPOLA_DEVICE_H

#include <cupola/status.h>

/* Starts the driver. Other calls do so when they need it. */
CUPOLA_API cupola_status cupola_init(void);
/* As 1000 * major + 10 * minor. */
CUPOLA_API cupola_status cupola_driver_version(int *version);

typedef struct cupola_device_info {
    size_t size; /* set by the caller */
    char name[256];
    char pci_bus_id[32];
    uint64_t memory_bytes;
    int capability_major, capability_minor;
    int multiprocessors;
    bool is_cpu;
} cupola_device_info;

CUPOLA_API cupola_status cupola_device_count(int *count);
CUPOLA_API cupola_status cupola_device_describe(int device, cupola_device_info *info);
/* `attribute` is a CUdevice_attribute. */
CUPOLA_API cupola_status cupola_device_attribute(int device, int attribute, int *value);
CUPOLA_API cupola_status cupola_device_find(const char *pci_bus_id, int *device);
CUPOLA_API cupola_status cupola_device_can_access_peer(int device, int peer, bool *can);

/* The device whose primary context a thread gets when it has none: $CUDA_DEVICE, or else 0. */
CUPOLA_API cupola_status cupola_device_default(int *device);
/* Affects threads that have no context yet. */
CUPOLA_API cupola_status cupola_device_set_default(int device);

#endif
