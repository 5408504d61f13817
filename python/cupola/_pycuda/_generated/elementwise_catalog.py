"""The kernels behind PyCUDA's array operations, which libraries launch themselves.

Each function returns a prepared kernel. Its docstring lists the kernel's arguments, after which
comes the number of elements. Cupola's own arrays use none of them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..tools import context_dependent_memoize
from .c_parameters import ScalarArg, VectorArg, dtype_to_ctype
from .elementwise_source import get_elwise_kernel, get_elwise_kernel_and_types

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ..driver import Function, TextureReference

    _WithTextures = tuple[Function, list[TextureReference]]


def _map(
    name: str, expression: str, dtype_z: DTypeLike, *inputs: ScalarArg | VectorArg
) -> Function:
    """Return a kernel of (*inputs, z) that sets z[i] to `expression`."""
    return get_elwise_kernel([*inputs, VectorArg(dtype_z, "z")], f"z[i] = {expression}", name)


def _cast(dtype: DTypeLike, value: str) -> str:
    return f"({dtype_to_ctype(dtype)})({value})"


def _element(name: str, is_scalar: bool) -> str:
    """PyCUDA's "scalar" here is an array of one element, which stands for all."""
    return f"{name}[0]" if is_scalar else f"{name}[i]"


def _comparable(x: str, dtype_x: DTypeLike, y: str, dtype_y: DTypeLike) -> tuple[str, str]:
    """C++ mixes real types by itself, but a complex number only with its own precision."""
    common = np.result_type(dtype_x, dtype_y)
    return (_cast(common, x), _cast(common, y)) if common.kind == "c" else (x, y)


def _power(x: str, y: str, dtype: DTypeLike) -> str:
    if np.dtype(dtype).kind in "fc":
        return f"pow({_cast(dtype, x)}, {_cast(dtype, y)})"
    # Integers go through doubles, whose powers may fall just short of a whole number.
    power = _power(x, y, np.float64)
    return f"(double){y} < 0 ? {power} : rint({power})"


def _floats(*names: str) -> list[VectorArg]:
    return [VectorArg(np.float32, name) for name in names]


def _numbered(
    kind: type[ScalarArg | VectorArg], dtype: DTypeLike, stem: str, count: int
) -> list[Any]:
    return [kind(dtype, f"{stem}{k}") for k in range(count)]


def _reading_textures(
    name: str, arguments: Sequence[Any], statement: str, dtype: DTypeLike, count: int
) -> _WithTextures:
    """Return a kernel that runs `statement` for each k, and its textures tex_src{k}."""
    textures = [f"tex_src{k}" for k in range(count)]
    declarations = [f"texture<{dtype_to_ctype(dtype, True)}, 1> {texture};" for texture in textures]
    module, function, _ = get_elwise_kernel_and_types(
        arguments,
        "\n".join(statement.format(k=k) for k in range(count)),
        name,
        preamble="\n".join(["#include <pycuda-helpers.hpp>", *declarations]),
    )
    return function, [module.get_texref(texture) for texture in textures]


@context_dependent_memoize
def get_take_kernel(dtype: DTypeLike, idx_dtype: DTypeLike, vec_count: int = 1) -> _WithTextures:
    """(indices, *destinations) gathers from the arrays bound to the textures, also returned."""
    arguments = [VectorArg(idx_dtype, "indices"), *_numbered(VectorArg, dtype, "dest", vec_count)]
    statement = "dest{k}[i] = fp_tex1Dfetch(tex_src{k}, indices[i]);"
    return _reading_textures("take", arguments, statement, dtype, vec_count)


@context_dependent_memoize
def get_take_put_kernel(
    dtype: DTypeLike, idx_dtype: DTypeLike, with_offsets: bool, vec_count: int = 1
) -> _WithTextures:
    """(to, from, *destinations[, *offsets]) gathers from the textures, and scatters."""
    arguments = [VectorArg(idx_dtype, "to"), VectorArg(idx_dtype, "from")]
    arguments += _numbered(VectorArg, dtype, "dest", vec_count)
    arguments += _numbered(ScalarArg, idx_dtype, "offset", vec_count if with_offsets else 0)
    index = "from[i] + offset{k}" if with_offsets else "from[i]"
    statement = "dest{k}[to[i]] = fp_tex1Dfetch(tex_src{k}, " + index + ");"
    return _reading_textures("take_put", arguments, statement, dtype, vec_count)


