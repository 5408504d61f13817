"""Every public name of this package. cupola imports a module when one of its names is used.

Type checkers read the imports, and programs the table. A test holds both to each `__all__`.
"""

# ruff: noqa: F403

from typing import TYPE_CHECKING

from cupola._lazy import offered_by as _offered_by

if TYPE_CHECKING:
    from .arithmetic import *
    from .axes import *
    from .calculus import *
    from .convolution import *
    from .editing import *
    from .einsum import *
    from .from_numpy import *
    from .histograms import *
    from .inquiries import *
    from .interpolation import *
    from .matrices import *
    from .moments import *
    from .nan_statistics import *
    from .overlap import *
    from .padding import *
    from .partitions import *
    from .polynomials import *
    from .positions import *
    from .quantiles import *
    from .ranges import *
    from .requirements import *
    from .selection import *
    from .sets import *
    from .stacking import *
    from .windows import *

_SOURCES = {
    **_offered_by(
        "angle around array_equiv divmod fix float_power heaviside iscomplex isneginf isposinf "
        "isreal nan_to_num real_if_close",
        "cupola._routines.arithmetic",
    ),
    **_offered_by(
        "apply_along_axis apply_over_axes fliplr flipud rollaxis rot90", "cupola._routines.axes"
    ),
    **_offered_by("ediff1d gradient trapezoid unwrap", "cupola._routines.calculus"),
    **_offered_by("convolve correlate", "cupola._routines.convolution"),
    **_offered_by("append delete insert resize trim_zeros", "cupola._routines.editing"),
    **_offered_by("einsum einsum_path", "cupola._routines.einsum"),
    **_offered_by(
        "False_ True_ byte cdouble complexfloating csingle double dtype dtypes errstate "
        "euler_gamma exceptions flexible floating generic get_printoptions geterr half index_exp "
        "inexact int_ intc integer intp isscalar issubdtype iterable long longlong ndindex number "
        "printoptions promote_types s_ set_printoptions seterr short signedinteger single "
        "typecodes ubyte uint uintc uintp ulong ulonglong unsignedinteger ushort void",
        "cupola._routines.from_numpy",
    ),
    **_offered_by(
        "bincount digitize histogram histogram2d histogram_bin_edges histogramdd",
        "cupola._routines.histograms",
    ),
    **_offered_by(
        "common_type get_array_module iscomplexobj isfortran isrealobj min_scalar_type ndim shape "
        "size",
        "cupola._routines.inquiries",
    ),
    **_offered_by("interp", "cupola._routines.interpolation"),
    **_offered_by("cross diag diagflat identity kron tri", "cupola._routines.matrices"),
    **_offered_by("amax amin average corrcoef cov minmax ptp", "cupola._routines.moments"),
    **_offered_by(
        "nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmin nanprod nanstd nansum "
        "nanvar",
        "cupola._routines.nan_statistics",
    ),
    **_offered_by("may_share_memory shares_memory", "cupola._routines.overlap"),
    **_offered_by("pad", "cupola._routines.padding"),
    **_offered_by("argpartition partition top_k", "cupola._routines.partitions"),
    **_offered_by("polyadd polyder polyfit polysub polyval vander", "cupola._routines.polynomials"),
    **_offered_by(
        "argwhere diag_indices diag_indices_from flatnonzero ix_ mask_indices ravel_multi_index "
        "tril_indices tril_indices_from triu_indices triu_indices_from unravel_index",
        "cupola._routines.positions",
    ),
    **_offered_by(
        "median nanmedian nanpercentile nanquantile percentile quantile",
        "cupola._routines.quantiles",
    ),
    **_offered_by("fromfunction geomspace logspace", "cupola._routines.ranges"),
    **_offered_by("asanyarray asarray_chkfinite require", "cupola._routines.requirements"),
    **_offered_by(
        "choose compress copyto extract fill_diagonal piecewise place putmask select",
        "cupola._routines.selection",
    ),
    **_offered_by(
        "intersect1d lexsort setdiff1d setxor1d sort_complex union1d", "cupola._routines.sets"
    ),
    **_offered_by(
        "array_split atleast_1d atleast_2d atleast_3d block c_ column_stack dsplit dstack hsplit "
        "r_ split vsplit",
        "cupola._routines.stacking",
    ),
    **_offered_by("bartlett blackman hamming hanning kaiser", "cupola._routines.windows"),
}
