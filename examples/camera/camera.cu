// Stands for any C++ library that keeps its images in memory from the CUDA runtime.
#include <cuda_runtime.h>

struct Frame {
    unsigned char *pixels;
    size_t pitch;
};

__global__ void expose(Frame frame, int width) {
    for (int x = threadIdx.x; x < width; x += blockDim.x)
        frame.pixels[blockIdx.x * frame.pitch + x] = (x + 2 * blockIdx.x) % 200;
}

// The functions return a cudaError_t.
extern "C" int camera_capture(Frame *frame, int width, int height) {
    frame->pitch = (width + 255) / 256 * 256;
    if (cudaError_t error = cudaMalloc(&frame->pixels, frame->pitch * height))
        return error;
    expose<<<height, 256>>>(*frame, width);
    return cudaGetLastError();
}

extern "C" int camera_save(const Frame *frame, int width, int height, unsigned char *host) {
    return cudaMemcpy2D(host, width, frame->pixels, frame->pitch, width, height,
                        cudaMemcpyDeviceToHost);
}

extern "C" int camera_release(Frame *frame) {
    return cudaFree(frame->pixels);
}
