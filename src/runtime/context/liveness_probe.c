#include "runtime/context/liveness_probe.h"

/* An address that the driver does not know has the id 0. */
static CUresult find_id(CUdeviceptr address, unsigned long long *id) {
    int attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    *id = 0;
    return cpl_driver.cuPointerGetAttributes(1, &attribute, (void *[]){id}, address);
}

cupola_status cpl_liveness_probe_place(CUcontext context, cpl_liveness_probe *probe) {
    CPL_TRY(CPL_DRIVER(cuCtxPushCurrent, (context)));
    cupola_status status = CPL_DRIVER(cuMemAlloc, (&probe->address, 1));
    if (status == CUPOLA_OK) {
        status = cpl_driver_check(find_id(probe->address, &probe->id), "cuPointerGetAttributes");
        if (status != CUPOLA_OK)
            cpl_driver.cuMemFree(probe->address);
    }
    CUcontext popped;
    cpl_driver.cuCtxPopCurrent(&popped);
    return status;
}

bool cpl_liveness_probe_is_gone(const cpl_liveness_probe *probe) {
    unsigned long long id;
    return find_id(probe->address, &id) == CUDA_SUCCESS && id != probe->id;
}
