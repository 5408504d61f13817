import sys

import numpy as np

from corpus import CASES
from corpus.model import assert_close


def save(path):
    arrays = {}
    for name, run in CASES.items():
        result = run()
        arrays[name] = result.got
        arrays[f"{name} tolerance"] = np.array([result.ulps, result.absolute])
    np.savez(path, **arrays)


def compare(first, second):
    identical = different = 0
    for name in CASES:
        identical += np.array_equal(first[name], second[name], equal_nan=True)
        try:
            assert_close(first[name], second[name], *first[f"{name} tolerance"])
        except AssertionError as error:
            different += 1
            print(f"{name} differs: {error}")
    print(f"{len(CASES)} kernels: {identical} identical, {different} beyond the documented error")
    return different


if len(sys.argv) == 2:
    save(sys.argv[1])
else:
    sys.exit(bool(compare(np.load(sys.argv[1]), np.load(sys.argv[2]))))
