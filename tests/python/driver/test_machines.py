"""The compiler, linker and libraries suit the driver and the GPU, which a mock driver plays."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


def wheel(folder):
    found = (Path(entry, "nvidia", folder) for entry in sys.path)
    return next((path for path in found if path.is_dir()), None)


CUDA12, CUDA13 = wheel("cuda_nvrtc"), wheel("cu13")

pytestmark = [
    pytest.mark.skipif(not (CUDA12 and CUDA13), reason="needs the wheels of CUDA 12 and 13"),
    pytest.mark.no_memcheck("the driver is a mock"),
]

# With PACKAGES set, the extension sees that folder of wheels and no other.
PRELUDE = """
import os, pathlib, re, sys
import numpy
path = sys.path[:]
if "PACKAGES" in os.environ:
    sys.path[:] = [p for p in path if not os.path.isdir(f"{p}/nvidia")] + [os.environ["PACKAGES"]]
import cupola
from cupola import _core
sys.path[:] = path

KERNEL = "__global__ void k(int *x) { *x = 1; }"

def major_in_use(host_code=""):
    source = "template <int> __global__ void k() {}"
    source += "template __global__ void k<__CUDACC_VER_MAJOR__>();"
    module = cupola.Module(source + host_code)
    try:
        module.kernel("absent")
    except cupola.Error as error:
        return re.search(r"k<(\\d+)>", str(error))[1]

def loaded():
    image = pathlib.Path(os.environ["MOCK_FOLDER"], "module").read_bytes()
    if not image.startswith(b"\\x7fELF"):
        return "ptx " + re.search(r"sm_(\\d+)", image.decode())[1]
    # The architecture is a byte of the header's flags, which moved in version 8 of the format.
    return f"cubin {image[48 + (image[8] >= 8)]}"

def complaint(call):
    try:
        call()
    except cupola.Error as error:
        print(error)
"""
LINK = """
import pycuda.autoprimaryctx
from pycuda import compiler, driver

def link():
    module = compiler.DynamicModule()
    module.add_source("__device__ int one() { return 1; }")
    module.add_source("extern __device__ int one(); __global__ void k(int *x) { *x = one(); }")
    module.link()
"""


def compile_library(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source], check=True)


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    compile_library(Path(__file__).parents[1] / "programs/mock_driver.c", folder / "libcuda.so.1")
    return folder


@pytest.fixture
def machine(run_python, driver_folder, tmp_path):
    """Runs a script under a driver of some version with some GPUs, and gives what it prints."""

    def run(driver, gpus, script, *, wheels=None, library_path="", **variables):
        env = {
            "CUPOLA_DEVICE": "gpu",
            "CUPOLA_SYSTEM_CUDA": "0",
            "CUPOLA_CUDA_HOME": None,
            "CUDA_DEVICE": None,
            "LD_LIBRARY_PATH": f"{driver_folder}:{library_path}",
            "MOCK_DRIVER": driver,
            "MOCK_GPUS": gpus,
            "MOCK_PTX": "8.0" if driver == 12000 else "99",
            "MOCK_FOLDER": tmp_path,
        }
        if wheels is not None:
            (tmp_path / "site/nvidia").mkdir(parents=True)
            for folder in wheels:
                (tmp_path / "site/nvidia" / folder).symlink_to(wheel(folder))
            env["PACKAGES"] = tmp_path / "site"
        return run_python(
            PRELUDE + textwrap.dedent(script), env=env | variables, timeout=60
        ).stdout.strip()

    return run


@pytest.mark.parametrize(
    ("driver", "gpu", "expected"),
    [
        (12000, 52, "12 cubin 52"),
        (12080, 70, "12 cubin 70"),
        (12080, 90, "12 cubin 90"),
        (12090, 120, "12 cubin 120"),
        (13000, 61, "12 cubin 61"),
        (13000, 70, "12 cubin 70"),
        (13000, 75, "13 cubin 75"),
        (13000, 90, "13 cubin 90"),
        (14000, 86, "13 cubin 86"),
        # The compiler does not know these.
        (13050, 107, "13 cubin 103"),
        (13050, 129, "13 cubin 121"),
        (13050, 130, "13 ptx 121"),
        (12090, 88, "12 cubin 86"),
        (12090, 110, "12 ptx 103"),
    ],
)
def test_the_compiler_suits_the_driver_and_the_gpu(machine, driver, gpu, expected):
    script = """
        major = major_in_use()
        assert _core.compiler_version() // 1000 == int(major)
        print(major, loaded())
    """
    assert machine(driver, gpu, script) == expected


def test_each_gpu_has_its_own_compiler(machine):
    script = """
        for device in cupola.devices():
            with device:
                print(major_in_use(), loaded())
    """
    assert machine(13000, "90,70", script) == "13 cubin 90\n12 cubin 70"


def test_an_old_gpu_without_its_compiler_spoils_no_other(machine):
    script = """
        print(major_in_use())
        with cupola.Device(1):
            complaint(major_in_use)
    """
    lines = machine(13000, "90,70", script, wheels=["cu13"]).splitlines()
    assert lines[0] == "13"
    assert "cupola[cu12]" in lines[-1]


def test_an_old_driver_without_its_compiler(machine):
    assert "cupola[cu12]" in machine(12080, 90, "complaint(major_in_use)", wheels=["cu13"])


def test_an_unknown_architecture_in_a_flag_is_not_called_old(machine):
    script = "complaint(lambda: cupola.Module(KERNEL, options=['-arch=sm_999']))"
    message = machine(13000, 90, script)
    assert "architecture" in message
    assert "older" not in message


def test_a_wrong_cuda_home_is_an_error(machine, tmp_path):
    message = machine(13000, 90, "complaint(major_in_use)", CUPOLA_CUDA_HOME=tmp_path)
    assert f'CUPOLA_CUDA_HOME is "{tmp_path}"' in message


@pytest.mark.parametrize(
    ("driver", "gpu", "release", "used"),
    [(12080, 90, 13, False), (13000, 70, 13, False), (12080, 90, 12, True), (13000, 90, 13, True)],
)
def test_an_nvcc_that_is_too_new_is_passed_over(machine, tmp_path, driver, gpu, release, used):
    nvcc = tmp_path / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "release {release}.0" && exit\n'
        'echo "error: the mock nvcc ran"; exit 1\n'
    )
    nvcc.chmod(0o755)
    script = "complaint(lambda: major_in_use('\\n#include <vector>\\nstd::vector<int> v;'))"
    message = machine(driver, gpu, script, CUPOLA_SYSTEM_CUDA=None, PATH=nvcc.parent)
    assert ("the mock nvcc ran" if used else "nvcc, which was not found") in message


def test_libraries_are_found_on_the_library_path(machine, tmp_path):
    getters = [
        f"curandGet{kind}{bits}"
        for kind in ("DirectionVectors", "ScrambleConstants")
        for bits in (32, 64)
    ]
    (tmp_path / "curand.c").write_text(
        "".join(f"int {name}() {{ return 42; }}" for name in getters)
    )
    compile_library(tmp_path / "curand.c", tmp_path / "elsewhere/libcurand.so.10")
    script = """
        from pycuda import curandom
        cupola.Module(KERNEL)
        complaint(lambda: curandom.generate_direction_vectors(1))
    """
    options = {"wheels": ["cuda_nvrtc"], "library_path": tmp_path / "elsewhere"}
    assert "status 42" in machine(12080, 90, script, CUPOLA_SYSTEM_CUDA=None, **options)


def test_a_missing_library_is_named_with_its_package(machine):
    script = """
        from pycuda import curandom
        complaint(lambda: curandom.generate_direction_vectors(1))
    """
    assert "pip install nvidia-curand-cu12" in machine(12080, 90, script, wheels=["cuda_nvrtc"])


@pytest.mark.parametrize("gpu", [70, 90])
def test_a_driver_older_than_the_compiler_links_through_nvjitlink(machine, gpu):
    script = """
