"""Seeded random programs. `python -m fusion_programs`, in tests/python, runs thousands more."""

import dataclasses
import os
import sys

import pytest

from array_cases import SEED, needs_numpy_2, seeds
from fusion_programs import checking, memory, modes, pointers
from fusion_programs.generate import KINDS, generate
from fusion_programs.program import Program, Rounding, Step

pytestmark = needs_numpy_2


@pytest.fixture
def elements(on_gpu):
    return 1 << 22 if on_gpu else 2600


@pytest.fixture
def campaign(run_command):
    def run(*options, **env):
        command = [sys.executable, "-m", "fusion_programs", "--first", SEED * 1_000_000, *options]
        return run_command(*command, env={"PYTHONPATH": os.pathsep.join(sys.path), **env})

    return run


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_each_kind_of_statement(kind, elements):
    seed = SEED * 1_000_000 + list(KINDS).index(kind)
    checking.check(generate(seed, elements, kind), modes.CHEAP)


@seeds(16)
def test_mixed_programs_in_every_setting(seed, elements):
    generated = [modes.GENERATED] * (seed % 5 == 0)
    checking.check(generate(seed, elements), [*modes.CHEAP, *generated])


@seeds(3)
def test_programs_with_raw_pointers(seed):
    pointers.check(seed, [*modes.CHEAP, *[modes.GENERATED] * (seed % 3 == 0)])


def test_compiles_may_finish_at_any_time(campaign, elements):
    options = ["--count", 8, "--elements", elements, "--modes", "auto", "auto"]
    assert "8 of 8 programs" in campaign(*options, CUPOLA_COMPILE_DELAY=1).stdout


@seeds(1)
def test_the_peak_of_memory_is_near_that_with_fusion_off(seed, on_gpu):
    program = memory.large_program(seed, (64 if on_gpu else 16) * memory.MIB)
    memory.check_peak(program, [modes.GENERATED, *[modes.GENERAL, modes.AUTO] * on_gpu])


def test_what_fits_with_fusion_off_fits(campaign, on_gpu):
    if not memory.may_fill_device(on_gpu):
        pytest.skip("needs the GPU to itself")
    options = ["--count", 0, "--small-device", 1, "--array-mib", 32 if on_gpu else 1]
    options += [] if on_gpu else ["--modes", "generated"]
    assert "1 of 1 programs" in campaign(*options, CUPOLA_CPU_MEMORY="64M").stdout


def test_a_wrong_value_is_reported_as_a_short_script():
    wrong = Step("b = a + 1", "b", numpy_text="b = a + 2")
    filler = [Step(f"c{i} = a * {i}", f"c{i}") for i in range(6)]
    steps = (Step("a = data(1, 5, 'f4')", "a"), *filler[:3], wrong, *filler[3:])
    with pytest.raises(AssertionError, match="seed 7.*`b = a \\+ 1` differs") as caught:
        checking.check(Program(7, steps), [], shrink_seconds=300)
    script = str(caught.value)[str(caught.value).index("from fusion_programs") :]
    assert script.splitlines()[-2:] == [steps[0].text, wrong.text]
    names = {}
    exec(script, names)
    assert names["b"].tolist() == (names["a"].get() + 1).tolist()


def test_a_sum_that_misses_one_term_is_noticed():
    start = Step("a = xp.ones(1000, 'f4')", "a")
    total = Step("b = xp.sum(a)", "b", Rounding("xp.sum(p)", ("a",), 1000, "xp.sum(p)"))
    checking.check(Program(0, (start, total)), [])
    with pytest.raises(AssertionError, match="999.* should be .*1000"):
        checking.check(Program(0, (start, dataclasses.replace(total, text="b = a[1:].sum()"))), [])


def test_one_bit_that_depends_on_the_mode_is_noticed():
    text = "a = xp.asarray([-0.0 if xp.fusion.is_enabled() else 0.0])"
    step = Step(text, "a", numpy_text="a = xp.zeros(1)")
    with pytest.raises(AssertionError, match="mode 'auto'.*other bits"):
        checking.check(Program(0, (step,)), [modes.AUTO])
