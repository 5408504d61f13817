"""Inputs on which a wrong value would be silent: odd bools, conversions, elements and masks."""

import array
import collections
import fractions

import numpy as np
import pytest

import cupola
from array_cases import any_true_bytes, assert_same, needs_numpy_2
from cupola import asarray as C
from pycuda import gpuarray

pytestmark = [needs_numpy_2, pytest.mark.filterwarnings("error")]
faces = pytest.mark.parametrize("upload", [C, gpuarray.to_gpu], ids=["cupola", "pycuda"])


@pytest.mark.parametrize(
    "call",
    [
        "m.sum()",
        "m.sum(0)",
        "m[:, :5].max(1)",
        "xp.argmax(m, 1)",
        "xp.all(m | ~m)",
        "xp.count_nonzero(m)",
        "xp.full(m.shape, 1.5, 'f4') * m",
        "m[:, 1::3].astype('i1')",
        "m[:, :70] ^ m[:, :70].T",
        "m == m[::-1]",
        "xp.where(m, 1, 2)",
        "xp.cumsum(m)",
        "xp.cumsum(m, 0, dtype=bool)",
        "xp.diff(m)",
        "xp.argsort(m, stable=True)",
        "xp.argsort(m, None, stable=True)",
        "xp.sort(m, None)",
        "xp.unique(m, return_counts=True)[1]",
        "xp.searchsorted(m[m][:9], m[0])",
        "xp.isin(m, m[m][:1])",
        "xp.nonzero(m)[1]",
        "xp.repeat(xp.arange(80), m[0])",
        "m[:, :3] @ m[:3]",
        "m[0] @ m[1]",
    ],
)
def test_any_byte_but_zero_is_true(call):
    host = np.random.default_rng(0).random((70, 80)) < 0.5
    device = C(any_true_bytes(host)).view(bool)
    assert_same(eval(call, {"xp": cupola, "m": device}), eval(call, {"xp": np, "m": host}))


def test_any_byte_but_zero_is_true_for_pycuda_scans_and_matrices():
    from cupola.sparse import SparseMatrix

    mask = gpuarray.to_gpu(np.uint8([0, 255, 2, 128]).view(bool))
    assert (gpuarray.sum(mask).item(), int(mask[2]), mask[1:].all().item()) == (3, 1, True)
    assert cupola.ScanKernel(bool, "a != b")(mask).tolist() == [False, True, False, True]
    assert (SparseMatrix(mask.reshape(2, 2)) @ mask[2:]).tolist() == [1, 2]


def test_dtype_chooses_the_loop():
    assert_same(np.abs(C(np.complex64([3 + 4j])), dtype="f4"), np.float32([5]))
    assert_same(cupola.add(C(np.uint8([200])), 100, dtype="i2"), np.int16([300]))
    whole, parts = cupola.empty(1, "f4"), cupola.empty(1, "f2")
    np.modf(C([2.5]), out=(parts, whole))
    assert (whole.item(), parts.item()) == (2, 0.5)


@pytest.mark.parametrize(
    "call",
    [
        "np.multiply(ints.astype('u1'), 0.5, dtype='u1')",
        "np.copyto(ints, floats)",
        "np.copyto(ints, 0.5)",
        "np.concatenate([floats], dtype='i4', casting='same_kind')",
        "cupola.stack([floats], out=ints[None])",
        "cupola.matmul(floats, floats, dtype='f4', out=ints[0])",
        "floats.astype('f4', casting='safe')",
    ],
)
def test_casts_that_lose_values_are_refused(call):
    with pytest.raises(TypeError, match="[Cc]annot cast"):
        eval(call, globals(), {"ints": C([1, 2]), "floats": C([0.5, 1.5])})


@faces
def test_totals_run_in_the_type_of_a_wider_output(upload):
    x = upload(np.float32([1e8, 1, -1e8]))
    assert x.sum(out=cupola.empty(())).item() == 1
    assert gpuarray.sum(x, out=cupola.empty(())).item() == 1
    assert x.mean(out=cupola.empty(())).item() == 1 / 3
    assert x.astype("f8").cumsum(out=cupola.empty(3, "f4"))[2].item() == 1


def test_searches_keep_the_precision_of_python_numbers():
    x = C(np.float32([0, 0.5, 1]))
    assert cupola.searchsorted(x, 1 - 1e-9, "right").item() == 2
    assert not cupola.isin(x, 1 - 1e-9).any()
    assert not np.isin(1 - 1e-9, x)


def test_joined_numbers_adopt_the_precision_of_arrays():
    assert_same(cupola.concat([cupola.ones(1, "f4"), 0.1], None), np.float32([1, 0.1]))


def test_dropping_imaginary_parts_warns():
    z, x = C([1 + 2j]), cupola.zeros(1)
    for drop in (lambda: z.astype("f8"), lambda: C(z, "f4"), lambda: x.fill(z)):
        with pytest.warns(np.exceptions.ComplexWarning):
            assert drop().tolist() == [1]


