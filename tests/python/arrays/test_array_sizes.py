"""Arrays of more than 2^32 elements. Checks run on the device, or download only the ends."""

import numpy as np
import pytest

import cupola

pytestmark = pytest.mark.gpu

N = 2**32 + 2**12
PERIOD = 251  # no divisor of 2^32, so that a wrapped index shows


@pytest.fixture
def x():
    if cupola.current_device().available_memory() < 5 * N:
        pytest.skip("needs 22 GB of device memory")
    values = cupola.empty(N, np.uint8)
    cupola.ElementwiseKernel("unsigned char *x", f"x[i] = i % {PERIOD}")(values)
    yield values
    cupola.default_pool().trim()


def expected(start, stop):
    return (np.arange(start, stop) % PERIOD).astype(np.uint8)


def test_past_32_bits(x):
    tail, total = expected(N - 5000, N), N // PERIOD * sum(range(PERIOD)) + sum(range(N % PERIOD))
    assert_equal = np.testing.assert_array_equal
    assert_equal((x + x)[-5000:].get(), tail + tail)
    assert_equal((x[::-1] ^ 1)[:5000].get(), tail[::-1] ^ 1)
    assert_equal(x[[N - 1, 2**32, 2**31]].get(), np.array([N - 1, 2**32, 2**31]) % PERIOD)
    assert int(x.sum()) == int(x[1:].sum()) == total
    assert int(cupola.cumulative_sum(x, dtype=np.uint8)[-1]) == total % 256

    matrix = x.reshape(-1, 2**12)
    assert_equal(matrix.T.copy()[:, -1].get(), tail[-(2**12) :])
    assert int(matrix.sum(1)[-1]) == tail[-(2**12) :].sum()
    assert int(matrix.sum(0).sum()) == total

    x[-3] = 255
    assert int(x.argmax()) == N - 3
    assert cupola.nonzero(x == 255)[0].tolist() == [N - 3]
    host = x.get()
    assert_equal(host[-5000:-3], tail[:-3])
    x.fill(0)
    assert not x.any()
    x.set(host)
    assert int(x.argmax()) == N - 3
