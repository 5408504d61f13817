/* Finding kernels in a module, and asking about them. */
#include "base/memory.h"
#include "driver/capability.h"
#include "runtime/module/configuration.h"

#include <string.h>

void cpl_kernel_destroy(void *kernel) {
    cupola_kernel *doomed = kernel;
    cupola_module_release(doomed->instance);
    free((void *)doomed->reported.parameters);
    free(doomed->twins);
    free(doomed->name);
    free(doomed);
}

static cupola_status read_signature_from_driver(cupola_kernel *kernel) {
    cupola_signature *signature = &kernel->reported;
    cupola_parameter *parameters = NULL;
    size_t capacity = 0, offset, bytes;
    for (size_t count = 0;; count++) {
        CUresult result = cpl_driver.cuFuncGetParamInfo(kernel->handle, count, &offset, &bytes);
        /* That is how the driver says that the parameters have run out. */
        if (result == CUDA_ERROR_INVALID_VALUE)
            kernel->signature = signature;
        if (result != CUDA_SUCCESS)
            break;
        CPL_TRY(cpl_reserve((void *)&parameters, &capacity, count + 1, sizeof *parameters));
        parameters[count] = (cupola_parameter){"", "", (int64_t)offset, (int64_t)bytes};
        signature->parameters = parameters;
        signature->parameter_count++;
        signature->argument_bytes = (int64_t)(offset + bytes);
    }
    signature->name = signature->symbol = kernel->name;
    return CUPOLA_OK;
}

static cupola_status pair_variables(cupola_kernel *kernel) {
    const cupola_binary *binary = cupola_module_binary(kernel->instance);
    int count = cupola_binary_variable_count(binary);
    kernel->twins = cpl_calloc((size_t)count, sizeof(cpl_twin));
    if (!kernel->twins)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < count; i++) {
        const cupola_variable *variable = cupola_binary_variable(binary, i);
        CUdeviceptr original, copy;
        size_t bytes, copy_bytes;
        if (cpl_driver.cuModuleGetGlobal(&original, &bytes, kernel->module->handle,
                                         variable->symbol) == CUDA_SUCCESS &&
            cpl_driver.cuModuleGetGlobal(&copy, &copy_bytes, kernel->instance->handle,
                                         variable->symbol) == CUDA_SUCCESS &&
            bytes == copy_bytes)
            kernel->twins[kernel->twin_count++] = (cpl_twin){
                original, copy, bytes, variable->variable_class != CUPOLA_VARIABLE_CONSTANT};
    }
    return CUPOLA_OK;
}

static cupola_status instantiate(cupola_kernel *kernel) {
    cupola_module *module = kernel->module;
    cupola_binary *binary;
    CPL_TRY(cupola_binary_instantiate(cupola_module_binary(module), kernel->name, &binary));
    cupola_status status = cupola_binary_find_kernel(binary, kernel->name, &kernel->signature);
    if (status == CUPOLA_OK)
        status = cpl_module_load_compiled(binary, &kernel->instance);
    cupola_binary_release(binary);
    CPL_TRY(status);
    cpl_module_weaken(kernel->instance);
    CPL_TRY(CPL_DRIVER(cuModuleGetFunction,
                       (&kernel->handle, kernel->instance->handle, kernel->signature->symbol)));
    return pair_variables(kernel);
}

static cupola_status locate(cupola_kernel *kernel) {
    const cupola_module *module = kernel->module;
    cupola_status status =
        cupola_binary_find_kernel(module->binary, kernel->name, &kernel->signature);
    if (status == CUPOLA_OK)
        return CPL_DRIVER(cuModuleGetFunction,
                          (&kernel->handle, module->handle, kernel->signature->symbol));
    if (status != CUPOLA_ERROR_NOT_FOUND)
        return status;
    if (strchr(kernel->name, '<'))
        return instantiate(kernel);
    CUresult result = cpl_driver.cuModuleGetFunction(&kernel->handle, module->handle, kernel->name);
    if (result == CUDA_ERROR_NOT_FOUND) {
        cpl_error_set_driver_code(result);
        return CUPOLA_ERROR_NOT_FOUND;
    }
    CPL_TRY(cpl_driver_check(result, "cuModuleGetFunction"));
    return read_signature_from_driver(kernel);
}

/* PTX aligns a parameter from the first one, and a GPU from the start of its constant bank, which
 * lies a multiple of 16 bytes earlier. So they may differ for a type that is aligned to 32 or more.
 * A driver that cannot tell is taken to differ. */
static bool has_other_offsets(const cupola_kernel *kernel) {
    for (int i = 0; kernel->signature && i < kernel->signature->parameter_count; i++) {
        const cupola_parameter *parameter = &kernel->signature->parameters[i];
        size_t offset, bytes;
        if (parameter->bytes % 32 == 0 &&
            (cpl_driver.cuFuncGetParamInfo(kernel->handle, (size_t)i, &offset, &bytes) ||
             offset != (size_t)parameter->offset))
            return true;
    }
    return false;
}

static cupola_status read_demands(cupola_kernel *kernel) {
    int needs_cluster = 0;
    if (kernel->module->context->capability >= CPL_HOPPER) {
        CPL_TRY(cupola_kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
                                        &needs_cluster));
        for (int axis = 0; axis < 3; axis++)
            CPL_TRY(cupola_kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis,
                                            &kernel->cluster[axis]));
    }
    kernel->needs_cluster = needs_cluster;
    kernel->has_demands =
        needs_cluster || kernel->cluster[0] || (kernel->signature && kernel->signature->grid_sync);
    return CUPOLA_OK;
}

