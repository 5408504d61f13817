"""What cupola.tune remembers on disk."""

from pathlib import Path

import pytest

import cupola
from cupola import _core
from tuning.cases import tune_add


@pytest.fixture
def entries(monkeypatch, tmp_path):
    folder = tmp_path / "entries"
    folder.mkdir()
    monkeypatch.setattr(_core, "compiler_cache_dir", lambda: str(folder))
    return folder


def test_a_second_call_compiles_only_the_winner(entries, x, y, compiles):
    options = {"defines": {"MODE": [2, 0, 3]}, "reference": x + 1, "cache": True, "nbytes": 8}
    first, second = tune_add(y, x, **options), tune_add(y, x, **options)
    assert (first.was_cached, second.was_cached) == (False, True) and len(compiles) == 4
    assert first.trials == second.trials and "remembered" in str(second)
    assert not tune_add(y, x, **{**options, "cache": "refresh"}).was_cached
    wanted = x + 1 + (x == 5)
    assert tune_add(y, x, **{**options, "reference": wanted}).best == {"MODE": 2}


def test_what_matters_is_in_the_key(entries, x, y):
    changes = [{}, {"block": [32, 96]}, {"threads": 200}, {"options": ["-DA"]}, {"rtol": 0.1}]
    for was_cached in (False, True):
        for change in changes:
            options = {"block": [32, 64], "cache": True, **change}
            assert tune_add(y, x, **options).was_cached == was_cached
        assert tune_add(y[:50], x[:50], block=[32, 64], cache=True).was_cached == was_cached
    assert tune_add(y * 2, x + 1, block=[32, 64], cache=True).was_cached


@pytest.mark.parametrize("include", ['"value.h"', "<value.h>"])
def test_a_changed_header_is_a_miss(entries, tmp_path, y, include):
    path = tmp_path / "put.cu"
    text = f"\ufeff#include {include}\r\n__global__ void put(float *y) {{ *y = VALUE; }}\r\n"
    path.write_bytes(text.encode())
    for value, source in [(2, path), (30, str(path))]:
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        calls = [cupola.tune(source, "put", [y], block=1) for _ in range(2)]
        assert [tuned.was_cached for tuned in calls] == [False, True]


def test_damage_is_a_miss(entries, x, y):
    tune_add(y, x, cache=True)
    (entry,) = entries.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-9], whole.replace(b'"ok"', b'"no"'), b"\xff" * 99):
        entry.write_bytes(damaged)
        assert not tune_add(y, x, cache=True).was_cached
    assert tune_add(y, x, cache=True).was_cached


@pytest.mark.parametrize("folder", [None, "missing"])
def test_an_unusable_folder_is_no_error(monkeypatch, tmp_path, x, y, folder):
    monkeypatch.setattr(_core, "compiler_cache_dir", lambda: folder and Path(tmp_path, folder))
    assert not any(tune_add(y, x, cache=True).was_cached for _ in range(2))
