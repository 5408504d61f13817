"""Runs each C test and each file of Python tests, with its child processes, under memcheck.

It needs a GPU and compute-sanitizer. The examples are among the tests.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PYTHON_TESTS = Path(__file__).parent / "python"
PYTEST = [sys.executable, "-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider"]
SANITIZER = [
    "compute-sanitizer",
    "--tool=memcheck",
    "--target-processes=all",
    # Tests provoke driver errors, and some never start the driver.
    "--report-api-errors=no",
    "--require-cuda-init=no",
    # Host backtraces keep Python frames, and so arrays, alive, which tests of lifetimes notice.
    "--show-backtrace=device",
]
# Padding keeps an overrun from landing in the next allocation. But the driver then counts it as
# part of the allocation, whose end some tests look for.
PADDING, UNPADDED = 512, {"test_interop.py"}
CLEAN, UNUSED = "ERROR SUMMARY: 0 errors", "terminated before first instrumented API call"
UNWATCHED = "Internal Sanitizer Error"  # it let a launch go by, and still counts no error
C_TEST_SKIPPED, NO_TEST_SELECTED = 77, 5


def list_commands(build):
    listing = subprocess.check_output(["ctest", "--show-only=json-v1", "--test-dir", build])
    commands = {
        path.name: [*PYTEST, "-m", "not no_memcheck", path]
        for path in sorted(PYTHON_TESTS.glob("*/test_*.py"))
    }
    for test in json.loads(listing)["tests"]:
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        commands[test["name"]] = ["env", *properties.get("ENVIRONMENT", []), *test["command"]]
    return commands


def run(name, command, logs, timeout):
    """Returns whether the tests passed and the sanitizer found nothing."""
    output, report = logs / f"{name}.out", logs / f"{name}.memcheck"
    report.write_text("")
    padding, start = 0 if name in UNPADDED else PADDING, time.monotonic()
    with output.open("w") as file:
        process = subprocess.Popen(
            [*SANITIZER, f"--padding={padding}", f"--log-file={report}", *command],
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = process.wait(timeout)
    except subprocess.TimeoutExpired:
        status = "timed out"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    passed = status in (0, NO_TEST_SELECTED if name.endswith(".py") else C_TEST_SKIPPED)
    findings = report.read_text(errors="replace")
    good = passed and (CLEAN in findings or UNUSED in findings) and UNWATCHED not in findings
    if good:
        verdict = "skipped" if status else "clean" if CLEAN in findings else "did not use the GPU"
    elif status == -signal.SIGSEGV:  # a crash of the test comes back as a positive status
        verdict = "FAILED: compute-sanitizer itself crashed; run this one again by itself"
    else:
        verdict = f"FAILED ({status}): see {output} and {report.name}"
    print(f"{name:36} {time.monotonic() - start:5.0f} s  {verdict}", flush=True)
    return good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder in which the C tests were built")
    parser.add_argument("names", nargs="*", help="such as test_pool or test_scan.py; default: all")
    parser.add_argument("--jobs", type=int, default=4, help="sanitizers at once")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for each")
    options = parser.parse_intermixed_args()
    if not shutil.which(SANITIZER[0]):
        parser.error("compute-sanitizer was not found; put the CUDA toolkit's bin folder on PATH")
    commands = list_commands(options.build)
    if unknown := set(options.names) - set(commands):
        parser.error(f"no test is called {', '.join(unknown)}; choose from {', '.join(commands)}")
    os.environ["CUPOLA_DEVICE"] = "gpu"
    if options.jobs > 1:  # a test that fills the GPU would starve the others, so it skips
        os.environ["CUPOLA_TEST_SHARED_GPU"] = "1"
    logs = options.build / "memcheck"
    logs.mkdir(exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [
            pool.submit(run, name, commands[name], logs, options.timeout)
            for name in options.names or commands
        ]
    failures = sum(not done.result() for done in runs)
    print(f"{failures} of {len(runs)} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
