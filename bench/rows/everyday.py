"""Everyday NumPy code on float32, against the bytes that it must move."""

import functools

from bench import bare
from bench.array_programs import COMPILING_PEERS, WARM_CALLS, Input, program
from bench.model import DROP_IN, Target, row

everyday = functools.partial(program, peers=(DROP_IN, *COMPILING_PEERS))
# The Euler steps took as long as this many bare launches when every operation had its own.
EULER_LAUNCHES = 2265


def several(count, *shape, **details):
    return [Input(shape, seed=seed, **details) for seed in range(count)]


@everyday(
    "everyday.softmax",
    "softmax over rows, 65536 x 1024",
    Target(1.25, "limit"),
    lambda n: [Input((n(65536), n(1024)), low=-4, high=4)],
    passes=2,
)
def softmax(xp, x):
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


@everyday(
    "everyday.adam",
    "an Adam step in place, 2^26",
    Target(1.1, "limit"),
    lambda n: several(4, n(2**26)),
    passes=7,
)
def adam(xp, p, g, m, v):
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    p -= 0.01 * m / (xp.sqrt(v) + 1e-8)
    return p, m, v


@everyday(
    "everyday.laplacian",
    "a periodic Laplacian from four rolls, 8192 x 8192",
    Target(1.25, "limit"),
    lambda n: several(1, n(8192), n(8192)),
    passes=2,
    reach=1,
    periodic=True,
)
def laplacian(xp, u):
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


@everyday(
    "everyday.statistics",
    "min, max, mean and mean square, 2^26",
    Target(1.3, "limit"),
    lambda n: several(1, n(2**26)),
    passes=1,
    axis=None,
)
def statistics(xp, x):
    return xp.min(x), xp.max(x), x.mean(), (x * x).mean()


@everyday(
    "everyday.stack",
    "stack([a+b, a-b, a*b], axis=-1), 2^24",
    Target(1.3, "limit"),
    lambda n: several(2, n(2**24)),
    passes=5,
)
def stack(xp, a, b):
    return xp.stack([a + b, a - b, a * b], axis=-1)


@everyday(
    "everyday.matrices",
    "a @ b on 2^20 matrices of 3 x 3",
    Target(2, "limit"),
    lambda n: several(2, n(2**20), 3, 3),
    passes=3,
)
def matrices(xp, a, b):
    return a @ b


@everyday(
    "everyday.forces",
    "all-pairs forces by broadcasting, 8192 x 8192 x 3",
    Target(1, "jax"),
    lambda n: [Input((n(8192), 3)), Input((n(8192), 3), whole=True)],
)
def forces(xp, targets, sources):
    d = sources[None, :, :] - targets[:, None, :]
    r2 = (d * d).sum(axis=-1) + 0.01
    return (d / (r2 * xp.sqrt(r2))[:, :, None]).sum(axis=1)


@row(
    "everyday.forces_memory",
    "their peak of memory, over one 8192 x 8192 array",
    Target(0.1, None),
    "x",
    peers=(),
    measures_itself=True,
)
def memory_of_forces(lib, sizes):
    call, arrays = forces.call(lib), forces.arrays(lib, sizes)
    for _ in range(WARM_CALLS + 1):
        lib.trim()  # which forgets the peak
        result = call(*arrays)
        lib.synchronize()
    return lib.cupola.default_pool().peak_active_bytes / (len(result) ** 2 * result.itemsize)


def launches_of_euler(lib, sizes):
    batch = bare.launch(lib, sizes)
    batch.calls /= EULER_LAUNCHES
    return batch


# torch.compile is left out, since it would unroll the loop and compile 2,800 operations.
@program(
    "everyday.euler",
    f"200 Euler steps of three arrays of 1,024; the limit is {EULER_LAUNCHES:,} launches",
    Target(0.2, "limit"),
    lambda n: several(3, n(1024)),
    peers=(DROP_IN, "cupy", "jax"),
    limit=launches_of_euler,
    axis=None,
)
def euler(xp, x, y, z, dt=0.002):
    for _ in range(200):
        dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
        x, y, z = x + dt * dx, y + dt * dy, z + dt * dz
    return x, y, z
