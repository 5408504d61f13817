/* Lays a launch's arguments out as the kernel's signature wants them.
 *
 * The driver takes one block of bytes and checks nothing, so a wrong type would be garbage. Here
 * each argument meets its parameter: for `f(float *x, double a)`, a buffer becomes its address at
 * offset 0, after its dtype has been compared with float, and the integer 2 becomes 2.0 at
 * offset 8. What cannot be right is an error, and what only looks wrong is warned of once. */
#include "runtime/module/arguments.h"

#include "layout/dtype.h"
#include "runtime/memory/buffer.h"
#include "runtime/module/pointee.h"
#include "runtime/texture/tensor_map.h"
#include "runtime/texture/texture.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

cupola_argument cupola_argument_int(int64_t value) {
    return (cupola_argument){CUPOLA_ARGUMENT_SCALAR, .value.scalar = cupola_scalar_int(value)};
}

cupola_argument cupola_argument_float(double value) {
    return (cupola_argument){CUPOLA_ARGUMENT_SCALAR, .value.scalar = cupola_scalar_float(value)};
}

cupola_argument cupola_argument_buffer(cupola_buffer *buffer) {
    return (cupola_argument){CUPOLA_ARGUMENT_POINTER, .value.pointer = {buffer, 0}};
}

cupola_argument cupola_argument_bytes(const void *data, size_t size) {
    return (cupola_argument){CUPOLA_ARGUMENT_BYTES, .value.bytes = {data, size}};
}

cupola_argument cupola_argument_texture(cupola_texture *texture) {
    return (cupola_argument){CUPOLA_ARGUMENT_TEXTURE, .value.texture = texture};
}

cupola_buffer *cpl_buffer_of_argument(const cupola_argument *argument) {
    switch (argument->type_class) {
    case CUPOLA_ARGUMENT_POINTER:
        return argument->value.pointer.buffer;
    case CUPOLA_ARGUMENT_TEXTURE:
        return argument->value.texture->buffer;
    case CUPOLA_ARGUMENT_TENSOR_MAP:
        return argument->value.tensor_map->buffer;
    default:
        return NULL;
    }
}

/* One argument on its way into the block. */
typedef struct slot {
    cupola_kernel *kernel;
    int index;
    const cupola_parameter *parameter;
    unsigned char *place;
} slot;

enum { LABEL_BYTES = 512 };

/* Such as "argument 2 of kernel 'saxpy' (const float * x)". */
static const char *label_of(const slot *target, char label[LABEL_BYTES]) {
    const cupola_parameter *parameter = target->parameter;
    char declaration[LABEL_BYTES / 2];
    size_t length = strlen(parameter->type);
    bool spaced = *parameter->name && length && parameter->type[length - 1] != '*';
    if (length)
        snprintf(declaration, sizeof declaration, "%s%s%s", parameter->type, spaced ? " " : "",
                 parameter->name);
    else
        snprintf(declaration, sizeof declaration, "%" PRId64 " bytes of unknown type",
                 parameter->bytes);
    snprintf(label, LABEL_BYTES, "argument %d of kernel '%.200s' (%s)", target->index + 1,
             target->kernel->name, declaration);
    return label;
}

static const char *scalar_name(const cupola_scalar *scalar) {
    if (!scalar->weak || scalar->dtype == CUPOLA_BOOL)
        return cupola_dtype_name(scalar->dtype);
    cupola_kind kind = cpl_kind(scalar->dtype);
    return kind == CUPOLA_KIND_COMPLEX ? "complex" : kind == CUPOLA_KIND_FLOAT ? "float" : "int";
}

static cupola_status refuse_scalar(const cupola_scalar *scalar, const char *cure) {
    return cpl_fail(CUPOLA_ERROR_TYPE, "got a number of type %s; %s", scalar_name(scalar), cure);
}

static bool is_finite(const cupola_scalar *scalar) {
    cupola_kind kind = cpl_kind(scalar->dtype);
    return kind < CUPOLA_KIND_FLOAT ||
           (isfinite(scalar->value.parts[0]) &&
            (kind == CUPOLA_KIND_FLOAT || isfinite(scalar->value.parts[1])));
}

