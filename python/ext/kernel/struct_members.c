/* Joins arguments that PyCUDA's programs pass one by one for a struct or vector parameter. */
#include "kernel/kernel_call.h"
#include "runtime/pointer.h"

/* Zero for a Python number, whose size is unknown. */
static int64_t size_of(const cupola_argument *argument) {
    if (argument->type_class == CUPOLA_ARGUMENT_SCALAR)
        return argument->value.scalar.weak ? 0 : cupola_dtype_size(argument->value.scalar.dtype);
    return argument->type_class == CUPOLA_ARGUMENT_BYTES ? (int64_t)argument->value.bytes.size : 8;
}

static int store(const cupola_argument *argument, char *place) {
    const cupola_scalar *scalar = &argument->value.scalar;
    uint64_t word[2];
    const void *source = word;
    if (argument->type_class == CUPOLA_ARGUMENT_SCALAR)
        EXT_TRY(cupola_scalar_store(scalar, scalar->dtype, word));
    else if (argument->type_class == CUPOLA_ARGUMENT_BYTES)
        source = argument->value.bytes.data;
    else if (argument->type_class == CUPOLA_ARGUMENT_TEXTURE)
        word[0] = cupola_texture_handle(argument->value.texture);
    else if (ext_pointer_address(argument->value.pointer, &word[0]) < 0)
        return -1;
    memcpy(place, source, (size_t)size_of(argument));
    return 0;
}

/* Lays members out as C does, in `memory` unless that is NULL. Returns how many fill `bytes`, or 0
 * if no number of them does, or -1. */
static int lay_out(const cupola_argument *members, int available, int64_t bytes, char *memory) {
    int64_t end = 0, widest = 1;
    int count = 0;
    for (; count < available; count++) {
        int64_t size = size_of(&members[count]);
        if (size == 0)
            break;
        int64_t alignment = members[count].type_class == CUPOLA_ARGUMENT_BYTES ? 1 : size;
        int64_t start = (end + alignment - 1) / alignment * alignment;
        if (start + size > bytes)
            break;
        if (memory && store(&members[count], memory + start) < 0)
            return -1;
        end = start + size;
        widest = Py_MAX(widest, alignment);
    }
    return (end + widest - 1) / widest * widest == bytes ? count : 0;
}

/* How many arguments from `first` on make up parameter `index`, leaving one for each later one. */
static int members_of(const ext_launch *launch, int index, int first, char *memory) {
    const cupola_signature *signature = launch->call.signature;
    const cupola_parameter *parameter = &signature->parameters[index];
    if (parameter->type_class != CUPOLA_PARAMETER_STRUCT)
        return 1;
    int available = launch->count - first - (signature->parameter_count - index - 1);
    return lay_out(&launch->arguments[first], available, parameter->bytes, memory);
}

static bool members_fit(const ext_launch *launch) {
    int next = 0;
    for (int i = 0; i < launch->call.signature->parameter_count; i++) {
        int count = members_of(launch, i, next, NULL);
        if (count == 0)
            return false;
        next += count;
    }
    return next == launch->count;
}

int ext_launch_join_members(ext_launch *launch) {
    const cupola_signature *signature = launch->call.signature;
    if (!members_fit(launch))
        return 0;
    PyObject *storage = PyBytes_FromStringAndSize(NULL, signature->argument_bytes);
    if (ext_call_keep(&launch->call, storage) < 0)
        return -1;
    char *memory = memset(PyBytes_AS_STRING(storage), 0, (size_t)signature->argument_bytes);
    for (int i = 0, next = 0; i < signature->parameter_count; i++) {
        const cupola_parameter *parameter = &signature->parameters[i];
        int count = members_of(launch, i, next, memory + parameter->offset);
        if (count < 0)
            return -1;
        launch->arguments[i] =
            parameter->type_class == CUPOLA_PARAMETER_STRUCT
                ? cupola_argument_bytes(memory + parameter->offset, (size_t)parameter->bytes)
                : launch->arguments[next];
        next += count;
    }
    launch->count = signature->parameter_count;
    return 0;
}
