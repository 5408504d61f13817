"""pycuda.sparse"""

import numpy as np
import pytest
from pycuda.elementwise import ElementwiseKernel
from pycuda.sparse.cg import CGStateContainer, ConvergenceError, solve_pkt_with_cg
from pycuda.sparse.coordinate import CoordinateSpMV
from pycuda.sparse.inner import AsyncInnerProduct
from pycuda.sparse.operator import DiagonalPreconditioner, IdentityOperator, OperatorBase
from pycuda.sparse.packeted import PacketedSpMV
from pycuda.tools import DeviceMemoryPool, PageLockedMemoryPool

from pycuda import driver, gpuarray
from sparse_cases import assert_product, matrix_of, relative_residual, vector

HOST = matrix_of("varying")
B = vector(HOST.shape[0])


def test_products():
    x = gpuarray.to_gpu(B)
    coordinate = CoordinateSpMV(HOST.tocoo(), np.float64)
    assert isinstance(coordinate(x), gpuarray.GPUArray)
    assert_product(coordinate(x), HOST, B)
    y = gpuarray.to_gpu(B)
    assert coordinate(x, y) is y
    np.testing.assert_allclose(y.get(), B + HOST @ B)
    packeted = PacketedSpMV(HOST, True, np.float64)
    assert (packeted.shape, packeted.dtype) == (HOST.shape, np.float64)
    assert_product(packeted.unpermute(packeted(packeted.permute(x))), HOST, B)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 5e-5), (np.float64, 1e-7)])
def test_solving_with_pools_and_a_preconditioner(dtype, tol):
    pool, pinned = DeviceMemoryPool(), PageLockedMemoryPool()
    spmv = PacketedSpMV(HOST, False, dtype)
    scales = gpuarray.to_gpu(1 / HOST.diagonal().astype(dtype), pool.allocate)
    precon = DiagonalPreconditioner(spmv.permute(scales))
    b = gpuarray.to_gpu(B.astype(dtype), pool.allocate)
    assert (precon.shape, precon.dtype) == (HOST.shape, dtype)
    np.testing.assert_array_equal(precon(b).get(), scales.get() * b.get())
    x, iterations, residuals = solve_pkt_with_cg(
        spmv, b, precon, tol=tol, pagelocked_allocator=pinned.allocate
    )
    assert (type(x), x.dtype, residuals) == (gpuarray.GPUArray, dtype, 1)
    assert relative_residual(HOST, x, B) < 1.1 * tol
    assert 0 < iterations < solve_pkt_with_cg(spmv, b, tol=tol)[1]
    assert solve_pkt_with_cg(spmv, b, x=x, tol=tol)[1] == 0


def test_failure_and_debug_output(capsys):
    spmv, b = PacketedSpMV(-HOST, True, np.float64), gpuarray.to_gpu(B)
    with pytest.raises(ConvergenceError):
        solve_pkt_with_cg(spmv, b, max_iterations=3, debug=True)
    assert capsys.readouterr().out.count("residual") == 3
    assert relative_residual(-HOST, solve_pkt_with_cg(spmv, b)[0], B) < 1e-7


def test_an_operator_of_the_programs_own():
    kernel = ElementwiseKernel("double *y, double *x", "y[i] = (i + 1) * x[i]")

    class Ramp(OperatorBase):
        dtype, shape = np.dtype(np.float64), (9, 9)

        def __call__(self, x):
            assert isinstance(x, gpuarray.GPUArray)
            kernel(x, x)
            return x

    identity = IdentityOperator(np.float64, 9)
    assert (identity.shape, identity.dtype) == ((9, 9), np.float64)
    solver, x = CGStateContainer(Ramp(), identity), gpuarray.zeros(9, np.float64)
    solver.reset(gpuarray.to_gpu(np.ones(9)), x)
    assert solver.run(tol=1e-12) is x
    np.testing.assert_allclose(x.get(), 1 / np.arange(1, 10))
    with pytest.raises(NotImplementedError, match="must define shape"):
        _ = OperatorBase().shape


@pytest.mark.parametrize("pooled", [False, True])
def test_inner_product(pooled):
    b = gpuarray.to_gpu(B)
    product = AsyncInnerProduct(b, b, PageLockedMemoryPool().allocate if pooled else None)
    driver.Context.synchronize()
    assert product.get_host_result() == pytest.approx(B @ B)
