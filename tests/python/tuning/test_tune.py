"""The search of cupola.tune. Where a winner is expected, the others are wrong or cannot run."""

import os
import pickle
import threading

import numpy as np
import pytest

import cupola
from cupola.timing import _stopwatch
from cupola.tuning import _space
from tuning.cases import SOURCE, N, statuses, tune_add


def test_bad_variants_are_skipped_with_reasons_and_the_winner_runs(x, y, compiles):
    tuned = tune_add(y, x, defines={"MODE": [0, 1, 2, 3]}, block=[32, 2048], reference=x + 1)
    assert statuses(tuned) == {
        (0, 32): "ok",
        **dict.fromkeys([(1, 32), (2, 32)], "wrong"),
        **dict.fromkeys([(0, 2048), (1, 2048), (2, 2048)], "cannot launch"),
        **dict.fromkeys([(3, 32), (3, 2048)], "does not compile"),
    }
    assert len(compiles) == 4 and tuned.best == {"MODE": 0, "block": 32}
    for text in ("y[5] is 7.0, not 6.0", "no such mode", "allows 1 to 1024", "with the reference"):
        assert text in str(tuned) and text in tuned._repr_html_()
    assert y.tolist() == [1] * N
    tuned(y, x, N)
    pickle.loads(pickle.dumps(tuned))(y, x, N, threads=32)
    assert y.tolist() == [1 + i * (2 if i < 32 else 1) for i in range(N)]


def test_the_fastest_wins(monkeypatch, x, y, tmp_path):
    def measure(self, call, reset, budget):
        return _stopwatch.Measurement(
            (1e-6 + abs(call.keywords["block"] - 64) * 1e-6,), 1, 0, False
        )

    monkeypatch.setattr(_stopwatch.Stopwatch, "measure", measure)
    tuned = tune_add(y, x, block=range(32, 1025, 32), nbytes=1000)
    assert tuned.best == {"block": 64} and tuned.timing.bandwidth == pytest.approx(1e9)
    assert "12 more" in repr(tuned) and "1024" in tuned.table() and "1024" not in repr(tuned)
    pytest.importorskip("matplotlib")
    axes = tuned.plot(tmp_path / "times.png")
    assert [bar.get_width() for bar in axes.patches[:4]] == pytest.approx([1, 33, 33, 65])
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")


def test_templates_and_functions_of_the_variant():
    out = cupola.zeros(1, "float64")
    tuned = cupola.tune(
        SOURCE,
        "fill",
        lambda v: [out],
        template={"T": "double", "N": lambda v: 2 * v.half, "NEGATE": [False, True]},
        parameters={"half": (1, 2)},
        where=lambda v: v.NEGATE or v["N"] == 4,
        block=(1, 1),
        shared=lambda v: 8 * v.N,
        reference=-4,
        cache=False,
    )
    assert statuses(tuned) == {(True, 2): "ok", (True, 1): "wrong", (False, 2): "wrong"}
    assert tuned.kernel.name == "fill<double, 4, true>" and tuned.variant.N == 4
    assert tuned.keywords == {"block": (1, 1), "shared": 32}


def test_arguments_that_a_variant_cannot_have_rule_it_out(x, y):
    def arguments(v):
        if v.block == 32:
            raise cupola.InvalidValueError("no such box")
        return y, x, lambda v: N

    tuned = cupola.tune(SOURCE, "add", arguments, block=[32, 64], threads=N, cache=False)
    assert statuses(tuned) == {(64,): "ok", (32,): "cannot launch"}


def test_setup_prepares_each_module(x, y):
    def setup(module):
        module.variable("offset", "float32")[...] = 10

    assert tune_add(y, x, setup=setup, reference=x + 11).trials[0].status == "ok"


@pytest.mark.cpu
def test_a_fault_on_the_cpu_device_rules_out_one_variant(x, y):
    tuned = tune_add(y, x, defines={"MODE": [4, 0]})
    assert statuses(tuned) == {(0,): "ok", (4,): "faults"} and "out-of-bounds" in str(tuned)


@pytest.mark.no_memcheck("a kernel faults on purpose")
def test_a_fault_on_a_gpu_ends_the_search_and_names_the_variant(run_python):
    done = run_python(f"""
        import types, cupola
        from cupola.tuning import _search
        _search.current_device = lambda: types.SimpleNamespace(is_cpu=False)
        y = cupola.ones(8, "float32")
        try:
            cupola.tune({SOURCE!r}, "add", (y, y, 8), defines={{"MODE": [0, 4]}}, block=8)
        except cupola.KernelError as error:
            print(error.code, error)
    """)
    assert done.stdout.startswith("7") and "restored: MODE=4 faulted" in done.stdout


