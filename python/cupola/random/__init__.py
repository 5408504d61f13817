"""Random numbers that are made on the device, and are the same on every device.

>>> rng = cupola.random.default_rng(42)
>>> rng.standard_normal((1000, 3), dtype=cupola.float32)

NumPy's older functions, such as `seed` and `rand`, draw from one global `RandomState`.
"""

from typing import TYPE_CHECKING

from cupola import _lazy

if TYPE_CHECKING:
    from cupola.random._public import *  # noqa: F403

_lazy.take_names_on_first_use(globals(), "cupola.random._public")
