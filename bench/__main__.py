"""Times Cupola, bare driver calls and the installed peers on the same work, in one run.

Each figure is wall time a call over a synchronised batch, with every result kept alive until the
batch ends. Results are checked first. Contenders take turns, and the figure is their median.
In the groups everyday and programs, each call is waited for and the figure is the best.
`python -m bench npbench --help` tells how to run NPBench.
The exit status is 1 if Cupola fails a row; a missed target leaves it 0.
"""

from __future__ import annotations

import argparse
import collections
import ctypes
import fnmatch
import json
import os
import sys
import time
from pathlib import Path

from bench import report, rows
from bench.libraries import is_installed
from bench.model import DROP_IN, FULL, QUICK, ROWS, Row
from bench.npbench import command as npbench
from bench.runner import Outcome, Runner

ALL_PEERS = "cupy,jax,torch,torch.compile,pycuda"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="groups, rows or patterns, such as small or 'large.sum*'")
    add("--list", action="store_true", help="list the rows")
    add("--json", type=Path, metavar="FILE", help="also write all samples and errors there")
    add("--quick", action="store_true", help="tiny sizes; always so on the CPU device")
    add("--warm", action="store_true", help="only fill the peers' kernel caches")
    add("--peers", default=ALL_PEERS, help="default: %(default)s")
    add("--samples", type=int, default=5, help="default: %(default)s")
    add("--timeout", type=float, default=120, help="seconds a step may take; default: %(default)s")
    add("--budget", type=float, default=float("inf"), help="start no row after so many seconds")
    return parser.parse_args()


def select(names: list[str]) -> list[Row]:
    chosen: dict[str, Row] = {}
    for name in names or ["*"]:
        matches = fnmatch.filter(ROWS, name) or fnmatch.filter(ROWS, f"{name}.*")
        if not matches:
            sys.exit(f"no row matches {name!r}; --list names them")
        chosen.update((match, ROWS[match]) for match in matches)
    return list(chosen.values())


def has_gpu() -> bool:
    try:
        return os.environ.get("CUPOLA_DEVICE") != "cpu" and bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def print_errors(place: str, errors: dict[str, object]) -> None:
    for contender, error in errors.items():
        print(f"    {place}, {contender}: {str(error).splitlines()[0][:200]}", flush=True)


def warm(runner: Runner, chosen: list[Row]) -> None:
    for row in chosen:
        if not row.measures_itself and not row.name.startswith(("start.", "transfer.")):
            answers = runner.prepare(row, runner.contenders(row))
            print_errors(row.name, {n: a for n, a in answers.items() if isinstance(a, Exception)})
            runner.finish()


def measure(runner: Runner, chosen: list[Row], options: argparse.Namespace) -> list[Outcome]:
    start = time.monotonic()
    device = runner.ask("cupola", "describe")
    if runner.sizes is FULL and device["bytes_per_second"]:
        runner.peak_bytes_per_second = device["bytes_per_second"]
    table = report.Table({name for row in chosen for name in runner.contenders(row)})
    remark = "" if runner.sizes is FULL else ", at tiny sizes for which no target is meant"
    print(f"{device['name']}{remark}\n{table.heading()}")
    outcomes = []
    for row in chosen:
        if time.monotonic() - start > options.budget:
            print(f"out of time: {len(chosen) - len(outcomes)} rows were not run")
            break
        outcomes.append(runner.measure(row))
        print(table.entry(outcomes[-1]), flush=True)
        print_errors(row.name, outcomes[-1].errors)
        if options.json:
            entries = [report.as_json(outcome) for outcome in outcomes]
            options.json.write_text(json.dumps({"device": device, "rows": entries}, indent=1))
    counts = collections.Counter(outcome.verdict for outcome in outcomes)
    print(
        f"{counts['met']} met, {counts['MISSED']} missed, {counts['FAILED']} failed, "
        f"{counts['-']} with nothing to compare, in {time.monotonic() - start:.0f} s"
    )
    return outcomes


def main() -> int:
    if sys.argv[1:2] == ["npbench"]:
        return npbench.main(sys.argv[2:])
    options = parse_arguments()
    rows.load()
    chosen = select(options.names)
    if options.list:
        for row in chosen:
            print(f"{row.name:<28}{row.title}")
        return 0
    allowed = set() if options.warm else {"cupola", DROP_IN}
    if has_gpu():
        allowed |= {name for name in options.peers.split(",") if name and is_installed(name)}
        allowed |= set() if options.warm else {"limit"}
    sizes = FULL if has_gpu() and not options.quick else QUICK
    runner = Runner(allowed, sizes, options.samples, options.timeout)
    try:
        broken = runner.start(chosen)
        if "cupola" in broken:
            sys.exit(broken["cupola"])
        print_errors("at the start", broken)
        runner.compile_ahead(chosen)
        if options.warm:
            warm(runner, chosen)
            return 0
        return int(any(outcome.verdict == "FAILED" for outcome in measure(runner, chosen, options)))
    finally:
        runner.close()


if __name__ == "__main__":
    sys.exit(main())
