import inspect
import string

import numpy as np
import pytest

import cupola
from array_cases import DTYPES, Pair, needs_numpy_2, pick, seeds
from samples import assert_same, sample, strided

pytestmark = needs_numpy_2


def operands(subscripts, lengths, dtype="f4", high=3):
    """Samples for subscripts with no ellipsis. `lengths` is a number, or has one for each label."""
    length = lengths.get if isinstance(lengths, dict) else lambda label: lengths
    terms = subscripts.split("->")[0].split(",")
    return [sample(list(map(length, term)), dtype, i, high) for i, term in enumerate(terms)]


def check(subscripts, hosts, layout=cupola.asarray, **options):
    result = cupola.einsum(subscripts, *map(layout, hosts), **options)
    assert_same(result, np.einsum(subscripts, *hosts, **options))
    return result


def launches(subscripts, hosts, then=lambda x: x, **options):
    """Checks the result too."""
    arrays = list(map(cupola.asarray, hosts))
    cupola.synchronize()
    before = cupola.launch_count()
    result = then(cupola.einsum(subscripts, *arrays, **options))
    cupola.fusion.flush()
    count = cupola.launch_count() - before
    assert_same(result, then(np.einsum(subscripts, *hosts, optimize=True)))
    return count


@pytest.fixture
def generated_kernels():
    before = cupola.fusion.kernels()
    cupola.fusion.set_kernels("generated")
    yield
    cupola.fusion.set_kernels(before)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("", [()]),
        (",->", [(), ()]),
        ("ii", [(3, 3)]),
        ("ba", [(2, 3)]),
        ("aB,Bc,cZ", [(2, 3), (3, 4), (4, 5)]),
        (" i j , j -> i ", [(2, 3), (3,)]),
        (b"ij,j", [(2, 3), (3,)]),
        ("iji->j", [(3, 2, 3)]),
        ("iij,jkk->ki", [(2, 2, 3), (3, 4, 4)]),
        ("i...i", [(3, 2, 4, 3)]),
        ("...ij,...j->...i", [(4, 1, 2, 3), (5, 3)]),
        ("i...,...j->j...i", [(2, 3), (4, 1, 5)]),
        ("...j,j->...", [(3,), (3,)]),
        ("ij,ij->i", [(2, 1), (1, 3)]),
        ("ij->i", [(2, 1)]),
        ("i,j->", [(3,), (4,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ij,jk", [(0, 2), (2, 3)]),
        ("ij,j->i", [(2, 0), (1,)]),
        ("ii->i", [(0, 0)]),
        ("ab,bc,cd,de,ea", [(2, 3), (3, 4), (4, 2), (2, 3), (3, 2)]),
        (",".join("i" * 63) + "->i", [(4,)] * 63),
    ],
)
def test_forms(subscripts, shapes):
    hosts = [sample(shape, "i4", i, 3) | 1 for i, shape in enumerate(shapes)]
    check(subscripts, [np.asarray(host) for host in hosts])


def random_case(rng, lengths, most_operands):
    labels = list(rng.choice(list(string.ascii_letters), 5, replace=False))
    length = {label: pick(rng, lengths) for label in labels}
    terms = [rng.choice(labels, rng.integers(4)) for _ in range(rng.integers(most_operands) + 1)]
    shapes = []
    for term in terms:
        own = {label: 1 if rng.random() < 0.1 else length[label] for label in labels}
        shapes.append([own[label] for label in term])
    kept = [x for x in rng.permutation(labels) if any(x in term for term in terms)]
    arrow = "->" + "".join(kept[: rng.integers(4)]) if rng.random() < 0.8 else ""
    return ",".join(map("".join, terms)) + arrow, shapes


@seeds(150)
def test_random_subscripts_and_layouts(seed):
    rng = np.random.default_rng(seed)
    subscripts, shapes = random_case(rng, [1, 2, 3, 4, 9], 5)
    # Integers wrap, so every order gives one result.
    pairs = [Pair(rng, shape, pick(rng, ["?", "i1", "u2", "i4"])) for shape in shapes]
    order = pick(rng, "KKCFA")
    expected = np.einsum(subscripts, *(pair.host for pair in pairs), order=order)
    result = cupola.einsum(subscripts, *(pair.device for pair in pairs), order=order)
    assert_same(result, expected)
    if order in "CF" and len(pairs) > 1:
        assert result.flags[order]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_stays_what_it_is(dtype):
    high = 100 if dtype.kind in "iu" else 3
    check("ij,jk,k->i", operands("ij,jk,k", 3, dtype, high))
    check("ij->j", operands("ij", 9, dtype, high))


@pytest.mark.parametrize("dtypes", ["i1 u1 f2", "u8 i1 ?", "f4 i4 c8"])
def test_mixed_dtypes(dtypes):
    check("i,i,i->", [sample(5, dtype, high=3) for dtype in dtypes.split()])


def test_float16_is_rounded_once():
    large, small = np.full((64, 64), 256, "f2"), np.full((64, 64), 2**-14, "f2")
    path = ["einsum_path", (0, 1), (0, 1)]
    for subscripts, last in [("ij,jk,kl", small), ("ij,jk,k", small[0])]:
        result = cupola.einsum(subscripts, large, large, last, optimize=path)
        assert_same(result, np.full(last.shape, 2**14, "f2"))


def test_an_empty_sum_is_zero_whatever_the_other_operands_hold():
    check("i,j->", [np.ones(0), np.array([np.inf])])


def test_numbers_and_host_data_are_operands():
    host = sample((2, 3), "f4")
    for other in (2, 2.5, True, 1j, np.float32(3), np.array(3, "i1"), [1, 2, 3]):
        expected = np.einsum("...,...", host, other)
        assert_same(cupola.einsum("...,...", cupola.asarray(host), other), expected)
    assert_same(cupola.einsum(",", 2, 3), np.einsum(",", 2, 3))


def test_sublists():
    a, b = sample((2, 3, 4), "f4"), sample((4, 3), "f4")
    for last in ([], [[27, ...]], [(..., np.int8(0))]):
        got = cupola.einsum(cupola.asarray(a), [..., 0, 51], cupola.asarray(b), (51, 27), *last)
        assert_same(got, np.einsum(a, [..., 0, 51], b, (51, 27), *last))


def test_one_operand_with_nothing_summed_gives_a_view():
    a = cupola.zeros((3, 3), "f4")
    cupola.einsum("ii->i", a)[:] = 1
    cupola.einsum("ji", a)[0, 2] = 5
    assert_same(a, np.float32([[1, 0, 0], [0, 1, 0], [5, 0, 1]]))
    assert cupola.einsum("ij", a).base is a
    assert not cupola.einsum("ji", cupola.broadcast_to(a[0], (2, 3))).flags.writeable
    cupola.einsum("ij->i", a[:, :1])[:] = 9
    assert float(a.sum()) == 8


@pytest.mark.parametrize("order", "KCFA")
@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij,jk->ki", "ij,ij->ji", "ijk->ik"])
def test_orders(subscripts, order):
    for layout in (np.ascontiguousarray, np.asfortranarray):
        hosts = list(map(layout, operands(subscripts, 3)))
        result = check(subscripts, hosts, order=order)
        assert result.strides == np.einsum(subscripts, *hosts, order=order).strides


@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
@pytest.mark.parametrize("dtype", [None, "?", "i2", "f2", "f8"])
@pytest.mark.parametrize("out_dtype", [None, "i2", "f4", "f8"])
def test_casting(casting, dtype, out_dtype):
    a, b = np.float32([[0.5, 2.5], [1, 3]]), np.float32([2, 4])
    out = None if out_dtype is None else np.zeros(2, out_dtype)
    ours = {"dtype": dtype, "casting": casting, "out": None if out is None else cupola.asarray(out)}
    try:
        expected = np.einsum("ij,j", a, b, dtype=dtype, casting=casting, out=out)
    except TypeError:
        with pytest.raises(TypeError, match="casting='unsafe'"):
            cupola.einsum("ij,j", a, b, **ours)
    else:
        assert_same(cupola.einsum("ij,j", a, b, **ours), expected)


@pytest.mark.parametrize("length", [3, 56])
@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij,jk->ki", "ij->ji"])
def test_out_of_any_layout_and_over_an_operand(subscripts, length):
    hosts = operands(subscripts, length)
    expected, arrays = np.einsum(subscripts, *hosts), list(map(cupola.asarray, hosts))
    for out in (cupola.empty_like(arrays[0]), strided(hosts[0]), arrays[0]):
        assert cupola.einsum(subscripts, *arrays, out=out) is out
        assert_same(out, expected)


def test_a_length_of_one_is_broadcast_into_out():
    out = cupola.einsum("ij->i", cupola.ones((1, 2)), out=cupola.empty(3))
    assert_same(out, np.full(3, 2.0))


LARGE = {"a": 3, "b": 4, "i": 33, "j": 40, "k": 36, "l": 2}


@pytest.mark.parametrize(
    "subscripts",
    [
        "bij,bjk->bik",
        "bji,bkj->kbi",
        "aijb,jbak->aik",
        "iab,jbk->kija",
        "aibj,akbj->abik",
        "ijl,bjka->ika",
        "ij,ajbk->abik",
        "aijj,ljk->kila",
    ],
)
def test_large_pairs(subscripts):
    hosts = operands(subscripts, LARGE)
    for layout in (cupola.asarray, strided):
        expected = check(subscripts, hosts, layout).get()
    out = cupola.zeros(expected.shape, "f4")
    assert_same(cupola.einsum(subscripts, *hosts, out=out), expected)


@pytest.mark.cpu
@pytest.mark.parametrize(
    "subscripts", ["bij,bjk->bik", "bji,bkj->bki", "abij,jk->abik", "ij,bjka->bika"]
)
def test_matmul_needs_no_copy(subscripts):
    with cupola.profiling.profile() as profile:
        assert launches(subscripts, operands(subscripts, LARGE)) == 1
    assert "matmul" in profile.table()


@pytest.mark.usefixtures("generated_kernels")
@pytest.mark.parametrize(
    ("subscripts", "length"),
    [
        ("nij,nj->ni", 3),
        ("n,n,n->", 1),
        ("ni,nij,nj->n", 3),
        ("ni,nij,nj->n", 6),
        ("ni,nij,nj->n", 12),
        ("nij,njk,nlk->nil", 3),
        ("nj,nk,ijk->ni", 3),
        ("n,ni,nj->ij", 3),
    ],
)
def test_tiny_matrices_are_one_kernel_with_the_work_after_them(subscripts, length):
    hosts = operands(subscripts, dict.fromkeys("ijkl", length) | {"n": 20_000})
    assert launches(subscripts, hosts, lambda x: 2 * x + 1) == 1


@pytest.mark.usefixtures("generated_kernels")
def test_the_work_before_joins_too():
    a, x = map(cupola.asarray, operands("nij,nj", {"n": 5000, "i": 3, "j": 3}))
    with cupola.fusion.explain() as report:
        result = cupola.einsum(",nij,nj->ni", np.float32(2), a + 1, x * x)
    assert "launch 2" not in str(report)
    assert_same(result, 2 * np.einsum("nij,nj->ni", a.get() + 1, x.get() ** 2))


@pytest.mark.parametrize(
    ("subscripts", "value"), [("i,j->", 2**36), ("i,j,j->i", 2**18), ("i,j,k,j,k->i", 2**36)]
)
def test_the_default_order_avoids_products_that_fit_no_device(subscripts, value):
    vectors = [cupola.ones(1 << 18)] * (subscripts.count(",") + 1)
    assert float(cupola.einsum(subscripts, *vectors).max()) == value


@pytest.mark.parametrize(
    "optimize",
    [
        True,
        None,
        "greedy",
        "optimal",
        ("greedy", 10),
        ["einsum_path", (0, 3), (0, 2), (1, 0)],
        ["einsum_path", (2,), [3, 0, 1], (0, 1)],
        ["einsum_path", (0, 1, 2, 3)],
    ],
)
def test_optimize(optimize):
    subscripts = "ij,jk,kl,lb->ib"
    check(
        subscripts,
        operands(subscripts, {"i": 2, "j": 3, "k": 4, "l": 5, "b": 6}),
        optimize=optimize,
    )


def test_an_explicit_path_is_followed():
    huge, tiny = np.float32([2.0**100]), np.float32([2.0**-100])
    for first, expected in [((0, 1), np.inf), ((1, 2), 2.0**100)]:
        path = ["einsum_path", first, (0, 1)]
        assert float(cupola.einsum("i,i,i->", huge, huge, tiny, optimize=path)) == expected


def test_a_path_is_searched_for_once(monkeypatch):
    arrays, search, searches = [cupola.ones((2, 2))] * 4, np.einsum_path, []
    monkeypatch.setattr(np, "einsum_path", lambda *a, **k: searches.append(a) or search(*a, **k))
    for _ in range(3):
        assert float(cupola.einsum("pq,qr,rs,sp", *arrays)) == 16
    assert len(searches) == 1


def test_einsum_path_and_numpys_functions():
    hosts = operands("ij,jk,k", LARGE)
    arrays = list(map(cupola.asarray, hosts))
    path, text = np.einsum_path("ij,jk,k", *arrays)
    assert (path, text) == np.einsum_path("ij,jk,k", *hosts)
    assert cupola.einsum_path(arrays[0], [0, 1], arrays[1], [1, 2], arrays[2], [2])[0] == path
    assert_same(np.einsum("ij,jk,k", *arrays, optimize=path), np.einsum("ij,jk,k", *hosts))
    assert inspect.signature(cupola.einsum).parameters["casting"].default == "safe"


@pytest.mark.parametrize("length", [3, 56])
def test_streams_and_graphs(length):
    hosts = operands("ij,jk,kl", length)
    arrays, stream = list(map(cupola.asarray, hosts)), cupola.Stream()
    first = cupola.einsum("ij,jk,kl,", *arrays, np.float32(2), stream=stream)
    stream.synchronize()
    assert_same(first, 2 * np.einsum("ij,jk,kl", *hosts))
    with cupola.capture() as graph:
        result = cupola.einsum("ij,jk,kl,", *arrays, np.float32(2))
    arrays[1] *= 3
    graph.replay()
    assert_same(result, 3 * first.get())


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["i4", "f2", "f4", "c16"])
@pytest.mark.parametrize(
    ("subscripts", "n", "length"),
    [
        ("nij,nj->ni", 1 << 20, 3),
        ("nij,njk,nlk->nil", 1 << 18, 4),
        ("ni,nij,nj->n", 1 << 14, 16),
        ("ni,nj->ij", 1 << 14, 3),
        ("nij,nkj->nki", 5, 200),
        ("ij,njk->nik", 5, 200),
        ("injl,kjl->nik", 3, 60),
    ],
)
def test_many_blocks(subscripts, n, length, dtype):
    hosts = operands(subscripts, dict.fromkeys("ijkl", length) | {"n": n}, dtype, 2)
    wide = [host.astype(np.result_type(host, "f8")) for host in hosts]
    expected = np.einsum(subscripts, *wide, optimize=True).astype(dtype)
    assert_same(cupola.einsum(subscripts, *map(cupola.asarray, hosts)), expected)


@pytest.mark.gpu
def test_more_products_than_32_bits_count():
    ones = cupola.broadcast_to(cupola.ones(1, "i8"), (1 << 16, 1 << 16))
    assert int(cupola.einsum("ij,ij->", ones, ones)) == 1 << 32
