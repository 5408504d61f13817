import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2

pytestmark = needs_numpy_2

M = np.ones((2, 3))


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((), {}, "1 to 64 operands"),
        (("i",), {}, "1 to 64 operands"),
        ((",".join([""] * 65), *[1] * 65), {}, "1 to 64 operands"),
        (("ij,jk", M), {}, "more operands"),
        (("ij", M, M), {}, "fewer operands"),
        (("i", M), {}, r"shape \(2, 3\) but 1 subscripts"),
        (("...ijk", M), {}, "3 subscripts"),
        (("i" * 300, M), {}, "300 subscripts"),
        (("i1", M), {}, "position 1"),
        (("i\N{GREEK SMALL LETTER MU}", M), {}, "letters"),
        (("i..", M), {}, "position 1"),
        (("......", M), {}, "position 3"),
        (("ij-i", M), {}, "position 2"),
        (("ij->i,j", M), {}, "one result"),
        (("ij->k", M), {}, "'k', which no operand has"),
        (("ij->ii", M), {}, "'i' more than once"),
        (("ij->" + "i" * 40, M), {}, "40 axes"),
        (("...j->j", M), {}, "needs it too"),
        (("ii", M), {}, "'i', whose length elsewhere is 2"),
        (("ii", M[:1]), {}, "'i', whose length elsewhere is 1"),
        (("ij,jk", M, M), {}, "operand 1 .* 'j'"),
        (("ij,jk,ij,ij", M, M, M, M), {}, "operand 1 .* 'j'"),
        (("...,...", M, M.T), {}, r"'\.\.\.'"),
        ((M, [0, 52]), {}, "0 to 51"),
        ((M, [0, 1.0]), {}, "integers"),
        ((M, [..., ...]), {}, "one ellipsis"),
        ((M, [0] * 100), {}, "longer"),
        ((M, 3), {}, "iterable"),
        (("ij", M), {"order": "X"}, "order"),
        (("ij->i", M), {"casting": "any"}, "casting"),
        (("ij->i", M), {"axis": 0}, "axis"),
        (("ij->i", M), {"out": [0, 0]}, "out"),
        (("ij,ij", M, M), {"optimize": [(0, 1)]}, "path"),
        (("ij,ij,ij", M, M, M), {"optimize": ["einsum_path", (0, 1)]}, "einsum_path"),
        (("i->", np.zeros(2, "i4,i4")), {}, "needs numbers"),
    ],
)
def test_errors_are_of_numpys_kind(arguments, options, words):
    with pytest.raises((ValueError, TypeError, RuntimeError)) as expected:
        np.einsum(*arguments, **options)
    with pytest.raises(ValueError if expected.errisinstance(ValueError) else expected.type) as got:
        cupola.einsum(*arguments, **options)
    assert got.match(words)


@pytest.mark.parametrize("shape", [(), (3,), (1,), (1, 2)])
def test_an_out_of_another_shape_is_refused(shape):
    with pytest.raises(ValueError, match=r"result has shape \(2,\)"):
        cupola.einsum("ij->i", M, out=cupola.empty(shape))
