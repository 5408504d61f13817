"""A program as data, which can be run, shortened and printed."""

import dataclasses
import functools


@dataclasses.dataclass(frozen=True)
class Rounding:
    """Describes a result that may differ from NumPy's in its last bits."""

    form: str  # the operation, on operands named p and q
    operands: tuple
    terms: int = 0  # how many values each result adds up
    magnitude: str = ""  # given absolute operands, what the error is relative to; else the result


@dataclasses.dataclass(frozen=True)
class Step:
    text: str
    target: str = ""  # the variable that it binds or writes
    rounding: Rounding | None = None
    numpy_text: str = ""  # where NumPy needs other words
    repeatable: bool = True  # false if a second run would read what the first one wrote
    turn: int = 0
    lane: int = 0

    @functools.cached_property
    def code(self):
        return compile(self.text, "<program>", "exec")


@dataclasses.dataclass(frozen=True)
class Program:
    """The lanes of one turn may run side by side: each writes only arrays that no other reads."""

    seed: int
    steps: tuple
    threads: bool = False
    streams: bool = False
    interrupts: bool = False

    @property
    def setting(self):
        names = [name for name in ("threads", "streams", "interrupts") if getattr(self, name)]
        return " and ".join(names) or "one thread"

    def source(self):
        """A script that takes the steps one after another."""
        lines = ["from fusion_programs.prelude import device_names", ""]
        lines.append("globals().update(device_names())")
        place = (0, 0)
        for step in self.steps:
            if place != (step.turn, step.lane):
                place = (step.turn, step.lane)
                lines.append(f"# turn {step.turn}, lane {step.lane}")
            lines.append(step.text)
        return "\n".join(lines)
