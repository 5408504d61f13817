"""Whole programs: how many kernels they take, and that every way of running them agrees."""

import numpy as np
import pytest

import cupola
from cupola import fusion
from fusion_programs import modes


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(xp, x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / xp.sqrt(x.var(-1, keepdims=True) + 1e-3) * weight + bias


def standardize_in_place(xp, x):
    x -= x.mean(axis=1, keepdims=True)
    x /= xp.abs(x).max(axis=1, keepdims=True)
    return x


def adam(xp, p, g, m, v):
    m *= 0.9
    v *= 0.99
    m += 0.1 * g
    v += 0.01 * g * g
    p -= 0.01 * m / (xp.sqrt(v) + 1e-8)
    return p, m, v


def coupled(xp, x, y, z):
    dx, dy, dz = y - x, x * (2 - z) - y, x * y - z
    x += 0.1 * dx
    y += 0.1 * dy
    z += 0.1 * dz
    return x, y, z


def masked(xp, v, current):
    xp.add(v, current, out=v)
    fired = v > 1
    v[fired] = 0
    return v, fired


def statistics(xp, x):
    mean = x.mean()
    return x.min(), x.argmax(), (x * x).mean() - mean * mean


def column_statistics(xp, x, total):
    total += x.sum(axis=0)
    return total, x.max(axis=0)


def offset_sum(xp, x):
    return x[1:].sum()


def costly_offset_sum(xp, x):
    return xp.sin(xp.exp(x[1:]) / (x[:-1] + 1)).sum()


def column_sums(xp, x):
    return x.sum(axis=0)


def costly_column_sums(xp, x):
    return (xp.sin(x) ** xp.exp(x) / (x + 1)).sum(axis=0)


def laplacian(xp, u):
    return sum(xp.roll(u, shift, axis) for axis in (0, 1) for shift in (1, -1)) - 4 * u


def life(xp, u):
    return sum(xp.roll(u, (i, j), (0, 1)) for i in (-1, 1) for j in (-1, 1)) > 2 * u


def edges(xp, u):
    p = xp.pad(u * 2, 1, "edge")
    return p[2:, 1:-1] - p[1:-1, :-2]


def interleave(xp, a, b):
    return xp.stack([a + b, xp.sin(a) * xp.exp(b), a * b], axis=-1)


def joined_sum(xp, a, b):
    return xp.concat([a, -b, a[:, :3]], axis=1).sum(axis=1)


def tiled(xp, a, b):
    return xp.tile(a, 5) * b + 1


def lookup(xp, table, choice):
    return table[(choice * 40).astype("int32") - 3] * 2 + choice[:, None]


def picks(xp, table, choice):
    return -table[xp.arange(len(choice)), (choice * 9).astype("int64")]


def streamed(xp, f, g):
    return xp.roll(xp.roll(xp.roll(xp.sin(f) * g[0], 1, 0), -2, 1), 5, 1)


def rolled_join(xp, a, b):
    return xp.roll(xp.concat([a, b * 2], axis=1), 7, 1)


def wrapped(xp, u):
    return xp.pad(u + 1, 2, "wrap")[1:, 1:] * 2


def next_level(xp, u):
    u[1] = u[0] + xp.roll(u[0], 1, 0) * 0.5
    return u


def few_picks(xp, a, b, choice):
    table = xp.concat([xp.exp(a) + b, xp.roll(a, 3, 0)], axis=1)
    return table[(choice * 300).astype("int32"), (choice * 80).astype("int32") - 40]


def flattened(xp, a, b):
    return (a * b[0]).ravel()[::2] + 1


def normalize(xp, v):
    return v / xp.sqrt((v * v).sum(axis=1, keepdims=True))


def forces(xp, x):
    d = x[:, None, :] - x[None, :, :]
    return (d * (((d * d).sum(-1) + 0.1) ** -1.5)[..., None]).sum(axis=1)


def nearest(xp, points, centres):
    return ((points[:, None] - centres) ** 2).sum(-1).argmin(1)


def transform(xp, matrices, points):
    return (matrices @ matrices)[:, 0] + (matrices @ points[..., None])[..., 0]


def scaled_product(xp, matrix, x, y):
    return 2 * matrix @ x + y


def eliminate(xp, a):
    a[1:, 1:] -= xp.outer(a[1:, 0], a[0, 1:])
    return a


PROGRAMS = [
    (softmax, [(40, 256)]),
    (softmax, [(3, 1001)]),
    (softmax, [(2, 12_000)]),
    (layer_norm, [(20, 3, 96), 96, 96]),
    (standardize_in_place, [(30, 100)]),
    (adam, [3000] * 4),
    (coupled, [3000] * 3),
    (masked, [3000] * 2),
    (statistics, [50_001]),
    (column_statistics, [(300, 40), 40]),
    (offset_sum, [200_002]),
    (costly_offset_sum, [100_003]),
    (column_sums, [(9001, 15)]),
    (costly_column_sums, [(9001, 7)]),
    (laplacian, [(20, 1100)]),
    (laplacian, [(70, 600)]),
    (laplacian, [(260, 1030)]),
    (life, [(30, 400)]),
    (edges, [(20, 300)]),
    (interleave, [3000] * 2),
    (joined_sum, [(50, 64), (50, 20)]),
    (tiled, [700, 3500]),
    (lookup, [(50, 64), 100]),
    (picks, [(3000, 9), 3000]),
    (streamed, [(20, 300)] * 2),
    (rolled_join, [(20, 300), (20, 50)]),
    (wrapped, [(20, 300)]),
    (next_level, [(3, 20, 300)]),
    (few_picks, [(300, 100), 100, 2500]),
    (flattened, [(60, 80), (2, 80)]),
    (normalize, [(1000, 3)]),
    (forces, [(70, 3)]),
    (nearest, [(400, 4), (12, 4)]),
    (transform, [(1000, 3, 3), (1000, 3)]),
    (scaled_product, [(90, 300), 300, 90]),
    (eliminate, [(70, 70)]),
]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def run(program, inputs, mode):
    with mode.active():
        arrays = [cupola.asarray(x) for x in inputs]
        fusion.flush()
        before = cupola.launch_count()
        results = as_tuple(program(cupola, *arrays))
        fusion.flush()
        return cupola.launch_count() - before, [result.get() for result in results]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("program", "shapes"), PROGRAMS, ids=[f"{f.__name__}{shapes[0]}" for f, shapes in PROGRAMS]
)
def test_a_program_is_one_kernel_with_the_bits_of_many(program, shapes, dtype):
    rng = np.random.default_rng(0)
    inputs = [rng.random(shape).astype(dtype) for shape in shapes]
    launches, fused = run(program, inputs, modes.GENERATED)
    assert launches == 1
    for got, wanted in zip(fused, as_tuple(program(np, *map(np.copy, inputs))), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-5, strict=True)
    for mode in (modes.OFF, modes.GENERAL):
        for got, wanted in zip(run(program, inputs, mode)[1], fused, strict=True):
            assert got.tobytes() == wanted.tobytes(), mode.name


