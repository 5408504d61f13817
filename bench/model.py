"""What a row of the benchmark is. Every module of bench/rows declares some with `@row`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.libraries import Library

PEERS = ("cupy", "torch", "pycuda")
# Cupola through `import pycuda`, in rows where "cupola" stands for `import cupola`.
DROP_IN = "drop-in"
PER_SECOND = {"us": 1e6, "ms": 1e3, "s": 1.0}


@dataclass(frozen=True)
class Sizes:
    """How much work the rows do."""

    side: int
    small_calls: int
    large_calls: int

    @property
    def large(self) -> int:
        return self.side**2


FULL = Sizes(side=16384, small_calls=2000, large_calls=5)
QUICK = Sizes(side=128, small_calls=20, large_calls=2)


@dataclass
class Batch:
    """The work of one sample: `run` makes `calls` calls and returns all their results.

    The last result of the first run must equal the oracle's, unless `check` judges it instead.
    """

    run: Callable[[], list[Any]]
    calls: float
    check: Callable[[Any], bool] | None = None
    # The fewest bytes that a call must move through device memory.
    traffic: int = 0
    # Untimed, after each run.
    tidy: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Target:
    """Cupola's figure is at most `factor` times that of a contender.

    "best" is the faster of CuPy and PyTorch. With None, `factor` bounds the figure itself.
    """

    factor: float
    against: str | None = "best"
    # Added to the contender's figure, in the row's unit.
    plus: float = 0


Maker = Callable[["Library", Sizes], Any]


@dataclass(frozen=True)
class Row:
    """One comparison. `make` gives a Batch to time, unless it measures the figure itself."""

    name: str
    title: str
    make: Maker
    target: Target
    unit: str
    peers: tuple[str, ...] = PEERS
    # The "limit" contender, such as bare driver calls. It runs in Cupola's process.
    limit: Maker | None = None
    # The fewest kernels that Cupola must launch a call, so that no call is merged or dropped.
    launches: float = 1
    # NumPy would take too long, so a peer is the oracle where one is installed.
    large: bool = False
    measures_itself: bool = False
    # A batch is one call and a wait, and the figure is the best sample rather than the median.
    waited: bool = False


# The least share of a launch that a small operation can have, in a list of steps.
LISTED = 1 / 64

ROWS: dict[str, Row] = {}


def row(name: str, title: str, target: Target, unit: str, **details: Any) -> Callable:
    """Declares the decorated maker as the row `name`, which reads "group.row"."""

    def declare(make: Maker) -> Maker:
        ROWS[name] = Row(name, title, make, target, unit, **details)
        return make

    return declare
