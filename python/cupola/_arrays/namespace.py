"""Every public name of this package, for cupola to take over."""

# ruff: noqa: F403

from . import array as _array
from . import creation as _creation
from . import dtypes as _dtypes
from . import elementwise as _elementwise
from . import info as _info
from . import kernels as _kernels
from . import manipulation as _manipulation
from . import products as _products
from . import searching as _searching
from . import statistics as _statistics
from . import storage as _storage
from .array import *
from .creation import *
from .dtypes import *
from .elementwise import *
from .info import *
from .kernels import *
from .manipulation import *
from .products import *
from .searching import *
from .statistics import *
from .storage import *

__all__ = []
__all__ += _array.__all__
__all__ += _creation.__all__
__all__ += _dtypes.__all__
__all__ += _elementwise.__all__
__all__ += _info.__all__
__all__ += _kernels.__all__
__all__ += _manipulation.__all__
__all__ += _products.__all__
__all__ += _searching.__all__
__all__ += _statistics.__all__
__all__ += _storage.__all__
