from typing import Any, SupportsIndex

from typing_extensions import Self

from cupola._core.contexts import Stream

# The integers are the CURAND_ constants.
class CurandBank:
    def __new__(cls, engine: int, seeds: Any, scrambles: Any, offset: SupportsIndex, /) -> Self: ...
    def fill(
        self, distribution: int, a: float, b: float, array: Any, stream: Stream | None, /
    ) -> None: ...
    def skip(
        self, stride: int, count: SupportsIndex, counts: Any, stream: Stream | None, /
    ) -> None: ...
    def states(self) -> Any: ...
    @staticmethod
    def version() -> int: ...
    @staticmethod
    def table(engine: int, scrambles: bool, /) -> memoryview: ...
    @staticmethod
    def fill_from_seed(
        seed: SupportsIndex, low: int, high: int, array: Any, stream: Stream | None, /
    ) -> None: ...
