"""Which device a program works on unless it says otherwise."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

from cupola import _core
from cupola.errors import DeviceError, Error, InvalidValueError

_ContextT = TypeVar("_ContextT")

# What `initialize` has made current.
initial_context: _core.Context


def chosen_number() -> int | None:
    """The number in $CUDA_DEVICE, or else in ~/.cuda-device."""
    origin, text = "CUDA_DEVICE", os.environ.get("CUDA_DEVICE")
    if not text:
        origin = os.path.expanduser("~/.cuda-device")
        with contextlib.suppress(OSError), open(origin, encoding="utf-8") as file:
            text = file.read()
    try:
        return int(text) if text else None
    except ValueError:
        raise InvalidValueError(f"{origin} must hold a device's number, not {text!r}") from None


def make_context(make: Callable[[int], _ContextT]) -> _ContextT:
    """Apply `make` to the number that the user chose, or else to the first for which it works."""
    number = chosen_number()
    if number is not None:
        return make(number)
    failures = []
    for number in range(_core.device_count()):
        try:
            return make(number)
        except Error as error:
            failures.append(f"device {number}: {error}")
    raise DeviceError("\n".join(["no device gives a context", *failures]))


def push_primary_context() -> _core.Context:
    """Make the default device's primary context current."""
    context = make_context(_core.primary_context)
    context.push()
    return context


def initialize() -> None:
    """Do what importing pycuda.autoinit does."""
    global initial_context
    initial_context = push_primary_context()
    # Threads that have no context of their own then work on the same device.
    _core.set_default_device(initial_context.device)
