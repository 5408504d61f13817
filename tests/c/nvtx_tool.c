/* Attaches as Nsight does, with the toolkit's own definitions, and notes the ranges that it sees.
 */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED char ranges_seen[64];

static int push(const char *name) {
    size_t used = strlen(ranges_seen);
    return snprintf(ranges_seen + used, sizeof ranges_seen - used, "%s", name);
}

static int pop(void) {
    return push(")");
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    const NvtxExportTableVersionInfo *version = get_export_table(NVTX_ETID_VERSIONINFO);
    NvtxFunctionTable table;
    unsigned size;
    if (version->version != NVTX_VERSION ||
        !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) ||
        size != NVTX_CBID_CORE_SIZE)
        return 0;
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
#endif
