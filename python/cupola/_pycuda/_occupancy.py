"""A device's limits, and how many blocks of a kernel fit within them."""

from __future__ import annotations

from cupola.errors import InvalidValueError

from ._driver_api.context import Context, Device

_CACHE_LINE_BYTES = 128
_WARP_REGISTER_UNIT = 256


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


class DeviceData:
    """The limits of one multiprocessor of `dev`, or of the current device."""

    def __init__(self, dev: Device | None = None) -> None:
        device = Context.get_device() if dev is None else dev
        self.max_threads: int = device.max_threads_per_block
        self.warp_size: int = device.warp_size
        self.warps_per_mp: int = device.max_threads_per_multiprocessor // self.warp_size
        self.thread_blocks_per_mp: int = device.max_blocks_per_multiprocessor
        self.registers: int = device.max_registers_per_block
        self.shared_memory: int = device.max_shared_memory_per_block
        self.smem_granularity = self.warp_size
        self.smem_alloc_granularity = 128 if device.compute_capability() >= (8, 0) else 256

    def align_bytes(self, word_size: int = 4) -> int:
        """Return the alignment at which accesses of `word_size` bytes coalesce."""
        if word_size not in (4, 8, 16):
            raise InvalidValueError(f"words have 4, 8 or 16 bytes, not {word_size}")
        return min(word_size * self.warp_size // 2, _CACHE_LINE_BYTES)

    def align(self, bytes: int, word_size: int = 4) -> int:
        """Round a size in bytes up to that alignment."""
        return _round_up(bytes, self.align_bytes(word_size))

    def align_words(self, word_size: int) -> int:
        """Return that alignment in words."""
        return self.align_bytes(word_size) // word_size

    def align_dtype(self, elements: int, dtype_size: int) -> int:
        """Round a number of elements up to that alignment."""
        return _round_up(elements, self.align_words(dtype_size))

    def coalesce(self, thread_count: int) -> int:
        """Round a number of threads up to whole half-warps."""
        return _round_up(thread_count, self.warp_size // 2)

    @staticmethod
    def make_valid_tex_channel_count(size: int) -> int:
        """Round a number of channels up to 1, 2 or 4."""
        if size > 4:
            raise InvalidValueError(f"a texel has at most 4 channels, not {size}")
        return 4 if size == 3 else max(size, 1)


class OccupancyRecord:
    """How many blocks of `threads` run on one multiprocessor, and what limits that."""

    def __init__(
        self, devdata: DeviceData, threads: int, shared_mem: int = 0, registers: int = 0
    ) -> None:
        if not 1 <= threads <= devdata.max_threads:
            raise InvalidValueError(
                f"a block has 1 to {devdata.max_threads} threads, not {threads}"
            )
        warps = -(-threads // devdata.warp_size)
        limits = {"device": devdata.thread_blocks_per_mp, "warps": devdata.warps_per_mp // warps}
        if registers:
            per_warp = _round_up(registers * devdata.warp_size, _WARP_REGISTER_UNIT)
            limits["regs"] = devdata.registers // (per_warp * warps)
        if shared_mem:
            per_block = _round_up(shared_mem, devdata.smem_alloc_granularity)
            limits["smem"] = devdata.shared_memory // per_block
        self.limited_by = min(limits, key=limits.__getitem__)
        self.tb_per_mp = limits[self.limited_by]
        if self.tb_per_mp == 0:
            raise InvalidValueError(f"one such block needs more {self.limited_by} than there are")
        self.warps_per_mp = self.tb_per_mp * warps
        self.occupancy = self.warps_per_mp / devdata.warps_per_mp