static cupola_status convert_scalar(const cupola_scalar *scalar, cupola_dtype dtype, void *place) {
    cupola_kind from = cpl_kind(scalar->dtype), to = cpl_kind(dtype);
    if (from >= CUPOLA_KIND_FLOAT && to < CUPOLA_KIND_FLOAT)
        return refuse_scalar(scalar, "pass an integer");
    if (from == CUPOLA_KIND_COMPLEX && to != CUPOLA_KIND_COMPLEX)
        return refuse_scalar(scalar, "pass a real number");
    if (dtype == CUPOLA_BOOL && scalar->value.natural > 1)
        return cpl_fail(CUPOLA_ERROR_OVERFLOW, "a bool takes only 0 or 1");
    /* A weak integer is checked against the range of its new type. */
    cupola_scalar checked = *scalar;
    checked.weak = true;
    CPL_TRY(cupola_scalar_store(&checked, dtype, place));
    if (to < CUPOLA_KIND_FLOAT || dtype == scalar->dtype || !is_finite(scalar))
        return CUPOLA_OK;
    cupola_scalar stored = cupola_scalar_load(dtype, place);
    if (is_finite(&stored))
        return CUPOLA_OK;
    return cpl_fail(CUPOLA_ERROR_OVERFLOW, "the number is too large for %s; declare a wider type",
                    cupola_dtype_name(dtype));
}

/* Most numbers given to kernels are an int or a float that plainly fits. */
static inline bool pack_plain_scalar(const cupola_scalar *scalar, cupola_dtype dtype, void *place) {
    if (dtype == CUPOLA_INT32 && (scalar->dtype == CUPOLA_INT32 || scalar->dtype == CUPOLA_INT64) &&
        scalar->value.integer >= INT32_MIN && scalar->value.integer <= INT32_MAX) {
        memcpy(place, &(int32_t){(int32_t)scalar->value.integer}, sizeof(int32_t));
        return true;
    }
    if (dtype == CUPOLA_FLOAT32 &&
        (scalar->dtype == CUPOLA_FLOAT32 || scalar->dtype == CUPOLA_FLOAT64) &&
        fabs(scalar->value.parts[0]) <= FLT_MAX) {
        memcpy(place, &(float){(float)scalar->value.parts[0]}, sizeof(float));
        return true;
    }
    if (dtype != scalar->dtype || (dtype != CUPOLA_INT64 && dtype != CUPOLA_FLOAT64))
        return false;
    memcpy(place, &scalar->value, sizeof(uint64_t));
    return true;
}

/* For two dtypes of one size. */
static bool passes_as_bits(cupola_dtype given, cupola_dtype wanted) {
    if (cpl_dtype_is_integer(given))
        return cpl_dtype_is_integer(wanted) || cpl_dtype_is_narrow_float(wanted);
    return cpl_dtype_is_ml_float(given) && cpl_dtype_is_integer(wanted);
}

static cupola_status pack_scalar(const cupola_scalar *scalar, const slot *target) {
    const cupola_parameter *parameter = target->parameter;
    if (!cpl_dtype_is_numeric(scalar->dtype))
        return cpl_fail(CUPOLA_ERROR_TYPE, "the scalar has no numeric dtype");
    bool is_pointer = parameter->type_class == CUPOLA_PARAMETER_POINTER;
    cupola_dtype dtype = is_pointer ? CUPOLA_UINT64 : parameter->dtype;
    bool typed = is_pointer ||
                 (parameter->type_class == CUPOLA_PARAMETER_SCALAR && cpl_dtype_is_numeric(dtype));
    if (!scalar->weak && cpl_itemsize(scalar->dtype) == parameter->bytes &&
        (!typed || passes_as_bits(scalar->dtype, dtype)))
        return cupola_scalar_store(scalar, scalar->dtype, target->place);
    if (!typed)
        return refuse_scalar(scalar,
                             "pass a value of the parameter's size, such as a NumPy scalar");
    if (is_pointer && !cpl_dtype_is_integer(scalar->dtype))
        return refuse_scalar(scalar, "pass an array, or device memory");
    return convert_scalar(scalar, dtype, target->place);
}

