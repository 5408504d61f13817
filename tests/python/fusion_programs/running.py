"""Runs a program in its setting, and looks at its variables only at the end."""

import contextlib
import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cupola

from .interrupts import Interrupter
from .oracle import results
from .prelude import device_names


def _run_with_interrupts(program, names):
    with Interrupter(program.seed) as interrupter:
        for step in program.steps:
            # Only the identity is kept, as a reference would keep the old array alive.
            before = id(names.get(step.target))
            for _ in range(3 * step.repeatable):
                if interrupter.completes(exec, step.code, names):
                    break
                if id(names.get(step.target)) != before:
                    break
            else:
                exec(step.code, names)
            if interrupter.random.random() < 0.05:
                interrupter.completes(cupola.synchronize)
        while not interrupter.completes(cupola.synchronize) and interrupter.random.random() < 0.8:
            pass


def _run_lane(steps, names, stream, events, start=None):
    """Returns an event that follows the steps, if they have a stream of their own."""
    if start:
        start.wait()
    with stream or contextlib.nullcontext():
        for event in events:
            stream.wait_for(event)
        for step in steps:
            exec(step.code, names)
    return stream and cupola.Event().record(stream)


def _turns(program):
    for turn, steps in itertools.groupby(program.steps, lambda step: step.turn):
        lanes = {}
        for step in steps:
            lanes.setdefault(step.lane, []).append(step)
        yield turn, lanes


def _run_in_lanes(program, names):
    """At every turn a lane moves to another thread and stream. Without streams, nothing but the
    hand-over itself orders the pending work of two threads."""
    streams = [cupola.Stream(non_blocking=True) if program.streams else None for _ in range(3)]
    events = []
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(ThreadPoolExecutor(1)) for _ in streams]
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        # Threads then also change places between calls that do not wait.
        sys.setswitchinterval(1e-5)
        for turn, lanes in _turns(program):
            start, outcomes = threading.Barrier(len(lanes)), []
            for lane, steps in lanes.items():
                place = (lane + turn) % len(streams)
                work = (steps, names, streams[place], events)
                if program.threads:
                    outcomes.append(workers[place].submit(_run_lane, *work, start))
                else:
                    outcomes.append(_run_lane(*work))
            if program.threads:
                outcomes = [future.result() for future in outcomes]
            events = [event for event in outcomes if event]
    for event in events:
        event.synchronize()


def run(program):
    """Returns the final variables."""
    names = device_names()
    if program.interrupts:
        _run_with_interrupts(program, names)
    elif program.threads or program.streams:
        _run_in_lanes(program, names)
    else:
        _run_lane(program.steps, names, None, [])
    return results(names)
