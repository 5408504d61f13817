"""Kernels that hold the CPU device and a GPU to the same oracles.

`python -m corpus FILE`, run in tests/python, saves what the current device computes, and
`python -m corpus FILE FILE` compares two such files.
"""

from corpus import arithmetic, floats, libraries, memory, threads
from corpus.model import CASES

__all__ = ["CASES", "arithmetic", "floats", "libraries", "memory", "threads"]
