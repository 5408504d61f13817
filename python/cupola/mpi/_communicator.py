"""Messages and collectives on device arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

import cupola
from cupola import _core
from cupola._arrays.dtypes import is_narrow_float, kind_of
from cupola._foreign import view_of_foreign
from cupola.mpi._routes import Direct, Staged
from cupola.mpi._setup import is_cuda_aware

_OPERATIONS = {"sum": MPI.SUM, "prod": MPI.PROD, "min": MPI.MIN, "max": MPI.MAX}
_BOOLEAN_OPERATIONS = {"sum": MPI.LOR, "prod": MPI.LAND, "min": MPI.LAND, "max": MPI.LOR}


class _Header(NamedTuple):
    """Precedes the elements, so that a mismatch is an error and not a hang."""

    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, array: cupola.Array) -> _Header:
        return cls(array.shape, array.dtype)

    def __str__(self) -> str:
        return f"{self.dtype} of shape {self.shape}"


def _on_device(array: Any) -> cupola.Array:
    """Views any device array as ours, and puts the current stream behind the work on it."""
    view = cupola.asarray(array) if isinstance(array, cupola.Array) else view_of_foreign(array)
    if view is None:
        raise TypeError(
            f"expected a device array, not {type(array).__name__}; mpi4py itself sends host data"
        )
    _core.follow_array(view)
    return view


def _bytes(array: cupola.Array) -> cupola.Array:
    """The elements in C order: a view where there is one, and otherwise a copy."""
    dense = array if array.flags.c_contiguous else array.copy(order="C")
    return dense.reshape(-1).view(np.uint8)


class Communicator:
    """Moves device arrays, of any layout, between the ranks of `comm` or else of the whole job.

    A call first waits for the work that is queued on its arrays, on any stream, and its results
    are complete when it returns. Creating one is collective, and one thread at a time may use it.
    Device addresses go to MPI if `cuda_aware`, which by default is what all ranks' libraries say.
    """

    def __init__(self, comm: MPI.Comm | None = None, *, cuda_aware: bool | None = None) -> None:
        # Duplicates keep the program's own messages, its arrays, and our collectives apart.
        self._messages = (MPI.COMM_WORLD if comm is None else comm).Dup()
        self._comm = self._messages.Dup()
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size
        aware = is_cuda_aware() if cuda_aware is None else cuda_aware
        self.cuda_aware: bool = all(self._comm.allgather(aware))
        self._route: Direct | Staged = Direct() if self.cuda_aware else Staged()

    def close(self) -> None:
        """Free the communicator. All ranks must call it, or none."""
        self._messages.free()
        self._comm.free()

    def send(self, array: Any, dest: int, tag: int = 0) -> None:
        """Send an array. As with MPI_Send, this may wait until `dest` receives."""
        if tag == MPI.ANY_TAG:
            raise ValueError("MPI.ANY_TAG is for receiving; send with a tag of 0 or more")
        self.sendrecv(array, dest, None, MPI.PROC_NULL, tag)

    def recv(self, out: Any = None, source: int = MPI.ANY_SOURCE, tag: int = 0) -> Any:
        """Receive into `out`, which must have the message's shape and dtype, or a new array.

        `source` may be MPI.ANY_SOURCE, and `tag` MPI.ANY_TAG.
        """
        return self.sendrecv(None, MPI.PROC_NULL, out, source, tag)

    def sendrecv(self, array: Any, dest: int, out: Any, source: int, tag: int = 0) -> Any:
        """Send and receive at once, which cannot deadlock. Either rank may be MPI.PROC_NULL.

        With MPI.ANY_TAG it sends under tag 0.
        """
        return self._exchange(self._messages, array, dest, out, source, tag)

    def _exchange(
        self, comm: MPI.Comm, array: Any, dest: int, out: Any, source: int, tag: int = 0
    ) -> Any:
        outgoing = None if dest == MPI.PROC_NULL else _on_device(array)
        target = None if out is None or source == MPI.PROC_NULL else _on_device(out)
        if outgoing is not None and target is not None and _core.may_overlap(outgoing, target):
            outgoing = outgoing.copy()
        status = MPI.Status()
        sent = None if outgoing is None else _Header.of(outgoing)
        send_tag = 0 if tag == MPI.ANY_TAG else tag
        header = comm.sendrecv(sent, dest, send_tag, None, source, tag, status)
        pieces = () if outgoing is None else self._route.read(_bytes(outgoing))

        def move(spaces: Iterable) -> None:
            for piece, space in zip_longest(pieces, spaces):
                requests = []
                if space is not None:
                    requests.append(comm.Irecv([space, MPI.BYTE], status.source, status.tag))
                if piece is not None:
                    requests.append(comm.Isend([piece, MPI.BYTE], dest, send_tag))
                MPI.Request.Waitall(requests)

        if header is None:
            move(())
            return out
        with self._receiving(header, target) as incoming:
            move(self._route.write(_bytes(incoming)))
        return incoming if out is None else out

    @contextlib.contextmanager
    def _receiving(self, header: _Header, out: cupola.Array | None) -> Iterator[cupola.Array]:
        """Gives a C-ordered array to fill. What does not fit `out` is taken, and then refused."""
        is_dense = out is not None and out.flags.c_contiguous and out.flags.writeable
        if out is not None and is_dense and _Header.of(out) == header:
            dense = out
        else:
            dense = cupola.empty(header.shape, dtype=header.dtype)
        yield dense
        if out is not None and out is not dense:
            if _Header.of(out) != header:
                raise ValueError(f"received {header}, which does not fit {_Header.of(out)}")
            out[...] = dense
        cupola.current_stream().synchronize()

    def _agree(self, array: cupola.Array, *details: object) -> _Header:
        calls = self._comm.allgather((_Header.of(array), *details))
        for rank, call in enumerate(calls):
            if call != calls[0]:
                first, other = (", ".join(map(str, parts)) for parts in (calls[0], call))
                raise ValueError(f"rank 0 gave {first}, but rank {rank} gave {other}")
        return calls[0][0]

    def broadcast(self, array: Any = None, root: int = 0) -> Any:
        """Copy the root's array into every other rank's, or into a new one where that is None."""
        view = None if array is None else _on_device(array)
        mine = _Header.of(view) if self.rank == root and view is not None else None
        header = self._comm.bcast(mine, root)
        if header is None:
            raise TypeError(f"the root, rank {root}, gave no array to broadcast")
        if self.rank == root and view is not None:
            for piece in self._route.read(_bytes(view)):
                self._comm.Bcast([piece, MPI.BYTE], root)
            return array
        with self._receiving(header, view) as incoming:
            for space in self._route.write(_bytes(incoming)):
                self._comm.Bcast([space, MPI.BYTE], root)
        return incoming if array is None else array

    def allreduce(self, array: Any, op: str = "sum", out: Any = None) -> Any:
        """Combine the ranks' arrays element by element: "sum", "prod", "min" or "max".

        The result keeps the dtype, and goes to `out`, which may be `array`, or to a new array.
        """
        view = _on_device(array)
        header = self._agree(view, op)
        kind = kind_of(header.dtype)
        if op not in _OPERATIONS:
            raise ValueError(f"op is {op!r}; choose from {', '.join(_OPERATIONS)}")
        if kind not in "biufc" or (kind == "c" and op in ("min", "max")):
            raise TypeError(f"MPI has no {op} of {header.dtype}")
        operation = (_BOOLEAN_OPERATIONS if kind == "b" else _OPERATIONS)[op]
        target = None if out is None else _on_device(out)
        with self._receiving(header, target) as result:
            if is_narrow_float(header.dtype):  # which MPI lacks
                result[...] = self.allreduce(view.astype(np.float32), op)
            else:
                self._reduce_pieces(view, result, operation)
        return result if out is None else out

    def _reduce_pieces(self, array: cupola.Array, result: cupola.Array, operation: Any) -> None:
        if _core.may_overlap(array, result):
            array = array.copy()
        datatype = MPI.Datatype.fromcode(array.dtype.char)
        pieces, spaces = self._route.read(_bytes(array)), self._route.write(_bytes(result))
        for piece, space in zip_longest(pieces, spaces):
            self._comm.Allreduce([piece, datatype], [space, datatype], operation)

    def gather(self, array: Any, root: int = 0) -> cupola.Array | None:
        """Return the ranks' arrays joined along axis 0 on the root, and None elsewhere.

        They may differ in that axis only. 0-d arrays become a vector.
        """
        view = _on_device(array)
        view = view.reshape(view.shape or (1,))
        headers = self._comm.allgather(_Header.of(view))
        for rank, header in enumerate(headers):
            if (header.shape[1:], header.dtype) != (headers[0].shape[1:], headers[0].dtype):
                raise ValueError(f"cannot join rank 0's {headers[0]} and rank {rank}'s {header}")
        if self.rank != root:
            for piece in self._route.read(_bytes(view)):
                self._comm.Send([piece, MPI.BYTE], root)
            return None
        ends = np.cumsum([0, *(header.shape[0] for header in headers)]).tolist()
        with self._receiving(_Header((ends[-1], *view.shape[1:]), view.dtype), None) as whole:
            whole[ends[root] : ends[root + 1]] = view
            for rank in set(range(self.size)) - {root}:
                for space in self._route.write(_bytes(whole[ends[rank] : ends[rank + 1]])):
                    self._comm.Recv([space, MPI.BYTE], rank)
        return whole

    def exchange_halos(
        self, array: Any, width: int = 1, axis: int = 0, *, periodic: bool = False
    ) -> None:
        """Fill the `width` outer layers at each end of `axis` from the neighbours' inner ones.

        The neighbours are those along `axis` if the communicator is Cartesian, and otherwise the
        next ranks, in a ring if `periodic`. An end with no neighbour keeps its values.
        """
        view = cupola.moveaxis(_on_device(array), axis, 0)
        if not 0 < 3 * width <= view.shape[0]:
            raise ValueError(
                f"halos of width {width} need a positive width and {3 * width} layers, "
                f"and axis {axis} has {view.shape[0]}"
            )
        if isinstance(self._comm, MPI.Cartcomm):
            before, after = self._comm.Shift(axis % view.ndim, 1)
        else:
            before, after = (
                rank % self.size if periodic or 0 <= rank < self.size else MPI.PROC_NULL
                for rank in (self.rank - 1, self.rank + 1)
            )
        self._exchange(self._comm, view[width : 2 * width], before, view[-width:], after)
        self._exchange(self._comm, view[-2 * width : -width], after, view[:width], before)