@context_dependent_memoize
def get_put_kernel(dtype: DTypeLike, idx_dtype: DTypeLike, vec_count: int = 1) -> Function:
    """(indices, *destinations, *sources) scatters each source."""
    arguments = [VectorArg(idx_dtype, "to"), *_numbered(VectorArg, dtype, "dest", vec_count)]
    arguments += _numbered(VectorArg, dtype, "src", vec_count)
    operation = "\n".join(f"dest{k}[to[i]] = src{k}[i];" for k in range(vec_count))
    return get_elwise_kernel(arguments, operation, "put")


@context_dependent_memoize
def get_copy_kernel(dtype_dest: DTypeLike, dtype_src: DTypeLike) -> Function:
    """(dest, src) converts the elements."""
    arguments = [VectorArg(dtype_dest, "dest"), VectorArg(dtype_src, "src")]
    return get_elwise_kernel(arguments, "dest[i] = src[i]", "copy")


@context_dependent_memoize
def get_axpbyz_kernel(
    dtype_x: DTypeLike,
    dtype_y: DTypeLike,
    dtype_z: DTypeLike,
    x_is_scalar: bool = False,
    y_is_scalar: bool = False,
) -> Function:
    """(a, x, b, y, z) sets z = a * x + b * y."""
    x, y = _cast(dtype_z, _element("x", x_is_scalar)), _cast(dtype_z, _element("y", y_is_scalar))
    first = ScalarArg(dtype_z, "a"), VectorArg(dtype_x, "x")
    second = ScalarArg(dtype_z, "b"), VectorArg(dtype_y, "y")
    return _map("axpbyz", f"a * {x} + b * {y}", dtype_z, *first, *second)


@context_dependent_memoize
def get_axpbz_kernel(dtype_x: DTypeLike, dtype_z: DTypeLike) -> Function:
    """(a, x, b, z) sets z = a * x + b."""
    inputs = ScalarArg(dtype_z, "a"), VectorArg(dtype_x, "x"), ScalarArg(dtype_z, "b")
    return _map("axpb", f"a * {_cast(dtype_z, 'x[i]')} + b", dtype_z, *inputs)


@context_dependent_memoize
def get_binary_op_kernel(
    dtype_x: DTypeLike,
    dtype_y: DTypeLike,
    dtype_z: DTypeLike,
    operator: str,
    x_is_scalar: bool = False,
    y_is_scalar: bool = False,
) -> Function:
    """(x, y, z) applies a C operator to two arrays."""
    x, y = _comparable(_element("x", x_is_scalar), dtype_x, _element("y", y_is_scalar), dtype_y)
    inputs = VectorArg(dtype_x, "x"), VectorArg(dtype_y, "y")
    return _map("binary_op", f"{x} {operator} {y}", dtype_z, *inputs)


@context_dependent_memoize
def get_scalar_op_kernel(
    dtype_x: DTypeLike, dtype_a: DTypeLike, dtype_y: DTypeLike, operator: str
) -> Function:
    """(x, a, y) applies a C operator to an array and a number."""
    x, a = _comparable("x[i]", dtype_x, "a", dtype_a)
    inputs = VectorArg(dtype_x, "x"), ScalarArg(dtype_a, "a")
    return _map("scalar_op", f"{x} {operator} {a}", dtype_y, *inputs)


@context_dependent_memoize
def get_rdivide_elwise_kernel(dtype_x: DTypeLike, dtype_z: DTypeLike) -> Function:
    """(x, y, z) divides the number y by the array x."""
    inputs = VectorArg(dtype_x, "x"), ScalarArg(dtype_z, "y")
    return _map("rdivide", f"y / {_cast(dtype_z, 'x[i]')}", dtype_z, *inputs)


@context_dependent_memoize
def get_unary_func_kernel(
    func_name: str, in_dtype: DTypeLike, out_dtype: DTypeLike | None = None
) -> Function:
    """(x, z) applies a C function."""
    out_dtype = in_dtype if out_dtype is None else out_dtype
    return _map("unary_func", f"{func_name}(x[i])", out_dtype, VectorArg(in_dtype, "x"))


