"""Runs many random programs on several processes. Wants the device to itself.

Every program runs with fusion off beside NumPy, and in the modes that need no compiler. One in
--generated-every also waits for generated kernels. The exit status is 1 if a program fails, and 2
if time runs out first.
"""

import argparse
import collections
import multiprocessing
import os
import random
import time
import traceback
from multiprocessing.connection import wait

import cupola

from . import checking, memory, modes, pointers
from .generate import generate

GRACE_SECONDS = 15
MOST_REPORTS = 8
RANDOM, POINTERS, SMALL_DEVICE, PEAK = "random", "pointers", "small device", "peak"


def parse_options():
    parser = argparse.ArgumentParser("python -m fusion_programs", description=__doc__)
    for name, default, meaning in [
        ("first", 0, "the first seed"),
        ("count", 200, "random programs"),
        ("pointers", None, "programs with raw pointers (1 for 100 random ones)"),
        ("peak", None, "programs whose peak of memory is measured (1 for 200)"),
        ("small-device", None, "programs on a full device, which run last and alone (1 for 1,000)"),
        ("jobs", 1, "processes"),
        ("seconds", 3600, "start no program after this time"),
        ("elements", 1 << 22, "the size that the largest random programs reach"),
        ("array-mib", 32, "the size of an array, where memory is checked"),
        ("generated-every", 21, "0 for never"),
        ("shrink-seconds", 2, "the time for shortening each failure"),
    ]:
        shown = "" if default is None else f" ({default})"
        parser.add_argument(f"--{name}", type=int, default=default, help=meaning + shown)
    parser.add_argument("--modes", nargs="+", choices=modes.BY_NAME, help="run just these")
    parser.add_argument("--show", action="store_true", help="print the first program, and stop")
    options = parser.parse_args()
    for name, share in ("pointers", 100), ("peak", 200), ("small_device", 1000):
        if getattr(options, name) is None:
            setattr(options, name, options.count // share)
    return options


def modes_for(family, seed, options):
    if options.modes:
        return [modes.BY_NAME[name] for name in options.modes]
    if family in (PEAK, SMALL_DEVICE):
        return [modes.GENERAL, modes.AUTO, modes.GENERATED]
    if not options.generated_every or seed % options.generated_every:
        return modes.CHEAP
    others = [modes.LISTS_AND_GENERATED] * 2 + [modes.OFF_GENERATED] + [modes.GENERATED] * 5
    return [*modes.CHEAP, random.Random(seed).choice(others)]


def check(family, seed, options):
    """Returns what to count the program under, and a report if it failed."""
    chosen = modes_for(family, seed, options)
    labels = [family, *(f"  {family}, mode {mode.name}" for mode in {modes.OFF, *chosen})]
    try:
        if family == RANDOM:
            program = generate(seed, options.elements)
            labels.append(f"  {family}, with {program.setting}")
            checking.check(program, chosen, options.shrink_seconds)
        elif family == POINTERS:
            pointers.check(seed, chosen)
        elif family == PEAK:
            memory.check_peak(memory.large_program(seed, options.array_mib << 20), chosen)
        else:
            program = memory.large_program(seed, options.array_mib << 20)
            memory.check_on_small_device(program, chosen)
    except AssertionError as error:
        return labels, str(error)
    except Exception:
        return labels, traceback.format_exc()
    return labels, None


def device_works():
    try:
        cupola.synchronize()
    except cupola.Error:
        return False
    return True


def serve(pipe, options):
    while task := pipe.recv():
        labels, failure = check(*task, options)
        # A fault loses the context, so the next program gets a new process.
        is_usable = not failure or device_works()
        pipe.send((labels, failure, is_usable))
        if not is_usable:
            return


class Campaign:
    """Hands out programs, and outlives a process that crashes or hangs."""

    def __init__(self, options):
        self.options, self.start = options, time.monotonic()
        self.counts, self.failed = collections.Counter(), []
        self.processes, self.busy, self.idle = {}, {}, []

    def elapsed(self):
        return time.monotonic() - self.start

    def spawn(self):
        context = multiprocessing.get_context("spawn")
        pipe, other_end = context.Pipe()
        self.processes[pipe] = context.Process(target=serve, args=(other_end, self.options))
        self.processes[pipe].start()
        other_end.close()
        return pipe

    def retire(self, *pipes):
        processes = [self.processes.pop(pipe) for pipe in pipes]
        for process in processes:
            process.kill()
        for process in processes:
            process.join()

    def fail(self, task, report):
        self.failed.append(task)
        shown = report if len(self.failed) <= MOST_REPORTS else report.strip().split("\n")[0][:200]
        print(f"FAILED: {task[0]} program {task[1]}: {shown}", flush=True)

    def collect(self, pipe):
        task = self.busy.pop(pipe)
        try:
            labels, failure, is_usable = pipe.recv()
        except (EOFError, ConnectionError):
            self.processes[pipe].join()
            labels, is_usable = [task[0]], False
            failure = f"its process ended with status {self.processes[pipe].exitcode}"
        self.counts.update(labels)
        if failure:
            self.fail(task, failure)
        if is_usable:
            self.idle.append(pipe)
        else:
            self.retire(pipe)

    def run(self, tasks, jobs, until):
        tasks = collections.deque(tasks)
        while True:
            while tasks and len(self.busy) < jobs and self.elapsed() < until:
                pipe = self.idle.pop() if self.idle else self.spawn()
                self.busy[pipe] = tasks.popleft()
                pipe.send(self.busy[pipe])
            ready = self.busy and wait(self.busy, max(0, until + GRACE_SECONDS - self.elapsed()))
            if not ready:
                break
            for pipe in ready:
                self.collect(pipe)
        for task in self.busy.values():
            print(f"UNFINISHED: {task[0]} program {task[1]}")
        self.busy, self.idle = {}, []
        self.retire(*self.processes)


def main():
    options = parse_options()
    if options.show:
        print(generate(options.first, options.elements).source())
        return 0
    # The families are mixed evenly, so that each has had its share if time runs out.
    counts = {RANDOM: options.count, POINTERS: options.pointers, PEAK: options.peak}
    order = sorted((i / count, family, i) for family, count in counts.items() for i in range(count))
    together = [(family, options.first + i) for _, family, i in order]
    alone = [(SMALL_DEVICE, options.first + i) for i in range(options.small_device)]
    os.environ.setdefault("CUPOLA_COMPILE_DELAY", str(options.first + 1))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    campaign = Campaign(options)
    try:
        campaign.run(together, options.jobs, options.seconds * (0.88 if alone else 1))
        campaign.run(alone, 1, max(options.seconds, campaign.elapsed() + options.seconds * 0.12))
    finally:
        campaign.retire(*campaign.processes)
    for label in sorted(campaign.counts, key=str.strip):
        print(f"{campaign.counts[label]:6}  {label}")
    ran = sum(campaign.counts[family] for family in (*counts, SMALL_DEVICE))
    wanted, failed = len(together) + len(alone), len(campaign.failed)
    print(f"{ran} of {wanted} programs ran in {campaign.elapsed():.0f} s, and {failed} failed")
    return 1 if failed else 2 * (ran < wanted)
