"""A Python program of an earlier release still runs."""

import ctypes.util
import json
import re
import shutil
import sys

import numpy as np
import pytest
import python_surface
from python_rules import breaks
from python_surface import is_within_reach
from record_release import variables_read
from records import ROOT, blocks, each_file, each_release, files, rows, unpack

import cupola
from pycuda import driver, elementwise, gpuarray

# A signature can change while every old call keeps its meaning. Each such complaint is listed here,
# and test_the_old_forms_of_reworded_signatures_work makes the calls.
REWORDED = [
    r".*Array\.astype: stream has moved",
    r".*Array\.get: \*+ is gone",
    r".*\.(std|var): correction has another default",
    r"cupola\.array_equal: [ab] has moved",
    r"cupola\.matmul: \*\* is gone",
    r"cupola\.vecdot: axis has another default",
    r"pycuda\.elementwise\.get_elwise(_range)?_module: \*+ is gone",
]
# That default is MPI.ANY_SOURCE, whose value differs between MPIs.
OF_THE_MACHINE = r"cupola\.mpi\.Communicator\.recv: source has another default"


@pytest.fixture(scope="module")
def surface(run_command):
    return json.loads(run_command(sys.executable, python_surface.__file__).stdout)


@each_release
def test_every_name_and_flag_takes_what_it_took(release, surface):
    promised = {path: row for path, *row in rows(release, "names") if is_within_reach(path)}
    assert len(promised) > 2000
    found = [f"{p}: {why}" for p, row in promised.items() for why in breaks(row, surface.get(p))]
    excused = "|".join([*REWORDED, OF_THE_MACHINE])
    assert [line for line in found if not re.fullmatch(excused, line)] == []


def test_the_old_forms_of_reworded_signatures_work():
    host, stream = np.float32([[1, 2], [4, 8]]), cupola.Stream()
    x, old = cupola.asarray(host), gpuarray.to_gpu(host)
    assert x.astype("i4", stream).dtype == x.astype("i4", None, order="F").dtype == np.int32
    assert old.astype("i4", driver.Stream(), copy=False).dtype == np.int32
    assert np.array_equal(x.get(out=np.empty_like(host), stream=stream), host)
    assert np.array_equal(old.get(np.empty_like(host), False, async_=False, stream=None), host)
    assert x.var().item() == cupola.var(x, correction=0.0).item() == host.var()
    assert x.std(correction=0.0, ddof=1).item() == pytest.approx(host.std(ddof=1))
    assert cupola.array_equal(x, x) and cupola.array_equal(x, b=x) and cupola.array_equal(a=x, b=x)
    product = cupola.matmul(x, x, out=cupola.empty_like(x), stream=None, allocator=None)
    assert product.tolist() == (host @ host).tolist()
    assert cupola.vecdot(x, x).tolist() == cupola.vecdot(x, x, axis=-1).tolist() == [5, 80]
    words = ("float *x, long n", "x[i] = 1", "fill", False, None, "")
    assert elementwise.get_elwise_module(*words, loop_prep="", after_loop="").get_function("fill")


def test_unusual_arguments_that_the_first_release_took_still_work():
    x = cupola.asarray(np.float32([1, 5, 2]))
    assert cupola.roll(x, x.argmax()).tolist() == [2, 1, 5]
    assert x.argmax(out=cupola.empty((), "f4")).item() == 1
    assert cupola.sort(x, kind="radix").tolist() == x[x.argsort(0, "any")].tolist() == [1, 2, 5]
    assert cupola.arange(-1, 3, dtype=bool).tolist() == [True, False, True, True]
    assert cupola.round(x > 1, 1).tolist() == [False, True, True]
    counts = cupola.asarray([14, 25, 36])
    assert counts.round(-1, out=counts).tolist() == [10, 20, 40]
    wide = cupola.concat([x / 3], dtype="f2", out=cupola.empty(3))
    assert wide.tolist() == (x.get() / 3).astype("f2").tolist()
    for options in ({}, {"dtype": "f8"}):
        assert cupola.matmul(x, x, device=x.device, **options).item() == 30


