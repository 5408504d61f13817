"""Solve A x = b iteratively, for a Matrix Market file."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import cupola

NOT_CONVERGED, BAD_INPUT, INTERRUPTED = 1, 2, 130
# GMRES stalls less with long cycles, so they are as long as a basis of this many elements allows.
BASIS_ELEMENTS, MIN_RESTART, MAX_RESTART = 2**24, 30, 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("matrix", type=Path, help="square, real or complex; may end in .gz or .bz2")
    add("b", type=Path, nargs="?", help="Matrix Market, .npy, or a number a line (default: ones)")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="for x: .npy, .txt or Matrix Market (default: NAME-solution.mtx, in this folder)",
    )
    add(
        "--method",
        choices=("auto", "cg", "gmres", "bicgstab"),
        default="auto",
        help="default: auto, which is cg for a positive definite matrix and otherwise gmres",
    )
    add("--restart", type=int, help="iterations of gmres between restarts (default: 30 to 200)")
    add("--guess", type=Path, metavar="FILE", help="a vector to start from")
    add("--rtol", type=float, help="relative tolerance (default: 1e-8, or 1e-4 for float32)")
    add("--atol", type=float, default=0.0, help="absolute tolerance (default: 0)")
    add("--maxiter", type=int, help="limit of iterations (default: ten for each unknown)")
    add("--preconditioner", choices=("jacobi", "none"), default="jacobi", help="default: jacobi")
    add(
        "--dtype",
        choices=("float64", "float32"),
        default="float64",
        help="the precision, of complex numbers too (default: float64)",
    )
    add("--plot", type=Path, metavar="FILE", help="draw the convergence, as .png, .svg or .pdf")


class _Progress:
    """A line on the terminal that is rewritten as the solve goes, and the latest iterate."""

    def __init__(self, norm_of_b: float) -> None:
        self.norm_of_b, self.shown_at = norm_of_b, 0.0
        self.x: cupola.Array | None = None

    def __call__(self, iteration: int, residual: float, x: cupola.Array) -> None:
        self.x = x
        if time.monotonic() - self.shown_at > 0.1:
            self.shown_at = time.monotonic()
            self.show(f"iteration {iteration}: relative residual {residual / self.norm_of_b:.2e}")

    @staticmethod
    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _import_optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ValueError(f'this needs {error.name}: pip install "cupola[solve]"') from error


def _check_writable(path: Path, inputs: list[Path | None]) -> None:
    """So that a long solve is not lost to a slip in a name."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}; name a file in a folder that exists and allows it")
    if any(other and other.resolve() == path.resolve() for other in inputs):
        raise ValueError(f"{path} is in use for something else; choose another name")


def _blank_figure(path: Path) -> Any:
    figure = _import_optional("matplotlib.figure").Figure(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"cannot tell the format of {path}; end it in .png, .svg or .pdf")
    return figure


def _plot(figure: Any, title: str, residuals: np.ndarray[Any, Any], target: float) -> None:
    axes = figure.subplots()
    axes.plot(residuals, label="residual")
    if target > 0:
        axes.axhline(target, color="grey", linestyle="--", label="tolerance")
    axes.set(title=title, xlabel="iteration", ylabel="‖b - A x‖ / ‖b‖")
    axes.set_yscale("log" if residuals.any() else "linear")
    axes.grid(alpha=0.3)
    axes.legend()


def _dtype_for(precision: str, *inputs: Any) -> np.dtype[Any]:
    is_complex = any(given is not None and given.dtype.kind == "c" for given in inputs)
    return np.result_type(precision, np.complex64 if is_complex else precision)


