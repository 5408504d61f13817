/* PTX, parsed and decoded for the CPU device. */
#include "target.h"

#include "cpu/decode/decoder.h"
#include "cpu/exec/run.h"

static void examine(cpl_arena *arena, const char *text, size_t size) {
    (void)arena, (void)size;
    CHECK(cpl_cpu.vector || cpl_cpu_read_settings(&cpl_vector_portable, NULL) == CUDA_SUCCESS);
    cpl_cpu_program *program;
    /* With no context, its variables get no memory. */
    if (cpl_cpu_program_load(text, NULL, 0, &program) == CUDA_SUCCESS)
        cpl_cpu_program_free(program);
    else
        CHECK(*cpl_cpu_take_explanation());
}