link()
print(loaded())
compiler.DynamicSourceModule(KERNEL + "__global__ void parent(int *x) { k<<<1, 1>>>(x); }")
print(loaded())
driver.module_from_buffer(compiler.compile(KERNEL, target="ptx"))
print(loaded())
"""
    assert machine(12000, gpu, LINK + script).splitlines() == [f"cubin {gpu}"] * 3


def test_nvjitlink_takes_variants_older_code_and_options(machine):
    script = """
option = driver.jit_option
for arch in ("sm_90a", "sm_90", "compute_80"):
    linker = driver.Linker(options=[(option.MAX_REGISTERS, 32), (option.OPTIMIZATION_LEVEL, 4)])
    target, kind = ("ptx", "PTX") if "compute" in arch else ("cubin", "CUBIN")
    image = compiler.compile(KERNEL, options=["-rdc=true"], arch=arch, target=target)
    linker.add_data(image, getattr(driver.jit_input_type, kind))
    linker.link_module()
    print(loaded())
source = "extern __device__ int absent(); __global__ void k(int *x) { *x = absent(); }"
complaint(lambda: compiler.DynamicSourceModule(source))
"""
    lines = machine(12000, 90, LINK + script).split("\n", 3)
    assert lines[:3] == ["cubin 90"] * 3
    assert "absent" in lines[3]


def test_a_driver_as_new_as_the_compiler_links_by_itself(machine):
    message = machine(12090, 90, LINK + "complaint(link)")
    assert "the mock driver refuses" in message
    assert "nvJitLink" not in message


def test_a_missing_nvjitlink_is_named(machine):
    message = machine(12000, 90, LINK + "complaint(link)", wheels=["cuda_nvrtc"])
    assert "pip install nvidia-nvjitlink-cu12" in message


def test_link_time_optimisation_makes_a_cubin_for_the_gpu(machine):
    script = """
        sources = ["__device__ int one() { return 1; }"]
        sources.append("__device__ int one(); __global__ void k(int *x) { *x = one(); }")
        cupola.Module(sources, lto=True)
        print(loaded())
    """
    assert machine(12000, 90, script) == "cubin 90"


def test_a_gpu_with_no_room_for_a_context_points_to_other_processes(machine):
    assert "other processes" in machine(13000, 90, "complaint(cupola.synchronize)", MOCK_FULL=1)