@pytest.mark.filterwarnings("ignore:.*imaginary")
@pytest.mark.parametrize(
    ("source", "dtype"), [("f4", "i4"), ("i8", "u1"), ("c8", "f8"), ("f4", "?")]
)
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x, **o: cupola.concat([x, x], **o), lambda h: np.concatenate([h, h])),
        (lambda x, **o: cupola.concat([x], None, **o), np.ravel),
        (lambda x, **o: cupola.stack([x, x.get()], **o), lambda h: np.stack([h, h])),
        (lambda x, **o: cupola.matmul(x, x.get(), **o), lambda h: h @ h),
        (lambda x, **o: cupola.vecdot(x, x, **o), lambda h: (h @ h.T).diagonal()),
    ],
)
def test_a_dtype_converts_the_operands_unless_a_rule_forbids_it(call, expected, source, dtype):
    host = np.array([[1.5 + 1j, 0], [2.75, 17.5]]).astype(source)
    x, wanted = cupola.asarray(host), expected(host.astype(dtype))
    result = call(x, dtype=dtype)
    assert (result.dtype, result.tolist()) == (wanted.dtype, wanted.tolist())
    with pytest.raises(TypeError, match="same_kind"):
        call(x, dtype=dtype, casting="same_kind")


@each_release
def test_every_documented_variable_is_still_read(release):
    promised = {name for (name,) in rows(release, "variables")}
    assert "CUPOLA_DEVICE" in promised and promised - variables_read(ROOT) == set()


# The blocks of interop.md are fragments that need other libraries.
@each_file(r"(?!docs/interop).*\.md", containing="```python\n")
def test_a_page_of_the_manual_runs(release, name, run_python, tmp_path):
    program = "\n".join(blocks(files(release)[name], "python"))
    printed = run_python(program, cwd=tmp_path).stdout.splitlines()
    if name in ("README.md", "docs/tutorial.md"):
        promised = re.findall(r"print\(.*  # (.*)", program)
        assert [line for line in printed if line in promised] == promised


@each_file(r"examples/.*\.py")
def test_an_example_runs(release, name, run_command, tmp_path, on_gpu):
    """Each checks its own answers. Those for MPI run as one rank."""
    source = files(release)[name]
    if re.search(r"Needs\s+a\s+GPU", source) and not on_gpu:
        pytest.skip("needs a GPU")
    if '"nvcc"' in source and not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    if 'find_library("cufft")' in source and not ctypes.util.find_library("cufft"):
        pytest.skip("needs cuFFT")
    if not is_within_reach(source):
        pytest.skip("needs mpi4py")
    # Some would otherwise fill the device's memory.
    small = ["--side", "48"] if '"--side"' in source else []
    run_command(sys.executable, unpack(release, tmp_path) / name, *small, cwd=tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "complaints"),
    [
        ("function x / axis=0", "function a axis=0 out=None * where=True **options", []),
        ("function x * keep=False", "function x keep=False", []),
        ("function x", "function a", ["x is gone", "a is required"]),
        ("function x", "function x /", ["x cannot be named"]),
        ("function x y=1", "function x z=0 y=1", ["y has moved"]),
        ("function x y=1", "function x * y=1", ["y has moved"]),
        ("function x y=1 /", "function x y=2 /", ["y has another default"]),
        ("function x y=1 /", "function x / * y=1", ["y is gone"]),
        ("function x=1", "function x", ["x has another default"]),
        ("function *xs **options", "function *xs", ["** is gone"]),
        ("function x", "callable", ["its kind is now callable"]),
        ("function", "attribute", ["its kind is now attribute"]),
        ("attribute settable", "attribute read-only", ["it is read-only"]),
        ("attribute read-only", "function", ["its kind is now function"]),
        ("constant 1", "constant 2", ["1 no longer holds"]),
        ("class ValueError Exception", "class Exception", ["ValueError no longer holds"]),
        ("flag nargs=0 cpu gpu optional", "flag nargs=0 gpu optional", ["cpu no longer holds"]),
    ],
)
def test_a_planted_break_is_found(old, new, complaints):
    assert breaks(old.split(), new.split()) == complaints