@context_dependent_memoize
def get_binary_func_kernel(
    func: str, dtype_x: DTypeLike, dtype_y: DTypeLike, dtype_z: DTypeLike
) -> Function:
    """(x, y, z) applies a C function to two arrays."""
    inputs = VectorArg(dtype_x, "x"), VectorArg(dtype_y, "y")
    return _map("binary_func", f"{func}(x[i], y[i])", dtype_z, *inputs)


@context_dependent_memoize
def get_binary_func_scalar_kernel(
    func: str, dtype_x: DTypeLike, dtype_y: DTypeLike, dtype_z: DTypeLike
) -> Function:
    """(x, y, z) applies a C function to an array and the number y."""
    inputs = VectorArg(dtype_x, "x"), ScalarArg(dtype_y, "y")
    return _map("binary_func_scalar", f"{func}(x[i], y)", dtype_z, *inputs)


@context_dependent_memoize
def get_binary_minmax_kernel(
    func: str, dtype_x: DTypeLike, dtype_y: DTypeLike, dtype_z: DTypeLike, use_scalar: bool
) -> Function:
    """(x, y, z) takes the "min" or the "max". With `use_scalar`, y is a number."""
    common = np.result_type(dtype_x, dtype_y)
    x, y = _cast(common, "x[i]"), _cast(common, "y" if use_scalar else "y[i]")
    inputs = VectorArg(dtype_x, "x"), (ScalarArg if use_scalar else VectorArg)(dtype_y, "y")
    return _map("minmax", f"{func}({x}, {y})", dtype_z, *inputs)


@context_dependent_memoize
def get_pow_array_kernel(
    dtype_x: DTypeLike,
    dtype_y: DTypeLike,
    dtype_z: DTypeLike,
    is_base_array: bool,
    is_exp_array: bool,
) -> Function:
    """(x, y, z) sets z = x ** y, where x or y may be a number."""
    power = _power("x[i]" if is_base_array else "x", "y[i]" if is_exp_array else "y", dtype_z)
    base = (VectorArg if is_base_array else ScalarArg)(dtype_x, "x")
    exponent = (VectorArg if is_exp_array else ScalarArg)(dtype_y, "y")
    return _map("power", power, dtype_z, base, exponent)


@context_dependent_memoize
def get_pow_kernel(dtype: DTypeLike) -> Function:
    """(power, x, z) sets z = x ** power. PyCUDA has dropped it, but scikit-cuda calls it."""
    inputs = ScalarArg(dtype, "y"), VectorArg(dtype, "x")
    return _map("power", _power("x[i]", "y", dtype), dtype, *inputs)


@context_dependent_memoize
def get_fill_kernel(dtype: DTypeLike) -> Function:
    """(a, z) sets every element to a."""
    return _map("fill", "a", dtype, ScalarArg(dtype, "a"))


@context_dependent_memoize
def get_reverse_kernel(dtype: DTypeLike) -> Function:
    """(x, z) copies in reverse order."""
    return _map("reverse", "x[n - 1 - i]", dtype, VectorArg(dtype, "x"))


@context_dependent_memoize
def get_arange_kernel(dtype: DTypeLike) -> Function:
    """(z, start, step) sets z[i] = start + i * step."""
    arguments = VectorArg(dtype, "z"), ScalarArg(dtype, "start"), ScalarArg(dtype, "step")
    return get_elwise_kernel(arguments, f"z[i] = start + {_cast(dtype, 'i')} * step", "arange")


@context_dependent_memoize
def get_real_kernel(dtype: DTypeLike, real_dtype: DTypeLike) -> Function:
    """(x, z) takes the real parts."""
    return _map("real_part", "x[i].real()", real_dtype, VectorArg(dtype, "x"))


@context_dependent_memoize
def get_imag_kernel(dtype: DTypeLike, real_dtype: DTypeLike) -> Function:
    """(x, z) takes the imaginary parts."""
    return _map("imaginary_part", "x[i].imag()", real_dtype, VectorArg(dtype, "x"))