enum { ELEMENTS_BYTES = 48 };

static const char *name_elements(cupola_dtype dtype, char text[ELEMENTS_BYTES]) {
    if (cpl_dtype_is_numeric(dtype))
        return cupola_dtype_name(dtype);
    snprintf(text, ELEMENTS_BYTES, "%" PRId64 "-byte elements", cupola_dtype_size(dtype));
    return text;
}

/* Warns once for each parameter, unless the host program makes the warning a failure. */
__attribute__((cold)) static cupola_status report_elements(cupola_dtype given, const slot *target,
                                                           bool lenient) {
    const cupola_parameter *parameter = target->parameter;
    uint64_t bit = (uint64_t)1 << (target->index % 64);
    if (lenient && atomic_fetch_or(&target->kernel->warned, bit) & bit)
        return CUPOLA_OK;
    char elements[ELEMENTS_BYTES], wanted[LABEL_BYTES];
    const char *found = name_elements(given, elements);
    if (parameter->dtype)
        snprintf(wanted, sizeof wanted, "%s", cupola_dtype_name(parameter->dtype));
    else
        snprintf(wanted, sizeof wanted, "the %" PRId32 "-byte elements of a %s",
                 parameter->pointee_bytes, parameter->type);
    const char *cure = parameter->dtype || cpl_dtype_is_numeric(given)
                           ? "convert it with astype, or reinterpret it with view"
                           : "give its dtype the same members and padding, as align=True does";
    if (lenient) {
        char label[LABEL_BYTES], message[3 * LABEL_BYTES];
        snprintf(message, sizeof message,
                 "%s: got an array of %s, whose bytes the kernel will read as %s; %s",
                 label_of(target, label), found, wanted, cure);
        if (cpl_warn_and_confirm(message))
            return CUPOLA_OK;
        atomic_fetch_and(&target->kernel->warned, ~bit);
    }
    return cpl_fail(CUPOLA_ERROR_TYPE, "got an array of %s, but the kernel reads %s; %s", found,
                    wanted, cure);
}

static cupola_status check_elements(cupola_dtype given, const slot *target, bool lenient) {
    const cupola_parameter *parameter = target->parameter;
    if (parameter->dtype) {
        if (cpl_elements_suit(given, parameter->dtype))
            return CUPOLA_OK;
        /* Some kernels that only move 16-bit floats declare them all as __half. */
        bool has_same_size = given == CUPOLA_BFLOAT16 && parameter->dtype == CUPOLA_FLOAT16;
        return report_elements(given, target, lenient || has_same_size);
    }
    /* Kernels often reinterpret memory through a vector or struct, so this is never an error. */
    return !parameter->pointee_bytes || cpl_elements_fill(given, parameter)
               ? CUPOLA_OK
               : report_elements(given, target, true);
}

static bool takes_handle(const cupola_parameter *parameter) {
    return parameter->bytes == sizeof(uint64_t) &&
           (parameter->type_class != CUPOLA_PARAMETER_SCALAR ||
            cpl_dtype_is_integer(parameter->dtype));
}

/* Does all that a pointer needs before its address is written. */
static cupola_status prepare_pointer(const cupola_argument *argument, const slot *target,
                                     bool lenient, cupola_stream *stream) {
    const cupola_parameter *parameter = target->parameter;
    if (parameter->type_class != CUPOLA_PARAMETER_POINTER) {
        if (!takes_handle(parameter))
            return cpl_fail(CUPOLA_ERROR_TYPE, "got a pointer to device memory; pass a value");
    } else if (argument->dtype != CUPOLA_NO_DTYPE) {
        CPL_TRY(check_elements(argument->dtype, target, lenient));
    }
    cupola_buffer *buffer = argument->value.pointer.buffer;
    return buffer ? cpl_buffer_use(buffer, stream) : CUPOLA_OK;
}

