"""One suite for both devices: CUPOLA_DEVICE picks one, and the default is a GPU if there is one.

Mark a test `@pytest.mark.gpu` or `@pytest.mark.cpu` if it holds on that device only.
HYPOTHESIS_PROFILE=long runs many more examples, on new seeds.
"""

import ctypes
import functools
import os
import subprocess
import sys
import textwrap

import hypothesis
import pytest

# A first example may compile a kernel, so no example has a deadline.
UNHURRIED = {"deadline": None, "suppress_health_check": list(hypothesis.HealthCheck)}
hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, max_examples=50, **UNHURRIED
)
hypothesis.settings.register_profile(
    "long", derandomize=False, max_examples=1000, print_blob=True, **UNHURRIED
)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@functools.cache
def device_kind():
    """Applies the library's rule without starting a device, which would rule out forking."""
    if forced := os.environ.get("CUPOLA_DEVICE"):
        return forced
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "cpu"
    return "gpu"


def pytest_report_header():
    return f"device: {device_kind()}"


def pytest_runtest_setup(item):
    for kind, name in (("gpu", "a GPU"), ("cpu", "the CPU device")):
        if item.get_closest_marker(kind) and device_kind() != kind:
            pytest.skip(f"needs {name}")


@pytest.fixture(scope="session")
def on_gpu():
    return device_kind() == "gpu"


@pytest.fixture(scope="session")
def run_command():
    """Runs a command on the suite's device, and returns its CompletedProcess with text output.

    `env` adds variables, or removes those given as None. The exit status must be `status`,
    unless that is None.
    """

    def run(*command, env=None, status=0, timeout=300, cwd=None):
        variables = {**os.environ, "CUPOLA_DEVICE": device_kind(), **(env or {})}
        done = subprocess.run(
            [str(word) for word in command],
            env={name: str(value) for name, value in variables.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=timeout,
            cwd=cwd,
        )
        assert status in (None, done.returncode), (
            f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        )
        return done

    return run


@pytest.fixture
def run_python(run_command, tmp_path_factory):
    """Runs a snippet as a script in a fresh process. It takes the options of `run_command`."""

    def run(source, *arguments, **options):
        script = tmp_path_factory.mktemp("snippet") / "snippet.py"
        script.write_text(textwrap.dedent(source))
        return run_command(sys.executable, script, *arguments, **options)

    return run
