"""The exceptions and the warning that cupola and pycuda raise.

PyCUDA's programs catch LogicError or LaunchError where new ones catch ValueError or LookupError,
so the classes that are raised derive from both.
"""

from __future__ import annotations

import builtins

__all__ = [
    "CompileError",
    "CupolaWarning",
    "DeviceError",
    "Error",
    "InvalidValueError",
    "KernelError",
    "LaunchError",
    "LogicError",
    "MissingLibraryError",
    "NotFoundError",
    "OutOfMemoryError",
    "UnsupportedError",
]


class Error(Exception):
    """The base of Cupola's exceptions."""

    code: int = 0
    """The driver's CUresult, or 0 where the driver was not involved."""


class LogicError(Error):
    """A call that cannot work as it was made, such as one on freed memory."""


class LaunchError(Error):
    """A kernel could not start, or failed while it ran."""


class KernelError(LaunchError, LogicError):
    """A kernel was refused or faulted. PyCUDA raises either base class for these."""


class DeviceError(Error, builtins.RuntimeError):
    """A failure whose cause is the machine, not the program."""


class MissingLibraryError(DeviceError):
    """A library that is opened on first use is not installed."""


class OutOfMemoryError(Error, builtins.MemoryError):
    """Device or pinned memory ran out. The program can go on."""


class InvalidValueError(LogicError, ValueError):
    """An argument has an unusable value or shape."""


class NotFoundError(LogicError, LookupError):
    """There is no such kernel, variable or device."""


class UnsupportedError(LogicError, NotImplementedError):
    """This device or CUDA version cannot do what was asked."""


class CompileError(Error):
    """Source does not compile or link. `stderr` holds the compiler's own text."""

    def __init__(
        self,
        msg: str,
        command_line: list[str] | None = None,
        stdout: str | None = None,
        stderr: str | None = None,
    ) -> None:
        super().__init__(msg, command_line, stdout, stderr)
        self.msg = msg
        self.command_line = command_line or []
        self.stdout = stdout
        self.stderr = stderr

    def __str__(self) -> str:
        output = (text.strip() for text in (self.stdout, self.stderr) if text)
        return "\n".join([self.msg, *(text for text in output if text not in self.msg)])


class _NeedsGpuError(UnsupportedError):
    """One of NVIDIA's libraries was needed on the CPU device, where NumPy can stand in."""


class CupolaWarning(UserWarning):
    """Something works, but probably not as was meant."""


_CLASS_OF_STATUS: dict[str, type[BaseException]] = {
    "VALUE": InvalidValueError,
    "TYPE": TypeError,
    "INDEX": IndexError,
    "OVERFLOW": OverflowError,
    "OUT_OF_MEMORY": OutOfMemoryError,
    "NOT_FOUND": NotFoundError,
    "MISSING_LIBRARY": MissingLibraryError,
    "LAUNCH": KernelError,
    "UNSUPPORTED": UnsupportedError,
    "NEEDS_GPU": _NeedsGpuError,
    "IO": DeviceError,
    "INTERRUPTED": KeyboardInterrupt,
}

# CUresults that no change to the program cures: no device or driver, a failed unmap, no binary for
# the GPU, an ECC error, a missing file, work not yet finished, a broken installation, unknown.
_CODES_OF_THE_MACHINE = frozenset({34, 35, 46, 100, 206, 209, 214, 301, 600, 802, 803, 804, 999})


def _from_status(status: str, message: str, log: str, code: int) -> BaseException:
    """Return the exception for a failed call of the C library. The extension calls this."""
    kind = status.removeprefix("CUPOLA_ERROR_")
    error: BaseException
    if kind == "AXIS":
        from numpy.exceptions import AxisError

        error = AxisError(message)
    elif kind == "LINALG":
        from numpy.linalg import LinAlgError

        error = LinAlgError(message)
    elif kind == "COMPILE":
        error = CompileError(message, stdout="", stderr=log)
    elif code in _CODES_OF_THE_MACHINE and kind not in ("MISSING_LIBRARY", "LAUNCH"):
        error = DeviceError(message)
    else:
        error = _CLASS_OF_STATUS.get(kind, LogicError)(message)
    if isinstance(error, Error):
        error.code = code
    return error


for _class in list(globals().values()):
    if isinstance(_class, type) and _class.__module__ == __name__:
        _class.__module__ = "cupola"