static cupola_status locate_with_limits(cupola_kernel *kernel) {
    CPL_TRY(locate(kernel));
    int dynamic_bytes;
    CPL_TRY(cupola_kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                    &kernel->max_threads));
    CPL_TRY(cupola_kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                    &kernel->static_shared_bytes));
    CPL_TRY(cupola_kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    &dynamic_bytes));
    kernel->max_dynamic_shared_bytes = dynamic_bytes;
    kernel->is_packed_by_driver = has_other_offsets(kernel);
    return read_demands(kernel);
}

static cupola_status locate_symbol(cupola_kernel *kernel) {
    return CPL_DRIVER(cuModuleGetFunction, (&kernel->handle, kernel->module->handle, kernel->name));
}

static cupola_status open_kernel(cupola_module *module, const char *name,
                                 cupola_status (*find)(cupola_kernel *), cupola_kernel **borrowed) {
    cupola_kernel *kernel = cpl_calloc(1, sizeof *kernel);
    if (!kernel)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    kernel->module = module;
    kernel->name = cpl_strdup(name);
    cupola_status status = kernel->name ? find(kernel) : CUPOLA_ERROR_OUT_OF_MEMORY;
    if (status == CUPOLA_OK)
        status = cpl_table_put(&module->kernels, name, strlen(name), kernel);
    if (status == CUPOLA_OK)
        *borrowed = kernel;
    else
        cpl_kernel_destroy(kernel);
    return status;
}

cupola_status cpl_kernel_open_builtin(cupola_module *module, const char *symbol,
                                      cupola_kernel **borrowed) {
    return open_kernel(module, symbol, locate_symbol, borrowed);
}

static cupola_status locate_nothing(cupola_kernel *kernel) {
    (void)kernel;
    return CUPOLA_OK;
}

/* A portable module outlives its context. Kernels that are found after that run only in replicas,
 * and borrow the signature of one. */
static cupola_status find_through_replica(cupola_module *module, const char *name,
                                          cupola_kernel **kernel) {
    cupola_module *replica;
    cupola_kernel *model;
    CPL_TRY(cupola_module_in_context(module, NULL, &replica));
    cupola_status status = cupola_module_kernel(replica, name, &model);
    cupola_module_release(replica);
    CPL_TRY(status);
    cpl_lock(&module->mutex);
    cupola_kernel *found = cpl_table_get(&module->kernels, name, strlen(name));
    if (!found && (status = open_kernel(module, name, locate_nothing, &found)) == CUPOLA_OK) {
        found->signature = model->signature;
        found->instance = cupola_module_retain(model->module);
    }
    cpl_unlock(&module->mutex);
    cupola_kernel_release(model);
    if (status == CUPOLA_OK)
        *kernel = cupola_kernel_retain(found);
    return status;
}

cupola_status cupola_module_kernel(cupola_module *module, const char *name,
                                   cupola_kernel **kernel) {
    if (module->portable && !atomic_load(&module->context->alive))
        return find_through_replica(module, name, kernel);
    cpl_scope scope;
    CPL_TRY(cpl_context_enter(module->context, &scope));
    cpl_lock(&module->mutex);
    cupola_kernel *found = cpl_table_get(&module->kernels, name, strlen(name));
    cupola_status status =
        found ? CUPOLA_OK : open_kernel(module, name, locate_with_limits, &found);
    cpl_unlock(&module->mutex);
    cpl_context_leave(&scope);
    if (status == CUPOLA_OK)
        *kernel = cupola_kernel_retain(found);
    return status;
}

cupola_kernel *cupola_kernel_retain(cupola_kernel *kernel) {
    if (kernel)
        cupola_module_retain(kernel->module);
    return kernel;
}

void cupola_kernel_release(cupola_kernel *kernel) {
    if (kernel)
        cupola_module_release(kernel->module);
}

const char *cupola_kernel_name(const cupola_kernel *kernel) {
    return kernel->name;
}

const cupola_signature *cupola_kernel_signature(const cupola_kernel *kernel) {
    return kernel->signature;
}

cupola_module *cupola_kernel_module(const cupola_kernel *kernel) {
    return kernel->module;
}

void *cupola_kernel_handle(const cupola_kernel *kernel) {
    return kernel->handle;
}

cupola_status cupola_kernel_attribute(cupola_kernel *kernel, int attribute, int *value) {
    CPL_RETURN_DRIVER_CALL(kernel->module->context, cuFuncGetAttribute,
                           (value, attribute, kernel->handle));
}

static cupola_status set_attribute(cupola_kernel *kernel, int attribute, int value) {
    CPL_RETURN_DRIVER_CALL(kernel->module->context, cuFuncSetAttribute,
                           (kernel->handle, attribute, value));
}

cupola_status cupola_kernel_set_attribute(cupola_kernel *kernel, int attribute, int value) {
    CPL_TRY(set_attribute(kernel, attribute, value));
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        atomic_store(&kernel->max_dynamic_shared_bytes, value);
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        atomic_store(&kernel->allows_large_clusters, value != 0);
    return CUPOLA_OK;
}

cupola_status cupola_kernel_set_cache_config(cupola_kernel *kernel, int config) {
    CPL_RETURN_DRIVER_CALL(kernel->module->context, cuFuncSetCacheConfig, (kernel->handle, config));
}
