"""The contenders, behind one set of names. Rows use operators wherever all of them agree."""

from __future__ import annotations

import functools
import importlib.util
import math
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.model import DROP_IN, Batch

# Large inputs repeat this many random values. A prime, so that no wrong stride gives right values.
PERIOD = 1_048_573


@functools.cache
def random_values(dtype: Any, seed: int) -> np.ndarray:
    """Floats in [0, 1), or integers so small that 2^28 of them sum to an int32."""
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.random(PERIOD).astype(dtype)
    return generator.integers(0, 8, PERIOD).astype(dtype)


class Library:
    """NumPy, which is the oracle, and what the others share."""

    name = "numpy"

    def __init__(self) -> None:
        self.adopt(np)
        self.upload = self.download = self.scalar = np.array
        self.synchronize = self.mark = self.trim = lambda: None

    def adopt(self, namespace: Any) -> None:
        """Takes the functions themselves, since a wrapper's cost would show in small calls."""
        # `xp` has NumPy's names and signatures, for the rows that are whole NumPy programs.
        self.namespace = self.xp = namespace
        for name in ("empty", "sum", "max", "dot", "sqrt", "exp", "log", "abs", "sort"):
            setattr(self, name, getattr(namespace, name))

    def dtype(self, dtype: Any) -> Any:
        return np.dtype(dtype)

    def copy(self, array: Any) -> Any:
        return array.copy()

    def transposing_copy(self, matrix: Any) -> Any:
        return self.namespace.ascontiguousarray(matrix.T)

    def scan(self, array: Any) -> Any:
        return self.namespace.cumsum(array, 0, dtype=array.dtype)

    def if_positive(self, test: Any, positive: Any, other: Any) -> Any:
        return self.namespace.where(test > 0, positive, other)

    def compile(self, function: Callable) -> Callable:
        """Only torch.compile and JAX rewrite a function."""
        return function

    def as_xp(self, array: Any) -> Any:
        """The array as one of `xp`'s own."""
        return array

    def random(self, shape: int | tuple[int, ...], dtype: Any = np.float32, seed: int = 0) -> Any:
        """The same random array in every library, mostly made on the device."""
        return self.cycle(random_values(dtype, seed), shape)

    def cycle(self, values: np.ndarray, shape: int | tuple[int, ...]) -> Any:
        """An array that repeats the values in C order."""
        size = shape if isinstance(shape, int) else math.prod(shape)
        done = min(size, len(values))
        flat = self.empty((size,), dtype=self.dtype(values.dtype))
        flat[:done] = self.upload(values[:done])
        while done < size:
            more = min(done, size - done)
            flat[done : done + more] = flat[:more]
            done += more
        return flat if isinstance(shape, int) else flat.reshape(shape)

    def many(self, count: int, shape: int | tuple[int, ...] = 1024, seed: int = 0) -> list[Any]:
        """Small random arrays, each with an allocation and values of its own."""
        values, size = random_values(np.float32, seed), int(np.prod(shape))
        return [self.upload(values[i : i + size].reshape(shape)) for i in range(count)]

    def pairs(self, count: int) -> list[tuple[Any, Any]]:
        return list(zip(self.many(count), self.many(count, seed=1), strict=True))

    def repeat(self, call: Callable[[], Any], calls: int, **details: Any) -> Batch:
        """A batch of one large call, with an event after each so that none is merged."""

        def run() -> list[Any]:
            results = []
            for _ in range(calls):
                results.append(call())
                self.mark()
            return results

        return Batch(run, calls, **details)


class CuPy(Library):
    name = "cupy"

    def __init__(self) -> None:
        import cupy

        self.adopt(cupy)
        self.upload = cupy.asarray
        self.download = self.scalar = cupy.ndarray.get
        self.synchronize = cupy.cuda.Device().synchronize
        self.mark = cupy.cuda.Event(disable_timing=True).record
        self.trim = cupy.get_default_memory_pool().free_all_blocks

    def uniform(self, size: int) -> Any:
        return self.namespace.random.random(size, dtype=np.float32)


