"""More everyday NumPy code, in other shapes and dtypes, against `jax.jit`."""

from bench.array_programs import Input, program
from bench.model import Target


def beside_jax(name, title, inputs, **details):
    return program(f"programs.{name}", title, Target(1, "jax"), inputs, **details)


@beside_jax(
    "layer_norm",
    "layer norm with weight and bias, 65536 x 768 float16",
    lambda n: [
        Input((n(65536), n(768)), "float16", low=-1),
        Input((n(768),), "float16", seed=1, whole=True),
        Input((n(768),), "float16", seed=2, whole=True),
    ],
    passes=2,
)
def layer_norm(xp, x, weight, bias):
    mean = x.mean(axis=-1, keepdims=True)
    variance = xp.var(x, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-3) * weight + bias


@beside_jax(
    "cross_entropy",
    "log-softmax and a gather of labels, 8192 x 10000 float32",
    lambda n: [
        Input((n(8192), n(10000)), low=-4, high=4),
        Input((n(8192),), "int64", seed=1, high=n(10000)),
    ],
    passes=1,
)
def cross_entropy(xp, logits, labels):
    shifted = logits - xp.max(logits, axis=1, keepdims=True)
    log_p = shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))
    return -log_p[xp.arange(len(labels)), labels]


@beside_jax(
    "normalize",
    "normalising 10^7 vectors of 3, float64",
    lambda n: [Input((n(10**7), 3), "float64", low=-1)],
    passes=2,
)
def normalize(xp, v):
    return v / xp.sqrt((v**2).sum(axis=1, keepdims=True))


@beside_jax(
    "standardize",
    "standardising the columns of 100000 x 300, float64",
    lambda n: [Input((n(100000), n(300)), "float64")],
    passes=3,
    axis=1,
)
def standardize(xp, x):
    return (x - x.mean(axis=0)) / xp.std(x, axis=0)


@beside_jax(
    "momentum",
    "momentum SGD with weight decay on three layers, float32",
    lambda n: [
        Input((n(4096), *width), seed=3 * layer + role)
        for layer, width in enumerate([(n(4096),), (n(1000),), ()])
        for role in range(3)
    ],
    passes=5 * (4096 + 1000 + 1) / 4096,
)
def momentum(xp, *arrays):
    updated = []
    for i in range(0, len(arrays), 3):
        weight, gradient, velocity = arrays[i : i + 3]
        velocity *= 0.9
        velocity += gradient + 1e-4 * weight
        weight -= 0.01 * velocity
        updated += [weight, velocity]
    return tuple(updated)


@beside_jax(
    "diffusion",
    "a periodic diffusion step from six rolls, 320^3 float64",
    lambda n: [Input((n(320), n(320), n(320)), "float64")],
    passes=2,
    reach=1,
    periodic=True,
)
def diffusion(xp, u):
    neighbours = sum(xp.roll(u, shift, axis) for axis in range(3) for shift in (1, -1))
    return u + 0.1 * (neighbours - 6 * u)


@beside_jax(
    "life",
    "a step of the game of life from rolls, 10000 x 10000 uint8",
    lambda n: [Input((n(10000), n(10000)), "uint8", high=2)],
    passes=2,
    reach=1,
    periodic=True,
)
def life(xp, board):
    shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    neighbours = sum(xp.roll(board, shift, (0, 1)) for shift in shifts)
    return (neighbours == 3) | ((board == 1) & (neighbours == 2))


def sharpen_padded(p):
    sharp = 5 * p[1:-1, 1:-1] - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]
    return sharp.clip(0, 255)


@beside_jax(
    "sharpen",
    "sharpening a zero-padded image, 4320 x 7680 x 3 int16",
    lambda n: [Input((n(4320), n(7680), 3), "int16", high=256)],
    passes=2,
    reach=1,
    functional=lambda xp, image: sharpen_padded(xp.pad(image, ((1, 1), (1, 1), (0, 0)))),
)
def sharpen(xp, image):
    height, width, channels = image.shape
    padded = xp.zeros((height + 2, width + 2, channels), image.dtype)
    padded[1:-1, 1:-1] = image
    return sharpen_padded(padded)


@beside_jax(
    "nearest",
    "k-means assignment, 500000 points of 8 to 64 centres, float32",
    lambda n: [Input((n(500000), 8)), Input((n(64), 8), seed=1, whole=True)],
)
def nearest(xp, points, centres):
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)


@beside_jax(
    "embedding",
    "embedding lookup, scaled, plus positions, 256 x 512 x 512 float16",
    lambda n: [
        Input((n(256), n(512)), "int32", high=n(8000)),
        Input((n(8000), n(512)), "float16", seed=1, whole=True),
        Input((n(512), n(512)), "float16", seed=2, whole=True),
    ],
)
def embedding(xp, tokens, table, positions):
    return table[tokens] * table.shape[1] ** 0.5 + positions


def functional_neurons(xp, voltage, current):
    voltage += 0.5 * (current - voltage)
    fired = voltage > 0.6
    return xp.where(fired, 0, voltage), fired


@beside_jax(
    "neurons",
    "integrate and fire with a masked reset, 5 x 10^7 float32",
    lambda n: [Input((n(5 * 10**7),)), Input((n(5 * 10**7),), seed=1)],
    passes=3.25,
    functional=functional_neurons,
)
def neurons(xp, voltage, current):
    voltage += 0.5 * (current - voltage)
    fired = voltage > 0.6
    voltage[fired] = 0
    return voltage, fired


@beside_jax(
    "transform",
    "2^22 matrices of 4 x 4 times vectors, then a perspective divide, float32",
    lambda n: [Input((n(2**22), 4, 4), low=0.5), Input((n(2**22), 4), seed=1, low=0.5)],
    passes=(16 + 4 + 3) / 16,
)
def transform(xp, matrices, points):
    moved = (matrices @ points[:, :, None])[:, :, 0]
    return moved[:, :3] / moved[:, 3:]


@beside_jax(
    "joins",
    "concatenate, tile and repeat feeding arithmetic, 2^18 x 128 int32",
    lambda n: [
        Input((n(2**18), 96), "int32", high=1000),
        Input((n(2**18), 32), "int32", seed=1, high=1000),
        Input((16,), "int32", seed=2, high=10, whole=True),
    ],
    passes=2 * 128 / 96,
)
def joins(xp, left, right, pattern):
    features = xp.concatenate([left, right], axis=1)
    return features * xp.tile(pattern, (8,)) + xp.repeat(right, 4, axis=1)