/* Writes any argument but a pointer, which it only prepares. */
static cupola_status pack(const cupola_argument *argument, const slot *target, bool lenient,
                          cupola_stream *stream) {
    const cupola_parameter *parameter = target->parameter;
    switch (argument->type_class) {
    case CUPOLA_ARGUMENT_POINTER:
        return prepare_pointer(argument, target, lenient, stream);
    case CUPOLA_ARGUMENT_SCALAR:
        return pack_scalar(&argument->value.scalar, target);
    case CUPOLA_ARGUMENT_BYTES:
        if (argument->value.bytes.size != (size_t)parameter->bytes)
            return cpl_fail(CUPOLA_ERROR_TYPE,
                            "got %zu bytes, but it takes %" PRId64 ", padding included%s",
                            argument->value.bytes.size, parameter->bytes,
                            parameter->type_class == CUPOLA_PARAMETER_POINTER
                                ? "; copy host data to the device first"
                                : "");
        memcpy(target->place, argument->value.bytes.data, argument->value.bytes.size);
        return CUPOLA_OK;
    case CUPOLA_ARGUMENT_TEXTURE:
        if (parameter->type_class == CUPOLA_PARAMETER_POINTER || !takes_handle(parameter))
            return cpl_fail(CUPOLA_ERROR_TYPE, "got a texture or surface, which suits a "
                                               "cudaTextureObject_t or cudaSurfaceObject_t");
        memcpy(target->place, &argument->value.texture->handle, sizeof(uint64_t));
        return cpl_texture_use(argument->value.texture, stream);
    case CUPOLA_ARGUMENT_TENSOR_MAP:
        if (parameter->bytes != CUPOLA_TENSOR_MAP_BYTES)
            return cpl_fail(CUPOLA_ERROR_TYPE, "got a tensor map; declare the parameter as "
                                               "`const __grid_constant__ CUtensorMap`");
        memcpy(target->place, argument->value.tensor_map->bytes, CUPOLA_TENSOR_MAP_BYTES);
        return cpl_buffer_use(argument->value.tensor_map->buffer, stream);
    default:
        return cpl_fail(CUPOLA_ERROR_VALUE, "the argument has no valid type_class");
    }
}

/* With no signature, each argument has its own size, and the alignment that C gives that size. */
static cupola_parameter guess_parameter(const cupola_argument *argument, size_t used) {
    int64_t bytes = sizeof(uint64_t);
    if (argument->type_class == CUPOLA_ARGUMENT_SCALAR)
        bytes = cupola_dtype_size(argument->value.scalar.dtype);
    else if (argument->type_class == CUPOLA_ARGUMENT_BYTES)
        bytes = (int64_t)(argument->value.bytes.size & INT32_MAX);
    int64_t alignment = (bytes | 16) & -(bytes | 16);
    return (cupola_parameter){"", "", ((int64_t)used + alignment - 1) & -alignment, bytes};
}

/* Out of line, so that the loop of cpl_arguments_pack stays in registers. */
__attribute__((noinline)) static cupola_status pack_or_explain(const cupola_argument *argument,
                                                               const slot *target, bool lenient,
                                                               cupola_stream *stream) {
    cupola_status status = pack(argument, target, lenient, stream);
    if (status != CUPOLA_OK) {
        char label[LABEL_BYTES];
        cpl_error_explain("%s", label_of(target, label));
    }
    return status;
}

