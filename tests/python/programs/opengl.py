"""Kernels write a GL buffer and a GL texture under headless EGL, and GL reads them back."""

import ctypes
import sys

import numpy as np
import pytest

SKIPPED = 77
EGL_PLATFORM_DEVICE, EGL_OPENGL_API = 0x313F, 0x30A2
ARRAY_BUFFER, DYNAMIC_DRAW, TEXTURE_2D = 0x8892, 0x88E8, 0x0DE1
R32F, RED, FLOAT = 0x822E, 0x1903, 0x1406
WIDTH, HEIGHT = 32, 8
VALUES = np.arange(WIDTH * HEIGHT, dtype=np.float32).reshape(HEIGHT, WIDTH)
SOURCE = """
surface<void, 2> image;
__global__ void triple(float *x) { x[threadIdx.x] *= 3; }
__global__ void paint() {
    surf2Dwrite(float(blockIdx.x * blockDim.x + threadIdx.x), image, 4 * threadIdx.x, blockIdx.x);
}
"""

Pointer, Size = ctypes.c_void_p, ctypes.c_ssize_t


def call(name, *arguments, result=ctypes.c_uint):
    value = ctypes.CFUNCTYPE(result)(egl.eglGetProcAddress(name.encode()))(*arguments)
    return Pointer(value) if result is Pointer else value


def make_gl_context():
    devices, count = (Pointer * 16)(), ctypes.c_int()
    call("eglQueryDevicesEXT", 16, devices, ctypes.byref(count))
    for device in map(Pointer, devices[: count.value]):
        extensions = call("eglQueryDeviceStringEXT", device, 0x3055, result=ctypes.c_char_p)
        display = call(
            "eglGetPlatformDisplayEXT", EGL_PLATFORM_DEVICE, device, None, result=Pointer
        )
        if b"EGL_NV_device_cuda" in extensions and call("eglInitialize", display, None, None):
            call("eglBindAPI", EGL_OPENGL_API)
            context = call("eglCreateContext", display, None, None, None, result=Pointer)
            return context.value and call("eglMakeCurrent", display, None, None, context)
    return False


def generate(kind, target):
    name = ctypes.c_uint()
    call(f"glGen{kind}s", 1, ctypes.byref(name))
    call(f"glBind{kind}", target, name)
    return name.value


def write_buffer():
    name = generate("Buffer", ARRAY_BUFFER)
    call("glBufferData", ARRAY_BUFFER, Size(VALUES.nbytes), VALUES.ctypes, DYNAMIC_DRAW)
    buffer = gl.RegisteredBuffer(name)
    assert buffer.gl_handle() == name

    mapping = buffer.map(driver.Stream())
    address, size = mapping.device_ptr_and_size()
    assert size == VALUES.nbytes
    with pytest.raises(TypeError, match="device_ptr_and_size"):
        mapping.array(0, 0)
    with pytest.raises(driver.LogicError, match="mapped already"):
        buffer.map()
    mapping.unmap()
    with pytest.raises(driver.LogicError, match="ended"):
        mapping.device_ptr_and_size()

    with buffer.map() as mapping:
        address, _ = mapping.device_ptr_and_size()
        module.get_function("triple")(np.uintp(address), block=(VALUES.size, 1, 1))
        vertices = gpuarray.GPUArray(VALUES.shape, np.float32, gpudata=address)
        vertices += 1
    seen = np.zeros_like(VALUES)
    call("glGetBufferSubData", ARRAY_BUFFER, Size(0), Size(seen.nbytes), seen.ctypes)
    np.testing.assert_array_equal(seen, VALUES * 3 + 1)
    buffer.unregister()
    with pytest.raises(driver.LogicError, match="unregistered"):
        buffer.map()


def write_texture():
    name = generate("Texture", TEXTURE_2D)
    call("glTexStorage2D", TEXTURE_2D, 1, R32F, WIDTH, HEIGHT)
    image = gl.RegisteredImage(name, TEXTURE_2D, gl.graphics_map_flags.WRITE_DISCARD)
    with image.map() as mapping:
        with pytest.raises(TypeError, match=r"array\(index, level\)"):
            mapping.device_ptr_and_size()
        array = mapping.array(0, 0)
        module.get_surfref("image").set_array(array)
        module.get_function("paint")(block=(WIDTH, 1, 1), grid=(HEIGHT, 1))
    seen = np.zeros_like(VALUES)
    call("glGetTexImage", TEXTURE_2D, 0, RED, FLOAT, seen.ctypes)
    np.testing.assert_array_equal(seen, VALUES)
    return image


try:
    egl = ctypes.CDLL("libEGL.so.1")
except OSError:
    sys.exit(SKIPPED)
egl.eglGetProcAddress.restype = Pointer
if not make_gl_context():
    sys.exit(SKIPPED)

import pycuda.gl.autoinit  # noqa: E402, F401

from pycuda import compiler, driver, gl, gpuarray  # noqa: E402

module = compiler.SourceModule(SOURCE)
write_buffer()
print("the buffer holds the kernel's values")
still_registered_at_exit = write_texture()
print("the texture holds the kernel's values")
with pytest.raises(driver.Error, match="GL buffer 999 must have storage"):
    gl.RegisteredBuffer(999)