class _Method:
    """The choice of a solver. `name` is the one that ran last."""

    def __init__(self, arguments: argparse.Namespace, matrix: cupola.sparse.SparseMatrix) -> None:
        self.arguments, self.matrix, self.name = arguments, matrix, arguments.method
        if self.name == "auto":
            may_be_definite = matrix.is_hermitian and bool((matrix.diagonal().real > 0).all())
            self.name = "cg" if may_be_definite else "gmres"

    def __call__(self, b: Any, guess: Any, **options: Any) -> cupola.sparse.Solution:
        if self.name == "cg":
            try:
                return cupola.sparse.cg(self.matrix, b, guess, **options)
            except ValueError:
                # Only iterating shows that a matrix is indefinite. Any other fault comes up again.
                if self.arguments.method != "auto":
                    raise
                self.name = "gmres"
        # Without checks, Jacobi's preconditioner passes over zeros on the diagonal.
        if self.name == "bicgstab":
            return cupola.sparse.bicgstab(self.matrix, b, guess, check=False, **options)
        restart = self.arguments.restart
        if restart is None:
            restart = min(max(BASIS_ELEMENTS // self.matrix.shape[0], MIN_RESTART), MAX_RESTART)
        return cupola.sparse.gmres(self.matrix, b, guess, restart=restart, check=False, **options)


def _solve(arguments: argparse.Namespace) -> int:
    files = _import_optional("cupola._cli.matrix_files")
    name = arguments.matrix.name.removesuffix(".gz").removesuffix(".bz2")
    output = arguments.output or Path(f"{Path(name).stem}-solution.mtx")
    _check_writable(output, [arguments.matrix, arguments.b])
    if arguments.plot:
        _check_writable(arguments.plot, [arguments.matrix, arguments.b, output])
        figure = _blank_figure(arguments.plot)
    _Progress.show(f"reading {arguments.matrix}")
    entries = files.read_matrix(arguments.matrix)
    matrix = cupola.sparse.SparseMatrix(entries, _dtype_for(arguments.dtype, entries))
    del entries
    method = _Method(arguments, matrix)
    b = files.read_vector(arguments.b) if arguments.b else np.ones(matrix.shape[0])
    guess = files.read_vector(arguments.guess) if arguments.guess else None
    rtol = arguments.rtol
    if rtol is None:
        rtol = 1e-8 if arguments.dtype == "float64" else 1e-4

    norm_of_b = float(np.hypot.reduce(abs(b + 0.0), dtype=np.float64, initial=0)) or 1.0
    progress, failure, start = _Progress(norm_of_b), None, time.perf_counter()
    try:
        solution = method(
            b.astype(_dtype_for(arguments.dtype, b, guess)),
            guess,
            rtol=rtol,
            atol=arguments.atol,
            maxiter=arguments.maxiter,
            preconditioner=None if arguments.preconditioner == "none" else "jacobi",
            callback=progress,
            callback_interval=32,
        )
    except cupola.sparse.ConvergenceError as error:
        assert error.solution
        solution, failure = error.solution, error
    except KeyboardInterrupt:
        if progress.x is not None:
            files.write_vector(output, progress.x.get())
            _complain(f"interrupted; go on with --guess {output}")
        raise
    seconds = time.perf_counter() - start

    _Progress.show("")
    files.write_vector(output, solution.x.get())
    print(
        f"{matrix.shape[0]} unknowns, {matrix.nnz} entries: relative residual "
        f"{solution.residual / norm_of_b:.2e} after {solution.iterations} iterations, "
        f"in {seconds:.3g} s, by {method.name}\nwrote {output}"
    )
    if arguments.plot:
        _plot(
            figure,
            f"{name}, by {method.name}",
            solution.history / norm_of_b,
            max(rtol, arguments.atol / norm_of_b),
        )
        figure.savefig(arguments.plot)
        print(f"wrote {arguments.plot}")
    if failure:
        _complain(f"{failure}. {output} holds the best solution so far")
        if method.name == "gmres":
            _complain("a larger --restart, or --method bicgstab, may do better")
    return NOT_CONVERGED if failure else 0


def _complain(problem: object) -> None:
    _Progress.show("")
    print(f"cupola: {problem}", file=sys.stderr)


def main(arguments: argparse.Namespace) -> int:
    """Solve, write the files, and return the exit status."""
    try:
        return _solve(arguments)
    except (ValueError, OSError, cupola.Error) as error:
        _complain(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