def test_a_broadcast_temporary_gets_no_memory():
    x, pool = cupola.asarray(np.random.default_rng(1).random((300, 3))), cupola.default_pool()
    with modes.GENERATED.active():
        forces(cupola, x).get()  # which may take the stream's workspace
        pool.trim()
        before = pool.active_bytes
        forces(cupola, x).get()
    assert pool.peak_active_bytes - before == x.nbytes


def test_a_gather_of_a_few_elements_computes_only_those():
    host, labels = np.random.default_rng(3).random((3000, 40)), np.arange(3000) % 40

    def losses(xp, logits):
        shifted = logits - logits.max(axis=1, keepdims=True)
        log_p = shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))
        return log_p[xp.arange(3000), xp.asarray(labels)]

    x, pool = cupola.asarray(host), cupola.default_pool()
    with modes.GENERATED.active():
        pool.trim()
        before = pool.active_bytes
        np.testing.assert_allclose(losses(cupola, x).get(), losses(np, host), rtol=1e-12)
    assert pool.peak_active_bytes - before < x.nbytes / 4


def test_a_loop_of_small_steps_leaves_in_a_few_launches():
    host = np.random.default_rng(2).random((40, 40)) + 40 * np.eye(40)

    def factor(xp, a):
        for i in range(len(a)):
            for j in range(i):
                a[i, j] -= xp.dot(a[i, :j], a[:j, j])
                a[i, j] /= a[j, j]
            a[i, i:] -= a[i, :i] @ a[:i, i:]
        return a

    factor(cupola, cupola.ones((2, 2))).get()
    kernels = fusion.kernel_count()
    launches, (result,) = run(factor, [host], modes.AUTO)
    assert launches < 3 * 780 / 30
    assert fusion.kernel_count() == kernels
    np.testing.assert_allclose(result, factor(np, host.copy()), rtol=1e-12)
    assert run(factor, [host], modes.UNBATCHED)[1][0].tobytes() == result.tobytes()


