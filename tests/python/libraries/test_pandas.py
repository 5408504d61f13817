"""pandas takes whatever converts to a float, and is no sequence to Python's C API, for a scalar."""

import numpy as np
import pytest

import cupola

pd = pytest.importorskip("pandas")


def test_an_array_is_not_taken_for_one_number():
    x = cupola.asarray([np.nan, 1.0])
    assert not pd.api.types.is_scalar(x)
    # xarray's `first` and `last` skip what this marks, so a lone False would give wrong values.
    with pytest.raises(TypeError, match="copy it to the host"):
        pd.isnull(x)


def test_shapes_and_extents_may_be_device_arrays():
    lengths = cupola.asarray([2, 3])
    assert cupola.zeros(lengths).shape == (2, 3)
    assert cupola.zeros(lengths[0]).shape == np.zeros(lengths[0]).shape == (2,)
    module = cupola.Module("__global__ void count(int *n) { atomicAdd(n, 1); }")
    n = cupola.zeros(1, "int32")
    module.count(n, grid=lengths[0], block=lengths[1])
    assert n.item() == 6
