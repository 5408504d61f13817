/* Sharing device memory and events with other processes of one machine. The exporter keeps its
 * object alive while others use it. */
#ifndef CUPOLA_IPC_H
#define CUPOLA_IPC_H

#include <cupola/buffer.h>

typedef struct cupola_ipc_memory {
    unsigned char allocation[64]; /* a CUipcMemHandle */
    uint64_t offset;              /* pooled memory may start inside the allocation */
} cupola_ipc_memory;

typedef struct cupola_ipc_event {
    unsigned char event[64]; /* a CUipcEventHandle */
} cupola_ipc_event;

CUPOLA_API cupola_status cupola_ipc_export_memory(cupola_pointer pointer,
                                                  cupola_ipc_memory *handle);
/* The buffer runs to the end of the allocation. Freeing or releasing it closes the handle. */
CUPOLA_API cupola_status cupola_ipc_open_memory(const cupola_ipc_memory *handle,
                                                cupola_buffer **buffer);

/* The event needs CUPOLA_EVENT_INTERPROCESS. */
CUPOLA_API cupola_status cupola_ipc_export_event(cupola_event *event, cupola_ipc_event *handle);
CUPOLA_API cupola_status cupola_ipc_open_event(const cupola_ipc_event *handle,
                                               cupola_event **event);

#endif
