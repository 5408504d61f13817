"""An inner product whose value is fetched without waiting."""

from __future__ import annotations

from typing import Any

from .. import driver, gpuarray


class AsyncInnerProduct:
    """Starts the inner product of `a` and `b`. `gpu_result` holds it on the device."""

    def __init__(self, a: Any, b: Any, pagelocked_allocator: Any) -> None:
        self.gpu_result = gpuarray.dot(a, b)
        allocate = pagelocked_allocator or driver.pagelocked_empty
        self._on_host = allocate((1,), self.gpu_result.dtype)
        self.gpu_result.reshape(1).get_async(ary=self._on_host)
        self._arrived = driver.Event(driver.event_flags.DISABLE_TIMING)
        self._arrived.record()

    def get_host_result(self) -> Any:
        """Return the value, or None if it has not arrived yet."""
        return self._on_host[0] if self._arrived.query() else None