def test_reading_a_value_back_shares_the_launch_that_computes_it():
    a, b = cupola.arange(4.0), cupola.arange(4.0)[::-1]
    with modes.AUTO.active():
        assert [float(a[3]), float(b[3])] == [3, 0]
        before = cupola.launch_count()
        assert [bool(a[i] > b[i]) for i in range(4)] == [False, False, True, True]
        assert cupola.launch_count() - before == 4


def test_a_bad_index_is_reported_from_inside_a_fused_kernel():
    table, index = cupola.ones((5, 3000)), cupola.asarray([1, 7])
    for mode in (modes.GENERATED, modes.GENERAL):
        with mode.active():
            total = (table[index] * 2).sum()
            with pytest.raises(IndexError, match=r"index 7 .* size 5"):
                total.get()
            assert total.get() == 6000


def test_explain_names_the_lines_and_the_reason_for_each_boundary():
    x, y = cupola.ones((30, 200)), cupola.ones(7)
    with modes.LISTS_AND_GENERATED.active(), fusion.explain() as report:
        e = cupola.exp(x)
        total = e.sum(axis=0)
        x[1:] = e[:-1] / total
        y += 1
    first = test_explain_names_the_lines_and_the_reason_for_each_boundary.__code__.co_firstlineno
    place = [f"test_fused_programs.py:{first + 3 + n}" for n in range(4)]
    assert str(report).splitlines() == [
        "launch 1: a kernel over (30, 200)",
        f"  {place[0]}: exp",
        f"  {place[1]}: sum",
        f"  ends because the copy at {place[2]} has another shape, or reduces other axes",
        "launch 2: a list of small steps",
        f"  {place[3]}: add",
        "launch 3: a kernel over (29, 200)",
        f"  {place[2]}: divide, copy",
        "  ends because no more work was pending",
    ]


def test_explain_without_a_block_covers_what_is_pending():
    x = cupola.ones(10)
    with modes.AUTO.active():
        y = -x
        assert "negative" in str(fusion.explain())
        assert str(fusion.explain()) == "nothing was launched"
    assert y.tolist() == [-1] * 10
    with fusion.explain(), pytest.raises(cupola.Error, match="already"), fusion.explain():
        pass


def test_the_profile_names_each_operation_of_a_list():
    x = cupola.ones(10)
    with modes.AUTO.active(), cupola.profile() as profile:
        x += cupola.sqrt(x)
    assert "(sqrt)" in profile.table()
    assert "(add)" in profile.table()


def test_the_settings_refuse_what_they_do_not_know():
    with pytest.raises(ValueError, match="'auto', 'generated' or 'general'"):
        fusion.set_kernels("fast")