def test_compiles_overlap_each_other_and_never_a_timing(monkeypatch, x, y):
    both, running = threading.Barrier(2, timeout=60), []
    compile, measure = _space.Source.compile, _stopwatch.Stopwatch.measure

    def compile_together(self, build):
        running.append(build)
        both.wait()
        try:
            return compile(self, build)
        finally:
            running.remove(build)

    def measure_alone(*arguments):
        assert not running
        return measure(*arguments)

    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    monkeypatch.setattr(_space.Source, "compile", compile_together)
    monkeypatch.setattr(_stopwatch.Stopwatch, "measure", measure_alone)
    assert len(tune_add(y, x, defines={"MODE": [0, 1, 2, 3]}, check=False, budget=600).trials) == 4


@pytest.mark.cpu
def test_all_happens_on_the_device_of_the_arrays(run_python):
    run_python(
        f"""
        import cupola
        y, homes = cupola.ones(8, "float32", device=1), []
        setup = lambda module: homes.append(module.variable("offset", "float32").device.index)
        cupola.tune({SOURCE!r}, "add", lambda v: (y, y, 8), block=8, setup=setup, reference=2 * y)
        assert homes == [1] and y.tolist() == [1] * 8 and cupola.current_device().index == 0
        """,
        env={"CUPOLA_CPU_DEVICES": 2},
    )


@pytest.mark.parametrize("names", ["abcd", "abcdefg"])  # the second has over 2**63 combinations
def test_a_large_space_is_sampled_by_its_seed(x, y, names):
    space = {"parameters": {name: range(1000) for name in names}, "where": lambda v: v.a % 2}
    with pytest.raises(cupola.InvalidValueError, match="max_variants= or budget="):
        tune_add(y, x, **space)
    tried = [set(statuses(tune_add(y, x, max_variants=3, seed=s, **space))) for s in (1, 1, 2)]
    assert tried[0] == tried[1] != tried[2]
    assert len(tried[0]) == 3 and all(choices[0] % 2 for choices in tried[0])


def test_a_spent_budget_still_gives_a_winner(x, y):
    tuned = tune_add(y, x, block=[32, 64, *range(2000, 2010)], budget=0)
    assert [trial.status for trial in tuned.trials].count("ok") == 1


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"block": []}, ValueError, "block has no choices"),
        ({"block": [16, 16]}, ValueError, "go in a tuple"),
        ({"block": [2048, 4096]}, ValueError, "passed:\n  block=2048: cannot launch"),
        ({"defines": {"MODE": [3]}}, cupola.CompileError, "no such mode"),
        ({"defines": {"block": [1]}, "block": 1}, ValueError, "two things are named block"),
        ({"template": ["float"]}, TypeError, "template must map"),
        ({"block": lambda v: v.TILE}, AttributeError, "no 'TILE'; it has"),
        ({"blocks": [32]}, TypeError, "blocks"),
        ({"where": lambda v: False}, ValueError, "allows none"),
        ({"reference": {"x": 0}}, ValueError, "may write y"),
        ({"reference": np.ones(3)}, ValueError, r"\(100,\), and its reference \(3,\)"),
        ({"reference": 0, "check": False}, TypeError, "either"),
        ({"restore": [4096]}, ValueError, "bare address"),
        ({"include_dirs": "headers"}, TypeError, "include_dirs must be a list"),
        ({"max_variants": 0}, ValueError, "max_variants"),
        ({"cache": "yes"}, ValueError, "refresh"),
    ],
)
def test_mistakes_are_explained(x, y, options, error, text):
    with pytest.raises(error, match=text):
        tune_add(y, x, **options)


def test_mistakes_in_the_kernel_and_its_arguments_are_explained(x, y):
    with pytest.raises(cupola.NotFoundError, match="compact"):
        cupola.tune(SOURCE, "absent", (y,), block=1)
    with pytest.raises(TypeError, match="host memory"):
        tune_add(y.get(), x)
    with pytest.raises(TypeError, match="text or a path"):
        cupola.tune(cupola.Module(SOURCE), "add", (y, x, N), block=1)
    with pytest.raises(cupola.LogicError, match="outside the capture"), cupola.capture():
        tune_add(y, x)
