"""Runs NPBench's CuPy versions on Cupola and on CuPy, and its JAX versions on JAX.

Each library gets a new process with empty caches for each benchmark, and only one is timed at once.
"First" is the first call, with the context made and the inputs uploaded. The other figures are the
best of the later calls. The first and the last result are checked against NumPy, and "?" marks a
wrong one. ">" marks a peer's run that was stopped: the means take it to have ended there.
"""

from __future__ import annotations

import argparse
import dataclasses
import fnmatch
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from bench.libraries import is_installed
from bench.npbench import report, runner
from bench.npbench.report import Result, Results
from bench.npbench.suite import Benchmark, names_in

LIBRARIES = ("cupola", "jax", "cupy")


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench npbench", description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of github.com/spcl/npbench")
    add("names", nargs="*", help="benchmarks or patterns, such as adi or 'jacobi*'")
    add("--preset", default="M", help="the suite's sizes; default: %(default)s")
    add("--libraries", default=",".join(LIBRARIES), help="default: %(default)s")
    add("--data", type=Path, metavar="FOLDER", help="keep inputs and references there, to reuse")
    add("--json", type=Path, metavar="FILE", help="write the results there as they arrive")
    add("--beside", type=Path, metavar="FILE", help="take the other libraries from an earlier run")
    add("--limit", type=float, default=6, help="seconds for a peer's run; default: %(default)s")
    add("--budget", type=float, default=0.15, help="seconds of repeats; default: %(default)s")
    add("--wave", type=int, default=27, help="processes on the device; default: %(default)s")
    options = parser.parse_intermixed_args(arguments)
    options.libraries = options.libraries.split(",")
    if not set(options.libraries) <= set(LIBRARIES):
        parser.error(f"the libraries are {', '.join(LIBRARIES)}")
    if min(options.limit, options.budget, options.wave) <= 0:
        parser.error("--limit, --budget and --wave must be positive")
    return options


def select(options: argparse.Namespace, data: Path) -> list[Benchmark]:
    known, chosen = names_in(options.checkout), {}
    if not known:
        sys.exit(f"{options.checkout} is not a checkout of NPBench")
    for pattern in options.names or ["*"]:
        if not (matches := fnmatch.filter(known, pattern)):
            sys.exit(f"no benchmark matches {pattern!r}; there are {', '.join(known)}")
        chosen.update({n: Benchmark(options.checkout, n, options.preset, data) for n in matches})
    for name, benchmark in chosen.items():
        if options.preset not in benchmark.info["parameters"]:
            sys.exit(f"{name} has the presets {', '.join(benchmark.info['parameters'])}")
    return list(chosen.values())


def earlier_results(options: argparse.Namespace) -> Results:
    if not options.beside:
        return {}
    run = json.loads(options.beside.read_text())["npbench"]
    if run["preset"] != options.preset:
        sys.exit(f"{options.beside} is of preset {run['preset']}, not {options.preset}")
    return report.merged([run])


def measure(options: argparse.Namespace, benchmarks: list[Benchmark]) -> Results:
    earlier, start = earlier_results(options), time.monotonic()
    results = {benchmark.name: earlier.get(benchmark.name, {}) for benchmark in benchmarks}

    def save() -> None:
        if options.json:
            run = {"npbench": {"preset": options.preset, "benchmarks": results}}
            options.json.write_text(json.dumps(run, indent=1, default=dataclasses.asdict))

    def timed(trial: runner.Trial) -> None:
        print(f" {trial.benchmark.name} {report.cell(trial.result, 'steady')}", end="", flush=True)
        save()

    errors = runner.prepare(benchmarks)
    for library in options.libraries:
        if not is_installed(library):
            print(f"{library} is not installed")
            continue
        print(f"{time.monotonic() - start:.0f} s, {library}:", end="", flush=True)
        trials = []
        for benchmark in benchmarks:
            result = results[benchmark.name][library] = Result(error=errors.get(benchmark.name))
            if not result.error:
                trials.append(
                    runner.Trial(library, benchmark, result, options.limit, options.budget)
                )
        for first in range(0, len(trials), options.wave):
            runner.run_wave(trials[first : first + options.wave], timed)
        save()
        print()
    print(f"{time.monotonic() - start:.0f} s in all")
    return results


def main(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    # The processes share the cores, and NumPy's idle threads would spin beside the timed one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory() as folder:
        results = measure(options, select(options, options.data or Path(folder)))
    print(report.as_text(report.figures(results)), *report.problems(results), sep="\n")
    print(report.as_text(report.means(results)))
    return 0
