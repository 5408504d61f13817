#include "array/dlpack.h"

#include "array/array.h"
#include "base/memory.h"
#include "runtime/memory/buffer.h"

#include <cupola/foreign.h>

/* One allocation holds either kind of tensor, with its shape and strides. */
typedef struct exported {
    union {
        struct DLManagedTensorVersioned versioned;
        struct DLManagedTensor legacy;
    };
    int64_t numbers[];
} exported;

static cupola_status context_of(const cupola_array *array, cupola_context **context) {
    if (!array->buffer)
        return cpl_context_current(context);
    *context = array->buffer->context;
    return CUPOLA_OK;
}

cupola_status cupola_array_dlpack_device(const cupola_array *array, int *type, int *device) {
    cupola_context *context;
    CPL_TRY(context_of(array, &context));
    *type = context->is_cpu ? CPL_DL_CPU : CPL_DL_CUDA;
    *device = context->is_cpu ? 0 : context->device;
    return CUPOLA_OK;
}

static cupola_status check_exportable(const cupola_array *array) {
    if (cupola_dtype_kind(array->dtype) == CUPOLA_KIND_OPAQUE)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "DLPack holds only plain numbers; view the array as numbers");
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] > 1 && array->strides[axis] % cpl_itemsize(array->dtype) != 0)
            return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                            "DLPack counts strides in elements, and %s are no multiples of %d "
                            "bytes; export a copy",
                            cpl_shape_format(array->ndim, array->strides).text,
                            (int)cpl_itemsize(array->dtype));
    return CUPOLA_OK;
}

/* Not the whole context, which nobody may wait for while another thread captures a graph. */
static cupola_status await_stream(cupola_context *context, cupola_stream *stream) {
    cpl_call call;
    CPL_TRY(cpl_call_begin(context, stream, &call));
    return cpl_call_end(&call, cpl_stream_synchronize(call.stream));
}

/* Fills `tensor`, whose shape and strides lie in the new `*holder`. */
static cupola_status export_array(const cupola_array *array, cupola_stream *stream,
                                  cpl_dl_tensor *tensor, exported **holder) {
    int type, device, ndim = array->ndim;
    uint64_t address;
    CPL_TRY(check_exportable(array));
    CPL_TRY(cupola_array_dlpack_device(array, &type, &device));
    CPL_TRY(cupola_array_share(array, stream, &address));
    if (type == CPL_DL_CPU && array->buffer)
        CPL_TRY(await_stream(array->buffer->context, stream));
    *holder = cpl_malloc(sizeof **holder + 2 * sizeof(int64_t) * (size_t)ndim);
    if (!*holder)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    int64_t itemsize = cpl_itemsize(array->dtype);
    *tensor = (cpl_dl_tensor){.data = (void *)(uintptr_t)address,
                              .device_type = type,
                              .device = device,
                              .ndim = ndim,
                              .type_code = cpl_dtypes[array->dtype].dlpack_code,
                              .bits = (uint8_t)(8 * itemsize),
                              .lanes = 1,
                              .shape = (*holder)->numbers,
                              .strides = (*holder)->numbers + ndim};
    for (int axis = 0; axis < ndim; axis++) {
        tensor->shape[axis] = array->shape[axis];
        tensor->strides[axis] = array->strides[axis] / itemsize;
    }
    return CUPOLA_OK;
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
    cupola_array_release(self->manager);
    free(self);
}

static void delete_legacy(struct DLManagedTensor *self) {
    cupola_array_release(self->manager);
    free(self);
}

cupola_status cupola_array_to_dlpack(cupola_array *array, uint64_t flags, cupola_stream *stream,
                                     struct DLManagedTensorVersioned **tensor) {
    bool is_float8 = cpl_dtype_is_float(array->dtype) && cpl_itemsize(array->dtype) == 1;
    struct DLManagedTensorVersioned made = {
        .major = 1, .minor = is_float8, .deleter = delete_versioned, .flags = flags};
    exported *holder;
    CPL_TRY(export_array(array, stream, &made.tensor, &holder));
    made.manager = cupola_array_retain(array);
    holder->versioned = made;
    *tensor = &holder->versioned;
    return CUPOLA_OK;
}