@context_dependent_memoize
def get_conj_kernel(dtype: DTypeLike, conj_dtype: DTypeLike) -> Function:
    """(x, z) takes the complex conjugates."""
    return _map("conjugate", "pycuda::conj(x[i])", conj_dtype, VectorArg(dtype, "x"))


@context_dependent_memoize
def get_fmod_kernel() -> Function:
    """(x, y, z) takes the remainders of floats."""
    return _map("fmod_kernel", "fmodf(x[i], y[i])", np.float32, *_floats("x", "y"))


@context_dependent_memoize
def get_modf_kernel() -> Function:
    """(x, whole, fraction) splits floats at the point."""
    return _map("modf_kernel", "modff(x[i], &whole[i])", np.float32, *_floats("x", "whole"))


@context_dependent_memoize
def get_frexp_kernel() -> Function:
    """(x, significand, exponent) splits floats. The exponents are floats too."""
    operation = "int power; significand[i] = frexpf(x[i], &power); exponent[i] = power"
    return get_elwise_kernel(_floats("x", "significand", "exponent"), operation, "frexp_kernel")


@context_dependent_memoize
def get_ldexp_kernel() -> Function:
    """(significand, exponent, z) undoes `get_frexp_kernel`."""
    return _map("ldexp_kernel", "ldexpf(x[i], (int)power[i])", np.float32, *_floats("x", "power"))


@context_dependent_memoize
def get_if_positive_kernel(crit_dtype: DTypeLike, dtype: DTypeLike) -> Function:
    """(criterion, then, else, z) chooses by whether the criterion is above 0."""
    inputs = VectorArg(crit_dtype, "c"), VectorArg(dtype, "x"), VectorArg(dtype, "y")
    return _map("if_positive", "c[i] > 0 ? x[i] : y[i]", dtype, *inputs)


@context_dependent_memoize
def get_where_kernel(crit_dtype: DTypeLike, dtype: DTypeLike) -> Function:
    """(criterion, then, else, z) chooses by whether the criterion is other than 0."""
    inputs = VectorArg(crit_dtype, "c"), VectorArg(dtype, "x"), VectorArg(dtype, "y")
    return _map("where", f"c[i] != {_cast(crit_dtype, '0')} ? x[i] : y[i]", dtype, *inputs)


@context_dependent_memoize
def get_logical_not_kernel(dtype_x: DTypeLike, dtype_out: DTypeLike) -> Function:
    """(x, z) sets z = (x == 0)."""
    is_zero = f"x[i] == {_cast(dtype_x, '0')}"
    return _map("logical_not", is_zero, dtype_out, VectorArg(dtype_x, "x"))


@context_dependent_memoize
def get_linear_combination_kernel(
    summand_descriptors: Sequence[tuple[bool, DTypeLike, DTypeLike]], dtype_z: DTypeLike
) -> tuple[Any, list[Any]]:
    """Return a prepared function for z = a0*x0 + a1*x1 + ..., and its texture references.

    A summand is (whether its factor is on the device, the factor's dtype, the vector's dtype). A
    factor on the device is bound to the next texture reference, and any other precedes its vector
    among the arguments. The last two arguments are z and the number of elements.
    """
    arguments: list[ScalarArg | VectorArg] = []
    textures, declarations, fetches = [], ["#include <pycuda-helpers.hpp>"], []
    for k, (on_device, factor, vector) in enumerate(summand_descriptors):
        if on_device:
            textures.append(f"tex_a{k}")
            declarations.append(f"texture<{dtype_to_ctype(factor, True)}, 1> tex_a{k};")
            fetches.append(f"{dtype_to_ctype(factor)} a{k} = fp_tex1Dfetch(tex_a{k}, 0);")
        else:
            arguments.append(ScalarArg(factor, f"a{k}"))
        arguments.append(VectorArg(vector, f"x{k}"))
    total = " + ".join(f"a{k} * x{k}[i]" for k in range(len(summand_descriptors)))
    module, function, _ = get_elwise_kernel_and_types(
        [*arguments, VectorArg(dtype_z, "z")],
        f"z[i] = {total}",
        "linear_combination",
        preamble="\n".join(declarations),
        loop_prep="\n".join(fetches),
    )
    return function, [module.get_texref(name) for name in textures]
