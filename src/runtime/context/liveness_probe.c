#include "runtime/context/liveness_probe.h"

/* An address that the driver does not know has the id 0. */
static CUresult find_id(CUdeviceptr address, unsigned long long *id) {
    int attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    *id = 0;
    return cpl_driver.cuPointerGetAttributes(1, &attribute, (void *[]){id}, address);
}

cupola_status cpl_witness_place(CUcontext context, cpl_witness *witness) {
    CPL_TRY(CPL_DRIVER(cuCtxPushCurrent, (context)));
    cupola_status status = CPL_DRIVER(cuMemAlloc, (&witness->address, 1));
    if (status == CUPOLA_OK) {
        status =
            cpl_driver_check(find_id(witness->address, &witness->id), "cuPointerGetAttributes");
        if (status != CUPOLA_OK)
            cpl_driver.cuMemFree(witness->address);
    }
    CUcontext popped;
    cpl_driver.cuCtxPopCurrent(&popped);
    return status;
}

bool cpl_witness_is_gone(const cpl_witness *witness) {
    unsigned long long id;
    return find_id(witness->address, &id) == CUDA_SUCCESS && id != witness->id;
}
