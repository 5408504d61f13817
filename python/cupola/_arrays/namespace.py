"""Every public name of this package, for cupola to take over."""

# ruff: noqa: F403

from .array import *
from .array import Array as ndarray  # noqa: F401
from .creation import *
from .dtypes import *
from .elementwise import *
from .grids import *
from .info import *
from .kernels import *
from .manipulation import *
from .operations import *
from .products import *
from .public import claim_functions as _claim_functions
from .searching import *
from .statistics import *
from .storage import *

_claim_functions("cupola", globals())
