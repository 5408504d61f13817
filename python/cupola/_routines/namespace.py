"""Every public name of this package, for cupola to take over."""

# ruff: noqa: F403

from cupola._arrays.public import claim_functions as _claim_functions

from .einsum import *
from .histograms import *
from .interpolation import *
from .matrices import *
from .nan_statistics import *
from .quantiles import *

_claim_functions("cupola", globals())