cupola_status cupola_array_to_legacy_dlpack(cupola_array *array, cupola_stream *stream,
                                            struct DLManagedTensor **tensor) {
    struct DLManagedTensor made = {.deleter = delete_legacy};
    exported *holder;
    CPL_TRY(export_array(array, stream, &made.tensor, &holder));
    made.manager = cupola_array_retain(array);
    holder->legacy = made;
    *tensor = &holder->legacy;
    return CUPOLA_OK;
}

static cupola_status find_dtype(const cpl_dl_tensor *tensor, cupola_dtype *dtype) {
    for (*dtype = 0; *dtype < (cupola_dtype)CPL_COUNT(cpl_dtypes); ++*dtype)
        if (cpl_dtype_is_numeric(*dtype) && cpl_dtypes[*dtype].dlpack_code == tensor->type_code &&
            8 * cpl_itemsize(*dtype) == tensor->bits && tensor->lanes == 1)
            return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                    "the tensor's type (DLPack code %d, %d bits, %d lanes) has no dtype here; "
                    "convert it, or view it as integers",
                    tensor->type_code, tensor->bits, tensor->lanes);
}

static cupola_status import_tensor(const cpl_dl_tensor *tensor, unsigned flags,
                                   cupola_deleter deleter, void *owner, cupola_array **result) {
    int type = tensor->device_type;
    /* Host memory passes here, since it may be pinned or the CPU device's. The driver decides. */
    if (type != CPL_DL_CPU && type != CPL_DL_CUDA && type != CPL_DL_CUDA_HOST &&
        type != CPL_DL_CUDA_MANAGED)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "the tensor is on DLPack device type %d, which is not CUDA", type);
    cupola_dtype dtype;
    int64_t count, strides[CUPOLA_MAX_DIMS];
    CPL_TRY(find_dtype(tensor, &dtype));
    CPL_TRY(cpl_shape_check(tensor->ndim, tensor->shape, cpl_itemsize(dtype), &count));
    for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
        if (__builtin_mul_overflow(tensor->strides[axis], cpl_itemsize(dtype), &strides[axis]))
            return cpl_fail(CUPOLA_ERROR_VALUE, "the tensor's strides reach beyond any memory");
    return cupola_array_from_pointer((uintptr_t)tensor->data + tensor->byte_offset, dtype,
                                     tensor->ndim, tensor->shape, tensor->strides ? strides : NULL,
                                     flags, deleter, owner, result);
}

void cupola_dlpack_release(struct DLManagedTensorVersioned *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

void cupola_legacy_dlpack_release(struct DLManagedTensor *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

static void release_versioned(void *tensor) {
    cupola_dlpack_release(tensor);
}

static void release_legacy(void *tensor) {
    cupola_legacy_dlpack_release(tensor);
}

cupola_status cupola_array_from_dlpack(struct DLManagedTensorVersioned *tensor, unsigned wrap_flags,
                                       uint64_t *flags, cupola_array **result) {
    if (tensor->major != 1)
        return cpl_fail(CUPOLA_ERROR_UNSUPPORTED,
                        "the tensor is of DLPack version %u; ask its producer for version 1",
                        tensor->major);
    if (flags)
        *flags = tensor->flags;
    if (tensor->deleter != delete_versioned)
        return import_tensor(&tensor->tensor, wrap_flags, release_versioned, tensor, result);
    /* Our own array comes back as itself, which keeps its streams and overlaps known. */
    *result = tensor->manager;
    free(tensor);
    return CUPOLA_OK;
}

cupola_status cupola_array_from_legacy_dlpack(struct DLManagedTensor *tensor, unsigned wrap_flags,
                                              cupola_array **result) {
    return import_tensor(&tensor->tensor, wrap_flags, release_legacy, tensor, result);
}
