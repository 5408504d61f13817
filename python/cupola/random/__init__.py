"""Random numbers that are made on the device, and are the same on every device.

>>> rng = cupola.random.default_rng(42)
>>> rng.standard_normal((1000, 3), dtype=cupola.float32)

NumPy's older functions, such as `seed` and `rand`, draw from one global `RandomState`.
"""

from typing import TYPE_CHECKING

from cupola import _lazy

if TYPE_CHECKING:
    from cupola.random._public import *  # noqa: F403

_lazy.take_names_on_first_use(
    globals(),
    "cupola.random._public",
    advice={
        "BitGenerator MRG32k3a MT19937 PCG64 PCG64DXSM Philox Philox4x3210 SFC64 XORWOW": (
            "every generator here is Philox; use cupola.random.default_rng(seed)"
        ),
        "SeedSequence": "pass a numpy.random.SeedSequence to cupola.random.default_rng",
        "get_random_state set_random_state": "use cupola.random.get_state and set_state",
        "random_integers tomaxint": "use cupola.random.randint",
    },
)
