"""Devices, and which one a thread works on."""

from __future__ import annotations

import operator

from cupola import _core
from cupola._allocation import available_memory
from cupola._attributes import device_attribute
from cupola._core import synchronize
from cupola.errors import NotFoundError

__all__ = ["Device", "current_device", "devices", "set_device", "synchronize"]

_primary_contexts: dict[int, _core.Context] = {}


class Device:
    """A GPU, or the built-in CPU device. `with device:` makes it the thread's current one.

    Without an index it is the current device.
    """

    def __init__(self, index: int | None = None) -> None:
        self.index = _current_index() if index is None else operator.index(index)
        facts = _core.describe_device(self.index)
        self.name: str = facts["name"]
        self.pci_bus_id: str = facts["pci_bus_id"]
        self.total_memory: int = facts["total_memory"]
        self.compute_capability: tuple[int, int] = facts["compute_capability"]
        self.multiprocessors: int = facts["multiprocessors"]
        self.is_cpu: bool = facts["is_cpu"]

    def attribute(self, name: str) -> int:
        """Return one of CUDA's device attributes, such as "max_threads_per_block"."""
        if name.upper() not in device_attribute.names:
            raise NotFoundError(f"CUDA has no device attribute named {name!r}")
        return _core.device_attribute(self.index, device_attribute.names[name.upper()])

    def available_memory(self) -> int:
        """Return the bytes that are free, or held unused by the default pool."""
        with self:
            return available_memory()

    def synchronize(self) -> None:
        """Wait for all work on this device."""
        if self.index == _current_index():
            _core.synchronize()
        else:
            with self:
                _core.synchronize()

    def __enter__(self) -> Device:
        context = _primary_context(self.index)
        # Pending work may take long to compile, and Ctrl-C must strike before the push.
        _core.flush()
        context.push()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            _core.flush()
        finally:
            _core.pop_context()

    def __eq__(self, other: object) -> bool:
        return self.index == other.index if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return self.index

    def __repr__(self) -> str:
        return f"<cupola.Device {self.index}: {self.name}>"


def _current_index() -> int:
    context = _core.peek_context()
    return context.device if context else _core.default_device()


def _primary_context(index: int) -> _core.Context:
    context = _primary_contexts.get(index)
    if context is None or not context.is_alive:
        context = _primary_contexts[index] = _core.primary_context(index)
    return context


def devices() -> list[Device]:
    """Return the GPUs or, where there is no NVIDIA driver, the CPU device."""
    return [Device(index) for index in range(_core.device_count())]


def current_device() -> Device:
    """Return the device on which this thread's new arrays and modules are made."""
    return Device()


def set_device(device: Device | int) -> None:
    """Make `device` current for this thread, and for threads that have not used one yet."""
    index = device.index if isinstance(device, Device) else operator.index(device)
    context = _primary_context(index)
    _core.set_default_device(index)
    if _core.peek_context():
        _core.pop_context()
    context.push()
