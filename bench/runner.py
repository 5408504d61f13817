"""Measures rows: checks every contender's result, then samples them in turn."""

from __future__ import annotations

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from bench.model import DROP_IN, PER_SECOND, Row, Sizes
from bench.worker import RowError, Session, Worker, process_of

# A contender gets no further sample of a row once its samples have taken this long.
SECONDS_A_CONTENDER = 2.0
# The share of the cores that each contender gets for compiling ahead.
COMPILING_SHARES = {"cupola": 3 / 16, "cupy": 2 / 16, "jax": 4 / 16, "torch.compile": 6 / 16}


@dataclass
class Outcome:
    """What one row gave. Figures are in the row's unit."""

    row: Row
    samples: dict[str, list[float]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    launches: float | None = None
    oracle: str | None = None

    @property
    def figures(self) -> dict[str, float]:
        good = (name for name in self.samples if name not in self.errors)
        pick = min if self.row.waited else statistics.median
        return {name: pick(self.samples[name]) for name in good}

    @property
    def ratio(self) -> float | None:
        figures, against = self.figures, self.row.target.against
        if "cupola" not in figures or against is None:
            return figures.get("cupola")
        rivals = ("cupy", "torch") if against == "best" else (against,)
        known = [figures[name] for name in rivals if name in figures]
        ours = max(figures["cupola"], figures.get(DROP_IN, 0))
        return ours / (min(known) + self.row.target.plus) if known else None

    @property
    def verdict(self) -> str:
        if "cupola" in self.errors or DROP_IN in self.errors:
            return "FAILED"
        if self.ratio is None:
            return "-"
        return "met" if self.ratio <= self.row.target.factor else "MISSED"


class Runner:
    def __init__(self, allowed: set[str], sizes: Sizes, samples: int, timeout: float) -> None:
        self.allowed, self.sizes, self.samples, self.timeout = allowed, sizes, samples, timeout
        self.workers: dict[str, Worker] = {}
        self.peak_bytes_per_second = float("inf")

    def contenders(self, row: Row) -> list[str]:
        names = ["cupola", *(["limit"] if row.limit else []), *row.peers]
        return [name for name in names if name in self.allowed]

    def new_worker(self, name: str) -> Worker:
        return Worker(Session, (name, self.sizes), self.timeout)

    def ask(self, contender: str, request: str, *arguments: Any) -> Any:
        name = process_of(contender)
        if name not in self.workers:
            self.workers[name] = self.new_worker(name)
            self.workers[name].ask("synchronize")
        return self.workers[name].ask(request, *arguments)

    def at_once(self, contenders: Iterable[str], task: Callable[[str], Any]) -> dict[str, Any]:
        """Runs untimed work in all the processes together. A RowError stands for its result."""
        contenders, results = list(contenders), {}

        def work(process: str) -> None:
            for contender in (name for name in contenders if process_of(name) == process):
                try:
                    results[contender] = task(contender)
                except RowError as error:
                    results[contender] = error

        with ThreadPoolExecutor() as pool:
            list(pool.map(work, {process_of(name) for name in contenders}))
        return results

    def start(self, rows: list[Row]) -> dict[str, str]:
        """Starts every process that the rows need. Drops and returns the peers that cannot run."""
        needed = {process_of(name) for row in rows for name in self.contenders(row)}
        answers = self.at_once(needed, lambda name: self.ask(name, "synchronize"))
        broken = {name: str(error) for name, error in answers.items() if error}
        self.allowed = {name for name in self.allowed if process_of(name) not in broken}
        return broken

    def compile_ahead(self, rows: list[Row]) -> None:
        """Fills the contenders' caches on disk from several processes each, before any timing."""

        def work(contender: str, left: list[Row], is_extra: bool) -> None:
            name = process_of(contender)
            worker = self.new_worker(name) if is_extra else self.workers[name]
            while left:
                # A row that fails here fails again when it is measured, and is reported then.
                with contextlib.suppress(RowError, IndexError):
                    worker.ask("warm", left.pop().name, contender)
                if not worker.process.is_alive():
                    break
            if is_extra:
                worker.process.kill()

        with ThreadPoolExecutor(max_workers=256) as pool:
            for contender, share in COMPILING_SHARES.items():
                left = [row for row in rows if row.waited and contender in self.contenders(row)]
                count = min(int(share * (os.cpu_count() or 1)), len(left) // 2)
                for index in range(count):
                    pool.submit(work, contender, left, is_extra=index > 0)
        self.finish()

    def measure(self, row: Row) -> Outcome:
        outcome = Outcome(row)
        if row.measures_itself:
            for name in self.contenders(row):
                try:
                    outcome.samples[name] = [self.ask(name, "figure", row.name, name)]
                except RowError as error:
                    outcome.errors[name] = str(error)
        else:
            self.check(outcome)
            self.time(outcome)
        self.finish()
        return outcome

    def prepare(self, row: Row, contenders: list[str]) -> dict[str, Any]:
        return self.at_once(contenders, lambda name: self.ask(name, "prepare", row.name, name))

    def check(self, outcome: Outcome) -> None:
        row = outcome.row
        answers = self.prepare(row, self.contenders(row))
        outcome.errors = {n: str(a) for n, a in answers.items() if isinstance(a, RowError)}
        excerpts = {n: a for n, a in answers.items() if a and n not in outcome.errors}
        if not excerpts:
            return
        peers = [name for name in ("torch", "cupy") if row.large and name in excerpts]
        outcome.oracle = peers[0] if peers else "numpy"
        oracle = excerpts[peers[0]] if peers else self.prepare(row, ["numpy"])["numpy"]
        for name, excerpt in excerpts.items():
            if isinstance(oracle, RowError):
                outcome.errors[name] = f"the oracle failed: {oracle}"
            elif difference := excerpt.difference(oracle):
                outcome.errors[name] = f"against {outcome.oracle}, {difference}"

    def time(self, outcome: Outcome) -> None:
        contenders = self.contenders(outcome.row)
        # PyCUDA gives its results back to the driver, which slows whoever comes next by up to 15%.
        self.take_turns(outcome, [name for name in contenders if name != "pycuda"])
        self.take_turns(outcome, [name for name in contenders if name == "pycuda"])

    def take_turns(self, outcome: Outcome, contenders: list[str]) -> None:
        spent = dict.fromkeys(contenders, 0.0)
        for _ in range(self.samples):
            for name in spent:
                if name in outcome.errors or spent[name] > SECONDS_A_CONTENDER:
                    continue
                start = time.perf_counter()
                try:
                    self.record(outcome, name, **self.ask(name, "sample", name, outcome.row.waited))
                except RowError as error:
                    outcome.errors[name] = str(error)
                spent[name] += time.perf_counter() - start

    def record(
        self, outcome: Outcome, name: str, seconds: float, launches: float, traffic: int
    ) -> None:
        if name in ("cupola", DROP_IN):
            outcome.launches = launches if name == "cupola" else outcome.launches
            if launches < outcome.row.launches:
                raise RowError(f"{launches:g} launches a call: some calls did no work of their own")
        if traffic / seconds > self.peak_bytes_per_second:
            raise RowError(f"{traffic / seconds / 1e9:.0f} GB/s is more than the memory can move")
        outcome.samples.setdefault(name, []).append(seconds * PER_SECOND[outcome.row.unit])

    def finish(self) -> None:
        """Frees a row's memory. A process that cannot do that is replaced when next needed."""
        for name, error in self.at_once(self.workers, lambda n: self.ask(n, "finish")).items():
            if error:
                self.workers.pop(name).close()

    def close(self) -> None:
        self.at_once(self.workers, lambda name: self.workers[name].close())
