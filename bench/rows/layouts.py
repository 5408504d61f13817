"""The large operations again, on types, lengths and views that are less convenient."""

import numpy as np

from bench.rows.large import add, apply, large, vectors

OPERANDS = {
    "float64": ("float64", lambda lib, count, n: vectors(lib, count, n, np.float64)),
    "odd": ("an odd length", lambda lib, count, n: vectors(lib, count, n - 3)),
    "offset": ("from element 1", lambda lib, count, n: [a[1:] for a in vectors(lib, count, n)]),
}


def declare_vector_rows(name, title, operands):
    @large(f"layouts.add_{name}", f"a + b, {title}")
    def add_them(lib, sizes):
        return apply(lib, sizes, add, *operands(lib, 2, sizes.large))

    @large(f"layouts.sum_{name}", f"sum, {title}")
    def sum_them(lib, sizes):
        return apply(lib, sizes, lib.sum, *operands(lib, 1, sizes.large), writes=False)


def declare_middle_sum(name, title, shape_of):
    @large(f"layouts.{name}", f"sum over the middle axis of {title}", 1.03)
    def sum_middle(lib, sizes):
        array = lib.random(shape_of(sizes.side))
        return apply(lib, sizes, lambda a: lib.sum(a, axis=1), array, writes=False)


for name, (title, operands) in OPERANDS.items():
    declare_vector_rows(name, title, operands)
declare_middle_sum("sum_middle", "512 x 1024 x 512", lambda n: (n // 32, 1024, n // 32))
declare_middle_sum("sum_middle_narrow", "1024 x 16383 x 15", lambda n: (n // 16, n - 1, 15))
