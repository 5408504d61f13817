"""Each library runs in a process of its own, so that a crash or a hang costs one row."""

from __future__ import annotations

import functools
import gc
import multiprocessing
import os
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

from bench import rows
from bench.checking import Excerpt
from bench.libraries import LIBRARIES, Library
from bench.model import DROP_IN, ROWS, Batch, Sizes

# A batch that is shorter than this runs once untimed before each sample, because the GPU and the
# CPU's caches have just served another process.
SHORT_SECONDS = 0.05
# A sample of a single short call is the best of so many.
WAITED_CALLS = 4


class RowError(Exception):
    """A contender has no figure for a row."""


class TimeLimitError(RowError):
    """A process gave no answer in time, and was ended."""


def process_of(contender: str) -> str:
    return {"limit": "cupola", DROP_IN: "cupola", "torch.compile": "torch"}.get(
        contender, contender
    )


class Session:
    """The worker's side: its methods are the requests."""

    def __init__(self, name: str, sizes: Sizes) -> None:
        # A pool of compiler processes would disturb the timings.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        rows.load()
        self.name, self.sizes = name, sizes
        self.load = functools.cache(lambda name: LIBRARIES[name]())
        self.batches: dict[str, Batch] = {}
        self.seconds: dict[str, float] = {}

    def library(self, contender: str) -> Library:
        return self.load("cupola" if contender == "limit" else contender)

    def synchronize(self) -> None:
        self.library(self.name).synchronize()

    def describe(self) -> dict[str, Any]:
        library = self.library("cupola")
        attribute = library.driver.device_attribute
        kilohertz = library.device.get_attribute(attribute.MEMORY_CLOCK_RATE)
        bits = library.device.get_attribute(attribute.GLOBAL_MEMORY_BUS_WIDTH)
        return {"name": library.device.name(), "bytes_per_second": 2e3 * kilohertz * bits / 8}

    def figure(self, name: str, contender: str) -> float:
        return ROWS[name].make(self.library(contender), self.sizes)

    def prepare(self, name: str, contender: str) -> Excerpt | None:
        """Runs the batch once, and checks its result or returns it for comparison."""
        row, library = ROWS[name], self.library(contender)
        make = row.limit if contender == "limit" else row.make
        batch = self.batches[contender] = make(library, self.sizes)
        self.seconds[contender], _, results = self.run(contender)
        if batch.check is None:
            return Excerpt.of(library, results[-1])
        if not batch.check(results[-1]):
            raise RowError("wrong result")
        return None

    def warm(self, name: str, contender: str) -> None:
        self.prepare(name, contender)
        self.finish()

    def run(self, contender: str) -> tuple[float, int, list[Any]]:
        library, batch = self.library(contender), self.batches[contender]
        launch_count = library.cupola.launch_count if contender in ("cupola", DROP_IN) else int
        library.mark()
        library.synchronize()
        launches = launch_count()
        start = time.perf_counter()
        results = batch.run()
        library.synchronize()
        seconds = time.perf_counter() - start
        batch.tidy()
        return seconds, launch_count() - launches, results

    def sample(self, contender: str, waited: bool) -> dict[str, float]:
        batch, is_short = self.batches[contender], self.seconds[contender] < SHORT_SECONDS
        if is_short:
            self.run(contender)
        runs = WAITED_CALLS if waited and is_short else 1
        seconds, launches = min(self.run(contender)[:2] for _ in range(runs))
        self.seconds[contender] = seconds
        return {
            "seconds": seconds / batch.calls,
            "launches": launches / batch.calls,
            "traffic": batch.traffic,
        }

    def finish(self) -> None:
        """Gives the memory back. It fails if the row has broken the context."""
        self.batches.clear()
        gc.collect()
        gc.freeze()
        self.synchronize()
        self.library(self.name).trim()


def serve(connection: Connection, kind: type, details: tuple[Any, ...]) -> None:
    session = kind(*details)
    while True:
        try:
            request, *arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((getattr(session, request)(*arguments), None))
        except Exception as error:
            summary = f"{type(error).__name__}: {error}"
            connection.send((None, f"{summary}\n{traceback.format_exc()}"))
        if request == "synchronize":
            # Collections stay out of the timings, and skip the objects that imports made.
            gc.disable()
            gc.freeze()


class Worker:
    """The runner's side: a process whose requests are the methods of `kind(*details)`."""

    def __init__(self, kind: type, details: tuple[Any, ...], timeout: float) -> None:
        self.timeout = timeout
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, kind, details))
        self.process.start()
        theirs.close()

    def ask(self, request: str, *arguments: Any, timeout: float | None = None) -> Any:
        timeout = timeout or self.timeout
        try:
            self.connection.send((request, *arguments))
            if not self.connection.poll(timeout):
                self.process.kill()
                raise TimeLimitError(f"no answer in {timeout:g} s")
            answer, error = self.connection.recv()
        except (EOFError, OSError):
            self.process.join(self.timeout)
            raise RowError(f"the process ended with status {self.process.exitcode}") from None
        if error:
            raise RowError(error)
        return answer

    def close(self) -> None:
        self.connection.close()
        self.process.join(10)
        self.process.kill()
