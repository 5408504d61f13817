from typing import Any, Protocol

from .arrays import ArrayBase

class GPUArrayBase(ArrayBase): ...

class _Function(Protocol):
    """Returns a GPUArray. help() shows the parameters of each."""
    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...

acos: _Function
all: _Function
any: _Function
asin: _Function
atan: _Function
ceil: _Function
cos: _Function
cosh: _Function
dot: _Function
empty: _Function
empty_like: _Function
exp: _Function
fabs: _Function
floor: _Function
fmod: _Function
log: _Function
log10: _Function
logical_and: _Function
logical_not: _Function
logical_or: _Function
max: _Function
maximum: _Function
min: _Function
minimum: _Function
ones: _Function
ones_like: _Function
sin: _Function
sinh: _Function
sqrt: _Function
sum: _Function
tan: _Function
tanh: _Function
to_gpu: _Function
to_gpu_async: _Function
where: _Function
zeros: _Function
zeros_like: _Function
