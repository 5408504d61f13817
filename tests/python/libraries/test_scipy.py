"""A sample of the SciPy functions that docs/libraries.md lists."""

import pytest

# SciPy reads SCIPY_ARRAY_API as it is imported, so this needs a process of its own.
PROGRAM = """
    import numpy as np, pytest
    from scipy import differentiate, fft, integrate, linalg, ndimage, signal, special, stats
    from scipy.cluster import vq
    from scipy.optimize import elementwise
    from scipy.spatial.transform import Rotation

    import cupola

    def results(xp, p):
        yield special.logsumexp(p, axis=1)
        yield stats.kurtosis(p, axis=1)
        yield stats.rankdata(p, axis=1)
        yield stats.iqr(p, axis=1)
        yield fft.irfft(fft.rfft(p))
        yield signal.fftconvolve(p[0], p[1])
        yield signal.hilbert(p[0])
        yield vq.whiten(p)
        yield integrate.cumulative_trapezoid(p)
        yield differentiate.derivative(xp.sin, p[0]).df
        yield elementwise.find_root(lambda x, c: x**3 - c, (0 * p[0], 1 + p[0]), args=(p[0],)).x
        yield Rotation.from_rotvec(p[:, :3]).as_matrix()

    host = np.random.default_rng(0).random((6, 16))
    p = cupola.asarray(host)
    for got, wanted in zip(results(cupola, p), results(np, host), strict=True):
        assert type(got) is cupola.Array and got.dtype == wanted.dtype
        np.testing.assert_allclose(got.get(), wanted, 1e-8, 1e-10)

    for compiled in (special.gamma, fft.dct, ndimage.laplace, signal.detrend, linalg.norm):
        with pytest.raises(TypeError, match="copy it to the host"):
            compiled(p)
"""


def test_functions_compute_on_the_device_or_refuse(run_python):
    pytest.importorskip("scipy", "1.17")
    run_python(PROGRAM, env={"SCIPY_ARRAY_API": 1})
