"""Elementwise, reduction and scan kernels made from a few words of CUDA C++."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._code.state import Picklable
from cupola._core import arrays as _core

from .dtypes import CUDA_NAMES, native

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from .annotations import Operand
    from .array import Array

__all__ = ["ElementwiseKernel", "ReductionKernel", "ScanKernel", "vector_dtype"]

_TYPE_NAMES = {"e": "__half", "F": "pycuda::complex<float>", "D": "pycuda::complex<double>"}


def vector_dtype(name: str) -> np.dtype[Any]:
    """Return the dtype of one of CUDA's vector types, such as "float4"."""
    from cupola._vectors import dtypes

    if name not in dtypes:
        raise ValueError(f"CUDA has no vector type {name!r}")
    return dtypes[name]


def with_headers(preamble: str, *texts: str | None) -> str:
    """Put before `preamble` the headers that it or the texts need. Each costs compile time."""
    import re

    source = " ".join(filter(None, (preamble, *texts)))
    headers = ["pycuda-complex.hpp"] if re.search(r"\bpycuda\b", source) else []
    if re.search(r"\b__half|\bhalf2?\s*(\*|\w+\s*[,)])", source):
        headers.append("cuda_fp16.h")
    for prefix, header in (("__nv_bfloat16", "cuda_bf16.h"), ("__nv_fp8", "cuda_fp8.h")):
        if prefix in source and header not in preamble:
            headers.append(header)
    return "".join(f"#include <{header}>\n" for header in headers) + preamble


def _type_name(dtype: np.dtype[Any], given: str | None) -> str | None:
    """Return the C name of a dtype for which the library has none of its own."""
    given = given or CUDA_NAMES.get(dtype.name)
    if given or dtype.kind != "V":
        return given or _TYPE_NAMES.get(dtype.char)
    from cupola._vectors import dtypes

    for name, vector in dtypes.items():
        if vector == dtype:
            return name
    raise TypeError(f"give type_name=, the name that the preamble has for {dtype}")


class DefinedByKeywords(Picklable):
    """A kernel whose __init__ passes plain values to `_restore`, and whose `_build` takes them."""

    _transient: tuple[str, ...] = ("_keywords",)
    _keywords: dict[str, Any]

    def _definition(self) -> dict[str, Any]:
        return self._keywords

    def _restore(self, **keywords: Any) -> None:
        self._build(**keywords)
        self._keywords = keywords

    if TYPE_CHECKING:
        _build: Callable[..., None]


class ElementwiseKernel(_core.Snippet, DefinedByKeywords):
    """Runs statements once for each index `i` of the first array.

    >>> saxpy = ElementwiseKernel("float a, const float *x, float *y", "y[i] += a * x[i]")
    >>> saxpy(2.0, x, y)

    A call also takes `stream=`, and `slice=` or `range=` to run over some indices only.
    """

    __module__ = "cupola"

    def __init__(
        self,
        parameters: str,
        operation: str,
        *,
        name: str = "elementwise",
        preamble: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        self._restore(
            parameters=parameters,
            operation=operation,
            name=name,
            preamble=preamble,
            flags=tuple(flags),
        )

    def _build(
        self, parameters: str, operation: str, name: str, preamble: str, flags: Sequence[str]
    ) -> None:
        preamble = with_headers(preamble, parameters, operation)
        self._define(parameters, operation, name, preamble, "", "", flags, False, False)


class ReductionKernel(_core.Snippet, DefinedByKeywords):
    """Maps each index `i` to a value, and combines all values, two at a time, as `a` and `b`.

    >>> norm2 = ReductionKernel("const float *x", float32, "x[i] * x[i]", "a + b", "0")
    >>> norm2(x)

    A call returns a 0-d array, and also takes `out=`, `stream=`, `slice=` and `range=`.
    `type_name` is the name that the preamble gives to a struct dtype.
    """

    __module__ = "cupola"

    def __init__(
        self,
        parameters: str,
        dtype: DTypeLike,
        map: str,
        reduce: str,
        neutral: str | float,
        *,
        name: str = "reduction",
        type_name: str | None = None,
        preamble: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        dtype = native(dtype)
        self._restore(
            parameters=parameters,
            dtype=dtype,
            map=map,
            reduce=reduce,
            neutral=c_constant(neutral),
            name=name,
            type_name=_type_name(dtype, type_name),
            preamble=preamble,
            flags=tuple(flags),
        )

    def _build(
        self, parameters: str, map: str, reduce: str, type_name: str | None, **rest: Any
    ) -> None:
        preamble = with_headers(rest["preamble"], parameters, map, reduce, type_name)
        common = (parameters, map, rest["name"], preamble, "", "", rest["flags"], False, False)
        self._define(*common, rest["dtype"], type_name, rest["neutral"], reduce)


class ScanKernel(DefinedByKeywords):
    """Running results of an associative operator, which combines an earlier `a` with a later `b`.

    >>> running_max = ScanKernel(int32, "max(a, b)")
    >>> running_max(x)

    With `exclusive`, each result leaves its own element out, and the first is `neutral`.
    """

    __module__ = "cupola"
    _transient = ("_keywords", "_scan", "dtype")

    def __init__(
        self,
        dtype: DTypeLike,
        operator: str,
        *,
        exclusive: bool = False,
        neutral: str | float | None = None,
        type_name: str | None = None,
        preamble: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        dtype = native(dtype)
        self._restore(
            dtype=dtype,
            operator=operator,
            exclusive=bool(exclusive),
            neutral=None if neutral is None else c_constant(neutral),
            type_name=_type_name(dtype, type_name),
            preamble=preamble,
            flags=tuple(flags),
        )

    def _build(
        self, dtype: np.dtype[Any], operator: str, type_name: str | None, **rest: Any
    ) -> None:
        self.dtype = dtype
        preamble = with_headers(rest["preamble"], operator, type_name)
        self._scan = _core.Scan(
            dtype, operator, rest["exclusive"], rest["neutral"], type_name, preamble, rest["flags"]
        )

    def __call__(self, x: Operand, /, out: Array | None = None, **options: Any) -> Array:
        """Scan all elements in C order. `out` may be x itself."""
        return self._scan.run(x, out=out, dtype=self.dtype, **options)


def c_constant(value: str | float) -> str:
    """Return a number as CUDA C++ writes it. Text stays as it is."""
    spellings = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN", "True": "1", "False": "0"}
    return value if isinstance(value, str) else spellings.get(str(value), str(value))
