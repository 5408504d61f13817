"""Turns a seed into a program."""

import random

import numpy as np

from .builder import Builder
from .motifs import MOTIFS
from .prelude import numpy_names
from .program import Program
from .statements import BOUNDARIES, DEFERRED

KINDS = DEFERRED | BOUNDARIES | MOTIFS
SETTINGS = [{}] * 4 + [{"interrupts": True}, {"threads": True}, {"streams": True}]
SETTINGS += [{"threads": True, "streams": True}]


def elements_for(rng, most):
    """Sizes fall on both sides of the largest step of a list. Few are large, as those take long."""
    if most > 5000 and rng.random() < 0.1:
        return int(5000 * (most / 5000) ** min(1, rng.uniform(0, 1.2)))
    return min(most, rng.choice([9, 24, 72, 72, 300, 300, 2048, 2600, 5000]))


def add(builder, count, kinds):
    for kind in builder.random.choices(list(kinds), list(kinds.values()), k=count):
        kind(builder)
        builder.tidy()


def publish(builders):
    """Each lane hands the others a result, which may still be pending when they read it, and
    when its maker overwrites the inputs."""
    names = [b.bind(b.computed(b.shape(), b.dtype(), 2)) for b in builders]
    for builder, name in zip(builders, names, strict=True):
        builder.own.remove(name)
    for builder in builders:
        builder.shared = builder.shared + names
        builder.turn += 1


def generate(seed, most_elements=5000, kind=None):
    """With `kind`, the program mostly consists of that kind of statement or motif."""
    rng = random.Random(seed)
    setting = {} if kind else SETTINGS[seed % len(SETTINGS)]
    elements, arrays, steps = elements_for(rng, most_elements), numpy_names(), []
    lanes = rng.choice([2, 3]) if setting.keys() & {"threads", "streams"} else 1
    builders = [Builder(rng, arrays, steps, elements, lane) for lane in range(lanes)]
    with np.errstate(all="ignore"):
        if kind:
            add(builders[0], 1 if kind in MOTIFS else 3, {kind: 1})
        elif lanes == 1:
            is_long = elements <= 300 and rng.random() < 0.08
            count = 70 if is_long else rng.randint(3, 12)
            add(builders[0], count, DEFERRED if is_long else KINDS)
        else:
            for builder in builders[1:]:
                builder.dtypes, builder.shapes = builders[0].dtypes, builders[0].shapes
            for _ in range(2):
                publish(builders)
                for builder in builders:
                    add(builder, rng.randint(1, 3), KINDS)
    return Program(seed, tuple(steps), **setting)