@faces
def test_a_swap_of_elements_warns(upload):
    a = upload(np.arange(3))
    with pytest.warns(cupola.CupolaWarning, match=r"\.copy\(\)"):
        a[0], a[1] = a[1], a[0]


def test_saved_elements_warn_once():
    u, seen = cupola.zeros(3), []
    for _ in range(100):
        seen.append(u[1])
        u += 1
    with pytest.warns(cupola.CupolaWarning) as caught:
        assert [float(element) for element in seen] == [100] * 100
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("write", "read"),
    [
        ("a[1, 2] = 0", "p + 1"),
        ("a[1, 2] += 1", "p.get()"),
        ("a.T[::-1][1] = 0", "str(p)"),
        ("a.fill(0)", "a.fill(p)"),
        ("a.set(np.zeros((3, 4), complex))", "np.sum(p)"),
        ("a.imag = 1", "complex(p)"),
        ("cupola.sum(a, 0, out=a[1])", "p.item()"),
        ("a[a.real > 5] = 0", "p.item()"),
        ("a[[1], [2]] = 0", "p.get()"),
    ],
)
def test_every_write_is_noticed_by_a_read(write, read):
    a = cupola.arange(12, dtype=complex).reshape(3, 4)
    names = {"a": a, "p": a[1][2]}
    exec(write, globals(), names)
    with pytest.warns(cupola.CupolaWarning, match="overwritten"):
        eval(read, globals(), names)


def test_ordinary_uses_of_elements_are_silent():
    host = np.random.default_rng(0).random((5, 5)) + 5 * np.eye(5)

    def program(a):
        for k in range(4):
            pivot = a[k, k]
            a[k + 1 :, k] /= pivot
            a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
            a[k, k] += pivot
        edge = a[2, 0]
        a[:, 1:] *= edge
        a[::2, ::2][::2] = edge
        a[a > 1e9] = 0
        a[[0], [1]] = 3
        a[:, 0] = edge
        view, kept = a[0, 0, ...], a[0, 0].copy()
        for i, element in enumerate(a[0]):
            a[0, i] = element * 2
        total = a[1, 1]
        total += 1
        a[1, 1] = total
        return [float(x) for x in (edge, view, kept, total, a.sum())]

    np.testing.assert_allclose(program(C(host)), program(host))


@faces
def test_flat_reads_and_assigns(upload):
    host = np.zeros((3, 4))
    device = upload(host)
    for a in (host, device):
        a.flat = 1
        a.flat[::5] += 2
        a.T[1:].flat = [4, 5]
        a.flat[[0, 11]] = 7, 8, 9
    assert_same(device, host)
    assert [float(x) for x in device.T.flat] == list(host.T.flat)


@pytest.mark.parametrize("name", ["size", "nbytes", "itemsize", "flags", "mT", "device"])
def test_assignments_that_would_change_nothing_are_refused(name):
    with pytest.raises(AttributeError, match="cannot be assigned"):
        setattr(cupola.zeros((2, 2)), name, 1)
    free = gpuarray.zeros((2, 2))
    setattr(free, name, 1)
    assert getattr(free, name) == 1


def test_an_assigned_device_can_be_deleted():
    x = gpuarray.zeros(2)
    x.device = "mine"
    del x.device
    assert x.device == cupola.current_device()


@pytest.mark.parametrize(
    "call",
    ["x + m", "m * x", "x < m", "x @ m", "x + m[1]", "np.add(x, m)", "cupola.dot(x, m)",
     "cupola.concat([x, m])", "cupola.isclose(x, m)", "cupola.sum(m)"],
)  # fmt: skip
def test_a_masked_operand_is_refused(call):
    with pytest.raises(TypeError, match="filled"):
        eval(call, globals(), {"x": C([1.0, 2]), "m": np.ma.array([1.0, 2], mask=[0, 1])})


@faces
def test_uploading_a_masked_array_warns(upload):
    masked, x = np.ma.array([1.0, 2], mask=[0, 1]), upload(np.zeros(2))
    for transfer in (upload, x.set, x.fill):
        with pytest.warns(cupola.CupolaWarning, match="filled"):
            transfer(masked)
    assert (x + np.ma.array([1.0, 2], mask=False)).tolist() == [2, 4]
    assert cupola.zeros_like(masked).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("x.var(correction=1, ddof=2)", ValueError),
        ("np.std(x, correction=2, ddof=1)", ValueError),
        ("np.sum(x, 0, None, None, False, [1, 2])", TypeError),
        ("np.clip(x, a_min=0, a_max=1, min=1)", TypeError),
        ("cupola.modf(x, parts=2)", TypeError),
        ("x.imag.fill(1)", ValueError),
        ("x == fractions.Fraction(1, 2)", TypeError),
    ],
)
def test_arguments_are_not_ignored(call, error):
    with pytest.raises(error):
        eval(call, {"fractions": fractions, **globals()}, {"x": C([0.5, 2])})


