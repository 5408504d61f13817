/* Texture and surface objects, and the references of older source. */
#include "kernels.h"

static const char source[] =
    "texture<float, 2> picture;\n"
    "texture<int> line;\n"
    "surface<void, 2> canvas;\n"
    "__device__ int plain[4];\n"
    "extern \"C\" {\n"
    "__global__ void sample(float *out, cudaTextureObject_t t) { *out = tex2D<float>(t, 1, 1); }\n"
    "__global__ void sample_picture(float *out) { *out = tex2D(picture, 1, 1); }\n"
    "__global__ void fetch(int *out) { *out = tex1Dfetch(line, 2); }\n"
    "__global__ void paint() { surf2Dwrite(20.0f, canvas, 4, 1); }\n"
    "}\n";

static cupola_module *module;

/* The texels 0 2 / 4 10. */
static cupola_cuda_array *square(unsigned flags) {
    float texels[] = {0, 2, 4, 10};
    cupola_cuda_array_layout layout = {sizeof layout, 2, 2, 0, CUPOLA_FLOAT32, 1, flags};
    cupola_cuda_array *array = NULL;
    CHECK_OK(cupola_cuda_array_create(&layout, &array));
    CHECK_OK(
        cupola_copy_box(&(cupola_box){sizeof(cupola_box), {array}, {.host = texels}, 8, 2}, NULL));
    return array;
}

static void run(const char *name, const cupola_argument *arguments, int count) {
    cupola_kernel *kernel = kernel_of(module, name);
    CHECK_OK(launch_threads(kernel, 1, NULL, arguments, count));
    cupola_kernel_release(kernel);
}

/* Through the object or, if that is NULL, through `picture`. */
static float sample(cupola_texture *texture) {
    cupola_buffer *out = filled_ints(1, 0);
    cupola_argument arguments[] = {cupola_argument_buffer(out), cupola_argument_texture(texture)};
    float value = 0;
    run(texture ? "sample" : "sample_picture", arguments, texture ? 2 : 1);
    CHECK_OK(cupola_copy_to_host(&value, start_of(out), sizeof value, NULL));
    cupola_buffer_release(out);
    return value;
}

static cupola_texture_reference *reference_to(const char *name) {
    cupola_texture_reference *reference = NULL;
    CHECK_OK(cupola_module_texture_reference(module, name, &reference));
    return reference;
}

static void test_an_object_keeps_its_array(void) {
    cupola_texture_options options = {sizeof options, square(0),
                                      .filter_mode = CUPOLA_FILTER_LINEAR};
    cupola_texture *texture, *surface;
    CHECK_OK(cupola_texture_create(&options, &texture));
    CHECK_FAILS(cupola_texture_create_surface(options.array, &surface), CUPOLA_ERROR_VALUE,
                "surface flag");
    cupola_cuda_array_release(options.array);
    CHECK(sample(texture) == 4);
    cupola_texture_release(texture);
}

static void test_references_follow_their_settings(void) {
    cupola_texture_reference *picture = reference_to("picture"), *canvas = reference_to("canvas");
    cupola_texture_options options = *cupola_texture_reference_options(picture);
    CHECK(reference_to("picture") == picture && cupola_texture_reference_is_surface(canvas));
    options.array = square(CUPOLA_CUDA_ARRAY_SURFACE);
    CHECK_OK(cupola_texture_reference_set(picture, &options));
    CHECK_OK(cupola_texture_reference_set(canvas, &options));
    cupola_cuda_array_release(options.array);
    CHECK(sample(NULL) == 10);
    run("paint", NULL, 0);
    CHECK(sample(NULL) == 20);
    options.filter_mode = CUPOLA_FILTER_LINEAR;
    CHECK_OK(cupola_texture_reference_set(picture, &options));
    CHECK(sample(NULL) == 6.5F);

    options =
        (cupola_texture_options){sizeof options, NULL, {filled_ints(4, 0)}, CUPOLA_FLOAT32, 1, 4};
    CHECK_FAILS(cupola_texture_reference_set(picture, &options), CUPOLA_ERROR_VALUE,
                "set_address_2d");
    CHECK_FAILS(cupola_module_texture_reference(module, "plain", &picture), CUPOLA_ERROR_NOT_FOUND,
                "ordinary variable");
    cupola_buffer_release(options.memory.buffer);
}

static void bind_line(int value) {
    cupola_texture_reference *line = reference_to("line");
    cupola_texture_options options = *cupola_texture_reference_options(line);
    options.memory.buffer = filled_ints(4, value);
    options.width = 4;
    CHECK_OK(cupola_texture_reference_set(line, &options));
    cupola_buffer_release(options.memory.buffer);
}

static void test_each_launch_sees_the_binding_of_its_time(void) {
    enum { LAUNCHES = 150 };
    cupola_buffer *out = filled_ints(LAUNCHES, -1);
    for (int i = 0; i < LAUNCHES; i++) {
        bind_line(i);
        run("fetch", ARGUMENTS({CUPOLA_ARGUMENT_POINTER, .value.pointer = {out, i * sizeof i}}));
    }
    for (int i = 0; i < LAUNCHES; i++)
        CHECK(int_at(out, i, NULL) == i);

    cupola_graph *graph;
    CHECK_OK(cupola_graph_begin());
    run("fetch", ARGUMENTS(cupola_argument_buffer(out)));
    CHECK_OK(cupola_graph_end(&graph));
    bind_line(-5);
    for (int turn = 0; turn < 2; turn++) {
        run("fetch", ARGUMENTS(cupola_argument_buffer(out)));
        CHECK(int_at(out, 0, NULL) == -5);
        CHECK_OK(cupola_graph_launch(graph, NULL));
        CHECK(int_at(out, 0, NULL) == LAUNCHES - 1);
    }
    cupola_graph_release(graph);
    cupola_buffer_release(out);
}

int main(void) {
    module = compile_module(source);
    test_an_object_keeps_its_array();
    test_references_follow_their_settings();
    test_each_launch_sees_the_binding_of_its_time();
    cupola_module_release(module);
    CHECK(usage_of(NULL).active_blocks == 0);
    return 0;
}
