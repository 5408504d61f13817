"""The package's public modules, the pickles of the first release, and the check of imports."""

import ast
import functools
import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cupola
from pycuda import curandom, driver, elementwise, gpuarray, tools

ROOT = Path(__file__).parents[3]
SUBJECTS = ["device", "errors", "interop", "kernels", "memory", "profiling", "streams", "textures"]

# Each line has an expression, and what pickle.dumps made of its value in the first release.
ROWS = Path(__file__).with_name("release_pickles.tsv").read_text().splitlines()
PICKLES = {row.split("\t")[0]: ast.literal_eval(row.split("\t")[1]) for row in ROWS}
NAMES = {
    "cupola": cupola,
    "curandom": curandom,
    "driver": driver,
    "elementwise": elementwise,
    "gpuarray": gpuarray,
    "np": np,
    "tools": tools,
}
# These hold facts of the device that they were made on, which was the CPU device.
DESCRIBE_A_DEVICE = ("cupola.Device(0)", "driver.Device(0)", "tools.DeviceData()")


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_module_offers_what_the_package_does(subject):
    module = getattr(cupola, subject)
    assert module is importlib.import_module(f"cupola.{subject}")
    assert subject not in cupola.__all__ and not hasattr(np, subject)
    assert module.__all__ and set(module.__all__) <= set(cupola.__all__)
    for name in module.__all__:
        assert getattr(module, name) is getattr(cupola, name)


def state(value):
    """What a pickle would hold today, apart from which equal parts are one object."""
    if isinstance(value, cupola.Array | np.ndarray):
        return type(value), value.dtype, value.tolist()
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, list | tuple):
        return type(value), [state(item) for item in value]
    if isinstance(value, dict):
        return {key: state(item) for key, item in value.items()}
    if isinstance(value, type) or not type(value).__module__.startswith(("cupola", "pycuda")):
        return value
    return state(value.__reduce_ex__(4))


@pytest.mark.parametrize("expression", PICKLES, ids=lambda expression: expression[:40])
def test_a_pickle_of_the_first_release_loads(expression):
    loaded, expected = pickle.loads(PICKLES[expression]), eval(expression, dict(NAMES))
    if expression in DESCRIBE_A_DEVICE:
        assert type(loaded) is type(expected) and vars(loaded).keys() == vars(expected).keys()
    else:
        assert state(loaded) == state(expected)


@pytest.mark.parametrize("expression", DESCRIBE_A_DEVICE[:2])
def test_a_former_module_is_found_before_anything_is_imported(run_python, expression):
    run_python(f"import pickle; assert hash(pickle.loads({PICKLES[expression]!r})) == 0")


@pytest.mark.parametrize(
    ("planted", "is_cycle"),
    [
        ("import cupola.device", True),
        ("def later():\n    from . import device", True),
        ("def later():\n    from cupola import Device", True),
        ("device = LazyFunctions('cupola.device')", True),
        ("if TYPE_CHECKING:\n    pass\nelse:\n    from .device import Device", True),
        ("if TYPE_CHECKING:\n    from .device import Device", False),
    ],
)
def test_the_check_of_imports_finds_a_planted_cycle(tmp_path, planted, is_cycle):
    package = tmp_path / "python/cupola"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("take_names_on_first_use(globals(), 'cupola.device')")
    (package / "device.py").write_text("from cupola.errors import Error")
    (package / "errors.py").write_text(planted)
    command = [sys.executable, ROOT / ".ci/check_imports.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == is_cycle
    assert ("cupola.errors -> " in done.stderr) == is_cycle