@faces
def test_comparisons_take_any_sequence(upload):
    x = upload(np.array([0, 5, 2]))
    for other in (range(3), collections.deque(range(3)), array.array("i", range(3))):
        assert (x == other).tolist() == [True, False, True]
        assert (other < x).tolist() == [False, True, False]
    assert x not in (None, "text", np.ndarray)


@faces
def test_a_negative_integer_power_raises_at_the_next_wait(upload):
    exponents = upload(np.arange(5))
    for wait in (cupola.Array.get, lambda powers: int(powers.sum())):
        powers = 10**-exponents
        with pytest.raises(ValueError, match="negative integer powers"):
            wait(powers)
    # The spare lanes of a fused kernel compute 0 - 1, which is no element's exponent.
    exponents += 1
    for _ in range(3):
        assert (10 ** (exponents - 1)).tolist() == [1, 10, 100, 1000, 10000]
        assert int((10 ** (exponents - 1)).sum()) == 11111


@pytest.mark.parametrize(
    "call",
    [
        "xp.arange(-1, 1, 0.1)",
        "xp.arange(0.1, 9, 0.3, dtype='f4')",
        "xp.arange(-0.1, 0.2, 0.1 + 1e-9, dtype='f4')",
        "xp.linspace(np.float32(0.1), 7, 23)",
        "xp.linspace(0.1j, 7 + 3j, 23)",
        "xp.round(xp.asarray(np.linspace(0.1j, 7 + 3j, 23)), 4)",
        "xp.round(xp.asarray([1.2345, 2.675]), np.uint8(2))",
        "xp.round(xp.asarray([True]))",
        "xp.asarray(round(xp.asarray([2.675])[0], 2))",
        "xp.arange(24).reshape(2, 3, 4).transpose(1, 0, 2).ravel('K')",
        "xp.arange(24).reshape(2, 3, 4).transpose(2, 0, 1)[::-2].flatten('K')",
    ],
)
def test_rounding_and_order_are_numpys(call):
    assert_same(eval(call, {"xp": cupola, "np": np}), eval(call, {"xp": np, "np": np}))


def test_orders_that_ask_for_nothing():
    x = cupola.zeros((4, 4))[::2]
    assert C(x, order="A") is x
    with pytest.warns(cupola.CupolaWarning, match="no order 'K'"):
        x.reshape(-1, order="K")


@faces
def test_the_other_byte_order_is_converted(upload):
    host = np.float32([1, 2, 3])
    swapped = host.astype(">f4")
    x = upload(np.zeros(3, ">f4"))
    x.set_async(swapped)
    assert_same(x + swapped, 2 * host)
    assert x.get(np.zeros(3, ">f4")).tolist() == [1, 2, 3]
    for made in (
        C(host, ">f4"),
        x.astype(">f4"),
        cupola.full(3, swapped),
        cupola.ones(3, ">f4") * x,
    ):
        assert_same(made, host)
    records = upload(np.array([(1, 2.5)], [("n", ">i2"), ("x", ">f8")]))
    assert (records["n"].item(), records["x"].item()) == (1, 2.5)


def test_device_memory_is_never_read_in_the_other_byte_order():
    x = gpuarray.zeros(2, "f4")
    with pytest.raises(TypeError, match="byte order"):
        x.view(">f4")
    with pytest.raises(TypeError, match="byte order"):
        gpuarray.GPUArray(2, ">f4", gpudata=x.gpudata)


def test_a_call_keeps_operands_whose_attributes_are_assigned_meanwhile():
    """An allocator runs in the middle of a call, as another thread does while the call waits."""
    from pycuda import driver

    parts = [cupola.arange(6.0) for _ in range(7)]
    others = []

    def allocator(size):
        for part in parts:
            part.shape = part.shape
            others.append(cupola.zeros(6)[::-1])  # takes the place of a description that was freed
        return driver.mem_alloc(size)

    host = np.arange(6.0)
    assert_same(cupola.concat(parts, allocator=allocator), np.tile(host, 7))
    assert_same(cupola.cumsum(parts[0], 0, allocator=allocator), host.cumsum())


def test_threads_assign_attributes_while_calls_wait(run_python):
    run_python(
        """
        import threading, cupola, numpy as np
        from pycuda import gpuarray, reduction

        total = reduction.ReductionKernel(np.float64, "0", "a + b", "x[i]", "double *x")
        host = np.arange(4096.0)
        arrays, done = [cupola.asarray(host), gpuarray.to_gpu(host)], threading.Event()

        def meddle():
            others = []
            while not done.is_set():
                for a in arrays:
                    a.shape = a.shape
                    others = [*others[-7:], arrays[0][:1]]
                done.wait(1e-4)

        thread = threading.Thread(target=meddle, daemon=True)
        thread.start()
        for a in arrays * 20:
            assert np.array_equal((a + a).get(), 2 * host)
            assert np.array_equal(a[arrays[0] >= 0].get(), host)
            assert np.array_equal(cupola.sort(a).get(), host)
            assert total(a).item() == host.sum()
            assert np.array_equal(cupola.from_dlpack(a.__dlpack__()).get(), host)
        done.set()
        thread.join()
        """
    )
