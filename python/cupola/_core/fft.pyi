from collections.abc import Sequence
from typing import Any, Protocol

from cupola._arrays.annotations import Operand
from cupola._arrays.array import Array

class _AlongAxis(Protocol):
    def __call__(
        self,
        a: Operand,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        out: Array | None = None,
        *,
        stream: Any = None,
    ) -> Array: ...

class _AlongAxes(Protocol):
    def __call__(
        self,
        a: Operand,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: str | None = None,
        out: Array | None = None,
        *,
        stream: Any = None,
    ) -> Array: ...

fft: _AlongAxis
ifft: _AlongAxis
rfft: _AlongAxis
irfft: _AlongAxis
hfft: _AlongAxis
ihfft: _AlongAxis
fft2: _AlongAxes
ifft2: _AlongAxes
rfft2: _AlongAxes
irfft2: _AlongAxes
fftn: _AlongAxes
ifftn: _AlongAxes
rfftn: _AlongAxes
irfftn: _AlongAxes

def plan_count() -> int: ...
def clear_plans() -> None: ...
