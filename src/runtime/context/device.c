#include "driver/driver.h"
#include "runtime/context/process.h"

#include <limits.h>
#include <stdlib.h>

/* Negative until cupola_device_set_default is called. */
static atomic_int chosen_default = -1;

cupola_status cupola_driver_version(int *version) {
    CPL_TRY(cpl_start());
    return CPL_DRIVER(cuDriverGetVersion, (version));
}

cupola_status cupola_device_count(int *count) {
    CPL_TRY(cpl_start());
    return CPL_DRIVER(cuDeviceGetCount, (count));
}

cupola_status cpl_device_check(int device) {
    int count;
    CPL_TRY(cupola_device_count(&count));
    if (device >= 0 && device < count)
        return CUPOLA_OK;
    cpl_error_set("there is no device %d; the ordinals run from 0 to %d", device, count - 1);
    cpl_error_set_driver_code(CUDA_ERROR_INVALID_DEVICE);
    return CUPOLA_ERROR_NOT_FOUND;
}

cupola_status cupola_device_attribute(int device, int attribute, int *value) {
    CPL_TRY(cpl_device_check(device));
    return CPL_DRIVER(cuDeviceGetAttribute, (value, attribute, device));
}

cupola_status cupola_device_describe(int device, cupola_device_info *info) {
    CPL_TRY(cpl_device_check(device));
    cupola_device_info found = {.is_cpu = cpl_device_is_cpu()};
    size_t bytes;
    CPL_TRY(CPL_DRIVER(cuDeviceGetName, (found.name, sizeof found.name, device)));
    CPL_TRY(CPL_DRIVER(cuDeviceGetPCIBusId, (found.pci_bus_id, sizeof found.pci_bus_id, device)));
    CPL_TRY(CPL_DRIVER(cuDeviceTotalMem, (&bytes, device)));
    found.memory_bytes = bytes;
    CPL_TRY(cupola_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                    &found.capability_major));
    CPL_TRY(cupola_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                    &found.capability_minor));
    CPL_TRY(cupola_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                    &found.multiprocessors));
    return cpl_report_write(info, &found, sizeof found);
}

cupola_status cupola_device_find(const char *pci_bus_id, int *device) {
    CPL_TRY(cpl_start());
    return CPL_DRIVER(cuDeviceGetByPCIBusId, (device, pci_bus_id));
}

cupola_status cupola_device_can_access_peer(int device, int peer, bool *can) {
    CPL_TRY(cpl_device_check(device));
    CPL_TRY(cpl_device_check(peer));
    int answer;
    CPL_TRY(CPL_DRIVER(cuDeviceCanAccessPeer, (&answer, device, peer)));
    *can = answer != 0;
    return CUPOLA_OK;
}

cupola_status cupola_device_default(int *device) {
    long ordinal = atomic_load(&chosen_default);
    if (ordinal < 0) {
        const char *text = getenv("CUDA_DEVICE");
        char *end = NULL;
        ordinal = text ? strtol(text, &end, 10) : 0;
        if ((end && *end) || ordinal < 0 || ordinal > INT_MAX)
            return cpl_fail(CUPOLA_ERROR_VALUE,
                            "CUDA_DEVICE is \"%s\"; set it to a device's ordinal, such as 0", text);
    }
    CPL_TRY(cpl_device_check((int)ordinal));
    *device = (int)ordinal;
    return CUPOLA_OK;
}

cupola_status cupola_device_set_default(int device) {
    CPL_TRY(cpl_device_check(device));
    atomic_store(&chosen_default, device);
    return CUPOLA_OK;
}