class Jax(Library):
    name = "jax"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        super().__init__()
        self.jax = jax
        jax.config.update("jax_enable_x64", True)
        # By default it multiplies float32 matrices with 10 bits of precision, unlike the others.
        jax.config.update("jax_default_matmul_precision", "highest")
        if not jax.config.jax_compilation_cache_dir:
            jax.config.update("jax_compilation_cache_dir", str(Path.home() / ".cache" / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        if jax.default_backend() != "gpu":
            raise RuntimeError("this JAX cannot use the GPU")
        self.adopt(jax.numpy)
        self.upload = jax.numpy.asarray

    def compile(self, function: Callable) -> Callable:
        """JAX can only wait for given results, so each call does."""
        compiled, wait = self.jax.jit(function), self.jax.block_until_ready
        return lambda *arrays: wait(compiled(*arrays))

    def cycle(self, values: np.ndarray, shape: int | tuple[int, ...]) -> Any:
        return self.jax.jit(self.xp.resize, static_argnums=1)(values, shape)


class Torch(Library):
    name = "torch"

    def __init__(self) -> None:
        import torch

        self.adopt(torch)
        self.empty = functools.partial(torch.empty, device=torch.device("cuda"))
        self.sort = lambda array: torch.sort(array).values
        self.upload = lambda host: torch.from_numpy(host).cuda()
        self.download = lambda array: array.cpu().numpy()
        self.scalar = torch.Tensor.item
        self.synchronize = torch.cuda.synchronize
        self.mark = torch.cuda.Event().record
        self.trim = torch.cuda.empty_cache
        self.xp = SimpleNamespace(
            **{name: getattr(torch, name) for name in ("exp", "log", "sqrt", "stack", "tile")},
            arange=lambda count: torch.arange(count, device="cuda"),
            concatenate=lambda arrays, axis: torch.cat(arrays, axis),
            max=lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims),
            min=torch.amin,
            repeat=lambda x, count, axis: torch.repeat_interleave(x, count, axis),
            roll=lambda x, shift, axis: torch.roll(x, shift, axis),
            std=lambda x, axis: torch.std(x, axis, correction=0),
            var=lambda x, axis, keepdims: torch.var(x, axis, correction=0, keepdim=keepdims),
            zeros=lambda shape, dtype: torch.zeros(shape, dtype=dtype, device="cuda"),
        )

    def dtype(self, dtype: Any) -> Any:
        return getattr(self.namespace, np.dtype(dtype).name)

    def copy(self, array: Any) -> Any:
        return array.clone()

    def transposing_copy(self, matrix: Any) -> Any:
        return matrix.T.contiguous()

    def uniform(self, size: int) -> Any:
        return self.namespace.rand(size, device="cuda")


class TorchCompile(Torch):
    name = "torch.compile"

    def compile(self, function: Callable) -> Callable:
        return self.namespace.compile(function, dynamic=False, fullgraph=True)


def real_pycuda() -> Path | None:
    packages = (Path(folder, "pycuda") for folder in sys.path)
    return next((path for path in packages if (path / "__init__.py").exists()), None)


class PyCuda(Library):
    name = "pycuda"

    def __init__(self) -> None:
        if real_pycuda() and "pycuda" not in sys.modules:
            # Both claim the name, so put the right one first, for child processes too.
            self.folder = tempfile.TemporaryDirectory()
            Path(self.folder.name, self.location().name).symlink_to(self.location().resolve())
            sys.path.insert(0, self.folder.name)
            os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        import pycuda.autoinit

        from pycuda import compiler, cumath, driver, gpuarray

        self.device = pycuda.autoinit.device
        self.compiler, self.driver, self.namespace = compiler, driver, gpuarray
        self.empty, self.upload = gpuarray.empty, gpuarray.to_gpu
        self.sum, self.max, self.dot = gpuarray.sum, gpuarray.max, gpuarray.dot
        self.sqrt, self.exp, self.log, self.abs = cumath.sqrt, cumath.exp, cumath.log, cumath.fabs
        self.download = self.scalar = gpuarray.GPUArray.get
        self.synchronize = driver.Context.synchronize
        self.mark = driver.Event(driver.event_flags.DISABLE_TIMING).record

    def location(self) -> Path:
        return real_pycuda()

    def trim(self) -> None:
        """Its default allocator holds nothing back."""

    def transposing_copy(self, matrix: Any) -> Any:
        result = self.empty(matrix.shape[::-1], matrix.dtype)
        result[:] = matrix.T
        return result

    @functools.cached_property
    def scan_kernel(self) -> Any:
        from pycuda.scan import InclusiveScanKernel

        return InclusiveScanKernel(np.int32, "a + b")

    def scan(self, array: Any) -> Any:
        result = self.namespace.empty_like(array)
        self.scan_kernel(array, result)
        return result

    def if_positive(self, test: Any, positive: Any, other: Any) -> Any:
        return self.namespace.if_positive(test, positive, other)


class Cupola(PyCuda):
    """Through `import pycuda`, and through `cupola` for what PyCUDA lacks."""

    name = "cupola"

    def __init__(self) -> None:
        super().__init__()
        import cupola

        self.cupola = self.xp = cupola

    def as_xp(self, array: Any) -> Any:
        return self.cupola.asarray(array)

    def location(self) -> Path:
        return Path(importlib.util.find_spec("cupola").origin).parents[1] / "pycuda.py"

    def trim(self) -> None:
        self.cupola.default_pool().trim()

    def sort(self, array: Any) -> Any:
        return self.cupola.sort(array)

    @functools.cached_property
    def generator(self) -> Any:
        from cupola import random

        return random.default_rng(0)

    def uniform(self, size: int) -> Any:
        return self.generator.random(size, dtype=np.float32)


class DropIn(Cupola):
    """NumPy programs on GPUArrays, with their methods or NumPy where PyCUDA has no function."""

    name = DROP_IN

    def __init__(self) -> None:
        super().__init__()
        array = self.namespace.GPUArray
        self.xp = SimpleNamespace(
            exp=self.exp,
            max=array.max,
            min=array.min,
            roll=np.roll,
            sqrt=self.sqrt,
            stack=self.namespace.stack,
        )

    def as_xp(self, array: Any) -> Any:
        return array


LIBRARIES = {
    kind.name: kind for kind in (Library, Cupola, DropIn, CuPy, Jax, Torch, TorchCompile, PyCuda)
}


def is_installed(name: str) -> bool:
    if name == "pycuda":
        return real_pycuda() is not None
    return importlib.util.find_spec(name.split(".")[0]) is not None
