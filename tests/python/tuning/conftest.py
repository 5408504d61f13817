"""What the tests of cupola.tune share."""

import pytest

import cupola
from cupola.tuning import _search, _space
from tuning.cases import N


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(_search, "_SECONDS_A_VARIANT", 0)


@pytest.fixture
def x():
    return cupola.arange(N, dtype="float32")


@pytest.fixture
def y():
    return cupola.ones(N, "float32")


@pytest.fixture
def compiles(monkeypatch):
    builds, compile = [], _space.Source.compile
    monkeypatch.setattr(
        _space.Source, "compile", lambda self, build: builds.append(build) or compile(self, build)
    )
    return builds
