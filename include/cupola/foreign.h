/* Sharing memory with other libraries, with no copy: raw pointers and DLPack.
 *
 * Operations on shared memory are queued at once, and never fused with later ones. */
#ifndef CUPOLA_FOREIGN_H
#define CUPOLA_FOREIGN_H

#include <cupola/array.h>
#include <cupola/buffer.h>

/* An array over memory that other code allocated. `address` is that of the element whose indices
 * are all 0, `strides` are in bytes, and NULL means C order. `flags`, `deleter` and `owner` are as
 * for cupola_buffer_wrap. Memory of another device is used in that device's primary context. */
CUPOLA_API cupola_status cupola_array_from_pointer(uint64_t address, cupola_dtype dtype, int ndim,
                                                   const int64_t *shape, const int64_t *strides,
                                                   unsigned flags, cupola_deleter deleter,
                                                   void *owner, cupola_array **result);

/* The address of the element whose indices are all 0, or zero if there are no elements. Later work
 * on `stream` comes after all that the library has queued on the array. */
CUPOLA_API cupola_status cupola_array_share(const cupola_array *array, cupola_stream *stream,
                                            uint64_t *address);

/* As dlpack.h defines them; include that header to look inside. */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* The values are DLPack's. */
enum { CUPOLA_DLPACK_READ_ONLY = 1, CUPOLA_DLPACK_IS_COPIED = 2 };

/* The DLDeviceType and ordinal of the array's tensors: kDLCUDA, or kDLCPU on the CPU device. */
CUPOLA_API cupola_status cupola_array_dlpack_device(const cupola_array *array, int *type,
                                                    int *device);

/* A tensor that keeps the array alive until its deleter is called, from any thread. It is ready for
 * work on `stream`, and on the CPU device for the host. Structs, and strides that are no multiple
 * of the element's size, are CUPOLA_ERROR_UNSUPPORTED. */
CUPOLA_API cupola_status cupola_array_to_dlpack(cupola_array *array, uint64_t flags,
                                                cupola_stream *stream,
                                                struct DLManagedTensorVersioned **tensor);
/* Takes the tensor over on success only. `wrap_flags` is zero or CUPOLA_WRAP_NO_WAIT. `flags` may
 * be NULL; the caller must not write to the array if they say CUPOLA_DLPACK_READ_ONLY. */
CUPOLA_API cupola_status cupola_array_from_dlpack(struct DLManagedTensorVersioned *tensor,
                                                  unsigned wrap_flags, uint64_t *flags,
                                                  cupola_array **result);
/* Calls the deleter of a tensor that nobody took over. */
CUPOLA_API void cupola_dlpack_release(struct DLManagedTensorVersioned *tensor);

/* The same for DLPack before version 1. */
CUPOLA_API cupola_status cupola_array_to_legacy_dlpack(cupola_array *array, cupola_stream *stream,
                                                       struct DLManagedTensor **tensor);
CUPOLA_API cupola_status cupola_array_from_legacy_dlpack(struct DLManagedTensor *tensor,
                                                         unsigned wrap_flags,
                                                         cupola_array **result);
CUPOLA_API void cupola_legacy_dlpack_release(struct DLManagedTensor *tensor);

#endif
