/* Computes pi as the integral of 4 / (1 + x^2) from 0 to 1, with a kernel and a reduction.
 *
 *     cc integrate.c $(pkg-config --cflags --libs cupola) -lm */
#include <cupola/cupola.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLICES = 1 << 20, THREADS = 256 };

static const char source[] = "__global__ void areas(double *area, int count, double width) {\n"
                             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    double x = (i + 0.5) * width;\n"
                             "    if (i < count)\n"
                             "        area[i] = width * 4 / (1 + x * x);\n"
                             "}\n";

static void check(cupola_status status) {
    if (status != CUPOLA_OK) {
        fprintf(stderr, "%s\n%s", cupola_error_message(), cupola_error_log());
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    cupola_module *module;
    cupola_kernel *kernel;
    check(cupola_module_compile(source, NULL, &module));
    check(cupola_module_kernel(module, "areas", &kernel));

    cupola_array *areas, *sum;
    check(cupola_array_empty(CUPOLA_FLOAT64, 1, (int64_t[]){SLICES}, NULL, &areas));

    /* The arguments are checked against the kernel's signature, and converted to its types. */
    cupola_launch_options launch = {
        .size = sizeof launch, .grid = {SLICES / THREADS}, .block = {THREADS}};
    cupola_argument arguments[] = {cupola_argument_array(areas), cupola_argument_int(SLICES),
                                   cupola_argument_float(1.0 / SLICES)};
    check(cupola_kernel_launch(kernel, &launch, arguments, 3));

    double pi;
    check(cupola_array_reduce(CUPOLA_REDUCE_SUM, areas, 0, NULL, false, NULL, &sum));
    check(cupola_array_download(sum, &pi, NULL, NULL));

    cupola_array_release(sum);
    cupola_array_release(areas);
    cupola_kernel_release(kernel);
    cupola_module_release(module);

    double error = fabs(pi - acos(-1));
    printf("pi is %.12f, with an error of %.1e\n", pi, error);
    return error < 1e-11 ? EXIT_SUCCESS : EXIT_FAILURE;
}
