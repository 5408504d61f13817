import sys
from pathlib import Path

import pytest

from pycuda import driver, gl


@pytest.mark.gpu
def test_gl_reads_what_kernels_wrote(run_command):
    done = run_command(
        sys.executable, Path(__file__).parents[1] / "programs/opengl.py", status=None
    )
    if done.returncode == 77:
        pytest.skip("needs EGL on the GPU")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("holds the kernel's values") == 2


@pytest.mark.cpu
def test_the_cpu_device_says_that_it_has_no_sharing():
    for register in (lambda: gl.RegisteredBuffer(1), lambda: gl.RegisteredImage(1, 0x0DE1)):
        with pytest.raises(driver.LogicError, match="CPU device has no OpenGL sharing"):
            register()


def test_a_name_must_be_an_integer():
    with pytest.raises(TypeError, match="GL object"):
        gl.RegisteredBuffer("vertices")


def test_autoinit_makes_a_context_current(run_python):
    run_python("""
        from pycuda import driver
        from pycuda.gl import autoinit
        assert driver.Context.get_current() == autoinit.context
        assert autoinit.context.get_device() == autoinit.device
    """)
