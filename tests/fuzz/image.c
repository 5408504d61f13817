/* The kernels and variables of a cubin or of PTX. */
#include "target.h"

#include "compile/image.h"

static void examine(cpl_arena *arena, const char *text, size_t size) {
    cpl_contents contents = cpl_image_read(arena, text, size);
    for (size_t i = 0; i < contents.kernel_count; i++) {
        const cupola_signature *kernel = &contents.kernels[i];
        CHECK(strlen(kernel->symbol) <= size);
        /* Launches size their buffers by this. */
        for (int j = 0; j < kernel->parameter_count; j++) {
            const cupola_parameter *parameter = &kernel->parameters[j];
            CHECK(parameter->offset >= 0 && parameter->bytes >= 0 &&
                  parameter->offset + parameter->bytes <= kernel->argument_bytes);
        }
    }
    for (size_t i = 0; i < contents.variable_count; i++)
        CHECK(strlen(contents.variables[i].symbol) <= size);
}