/* What needs no conversion, no message and no wait makes no call. */
__attribute__((always_inline)) static inline cupola_status
pack_one(const cupola_argument *argument, slot target, bool lenient, cupola_stream *stream) {
    const cupola_parameter *parameter = target.parameter;
    bool is_pointer = argument->type_class == CUPOLA_ARGUMENT_POINTER;
    const cupola_buffer *buffer = is_pointer ? argument->value.pointer.buffer : NULL;
    bool is_plain =
        is_pointer
            ? parameter->type_class == CUPOLA_PARAMETER_POINTER &&
                  (argument->dtype == parameter->dtype || argument->dtype == CUPOLA_NO_DTYPE) &&
                  (!buffer || cpl_buffer_is_ready(buffer, stream))
            : argument->type_class == CUPOLA_ARGUMENT_SCALAR &&
                  parameter->type_class == CUPOLA_PARAMETER_SCALAR &&
                  pack_plain_scalar(&argument->value.scalar, parameter->dtype, target.place);
    if (__builtin_expect(!is_plain, 0)) {
        slot escaping = target; /* so that the plain case keeps `target` in registers */
        CPL_TRY(pack_or_explain(argument, &escaping, lenient, stream));
    }
    if (is_pointer) {
        uint64_t address = argument->value.pointer.offset + (buffer ? buffer->address : 0);
        memcpy(target.place, &address, sizeof address);
    }
    return CUPOLA_OK;
}

/* For a kernel with no signature, or a long one, whose room must be watched. */
__attribute__((noinline)) static cupola_status
pack_carefully(cupola_kernel *kernel, const cupola_argument *arguments, int count, bool lenient,
               cupola_stream *stream, cpl_packed_arguments *packed) {
    const cupola_signature *signature = kernel->signature;
    uint64_t room = CPL_MAX_ARGUMENT_BYTES;
    if (signature && (uint64_t)signature->argument_bytes < room)
        room = (uint64_t)signature->argument_bytes;
    packed->bytes = 0;
    for (int index = 0; index < count; index++) {
        cupola_parameter guessed;
        if (!signature)
            guessed = guess_parameter(&arguments[index], packed->bytes);
        const cupola_parameter *parameter = signature ? &signature->parameters[index] : &guessed;
        uint64_t offset = (uint64_t)parameter->offset, bytes = (uint64_t)parameter->bytes;
        if (offset > room || bytes > room - offset)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "the arguments of kernel '%s' pass the limit of %d bytes; put large "
                            "ones in device memory",
                            kernel->name, CPL_MAX_ARGUMENT_BYTES);
        if (offset > packed->bytes)
            memset(packed->data + packed->bytes, 0, offset - packed->bytes);
        packed->bytes = offset + bytes;
        CPL_TRY(pack_one(&arguments[index], (slot){kernel, index, parameter, packed->data + offset},
                         lenient, stream));
    }
    return CUPOLA_OK;
}

cupola_status cpl_arguments_pack(cupola_kernel *kernel, const cupola_argument *arguments, int count,
                                 bool lenient, cupola_stream *stream,
                                 cpl_packed_arguments *packed) {
    enum { SHORT_BYTES = 128 };
    _Static_assert((int)SHORT_BYTES <= CPL_USUAL_ARGUMENT_BYTES, "the block has room for them");
    const cupola_signature *signature = kernel->signature;
    if (signature && count != signature->parameter_count)
        return cpl_fail(CUPOLA_ERROR_TYPE, "kernel '%s' takes %d argument%s, but got %d",
                        kernel->name, signature->parameter_count,
                        signature->parameter_count == 1 ? "" : "s", count);
    if (__builtin_expect(!signature || signature->argument_bytes > SHORT_BYTES || count == 0, 0))
        return pack_carefully(kernel, arguments, count, lenient, stream, packed);
    const cupola_parameter *parameters = signature->parameters;
    unsigned char *data = packed->data;
    /* For the padding. One memset of this size becomes `rep stos`, which is slow to start. */
    memset(data, 0, SHORT_BYTES / 2);
    if (signature->argument_bytes > SHORT_BYTES / 2)
        memset(data + SHORT_BYTES / 2, 0, SHORT_BYTES / 2);
    packed->bytes = (size_t)(parameters[count - 1].offset + parameters[count - 1].bytes);
    for (int i = 0; i < count; i++)
        CPL_TRY(pack_one(&arguments[i],
                         (slot){kernel, i, &parameters[i], data + parameters[i].offset}, lenient,
                         stream));
    return CUPOLA_OK;
}
