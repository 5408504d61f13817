"""python -m cupola solve"""

import bz2
import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from cupola.__main__ import main
from cupola._cli.solve import _Progress
from sparse_cases import matrix_of, skewed, vector

CLEAN = """%%MatrixMarket matrix coordinate real symmetric
% a comment
3 3 5
1 1 4.0
2 1 -1.5e0
2 2 40
3 2 -1
3 3 4
"""
DENSE = np.array([[4, -1.5, 0], [-1.5, 40, -1], [0, -1, 4]])


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    Path("a.mtx").write_text(CLEAN)

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["cupola", "solve", *words])
        outcome = main()
        printed = "".join(capsys.readouterr())
        assert outcome == status, printed
        return printed

    return run


def read(name):
    return scipy.io.mmread(name, spmatrix=False).ravel()


def assert_solved(x, b=(1, 1, 1)):
    np.testing.assert_allclose(x, np.linalg.solve(DENSE, b), rtol=1e-12)


def test_from_the_shell_with_a_plot(run_command, tmp_path):
    pytest.importorskip("matplotlib")
    host, b = matrix_of("elements"), vector(360)
    with gzip.open(tmp_path / "mesh.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, host)
    scipy.io.mmwrite(tmp_path / "b.mtx", b[:, None])
    words = ["solve", "mesh.mtx.gz", "b.mtx", "--plot", "plot.svg"]
    done = run_command(sys.executable, "-m", "cupola", *words, cwd=tmp_path)
    assert done.stdout.startswith(f"360 unknowns, {host.nnz} entries: relative residual")
    assert "\r" not in done.stderr
    x = read(tmp_path / "mesh-solution.mtx")
    assert np.linalg.norm(b - host @ x) <= 1e-8 * np.linalg.norm(b)
    assert "tolerance" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n", "\n\n \n"),
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.rstrip() + " ",
        CLEAN.replace(" ", " \t").replace("\n", "\n "),
        CLEAN.replace("40", "+0.4D+02"),
        CLEAN.replace("comment", "Größe"),
        CLEAN.replace("2 1 -", "1 2 -").replace("3 2 -", "2 3 -"),
        CLEAN.replace("3 3 5", "3 3 6").replace("2 2 40", "2 2 15") + "2 2 25\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-1.5\n0\n40\n-1\n4\n",
    ],
    ids=range(13),
)
def test_other_spellings_of_one_matrix(solve, text):
    Path("a.mtx").write_bytes(text.encode())
    solve("a.mtx")
    assert_solved(read("a-solution.mtx"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.0", "4,5", "line 4 should hold a row, a column, one real value, but is '1 1 4,5'"),
        ("2 2 40", "2 2 40 1", "line 6 should hold"),
        ("2 2 40", "2 2.5", "line 6 should hold"),
        ("real", "integer", "line 4 should hold a row, a column, one integer value"),
        ("real", "complex", "line 4 should hold a row, a column, a real part, an imaginary part"),
        ("real", "quaternion", "must be real, complex"),
        ("symmetric", "skew-symmetric", "called skew-symmetric, but its diagonal has 4.0 in row 1"),
        ("3 3 5", "3 3", "line 3 should hold the numbers of rows"),
        ("3 3 5", "3 3 6", "Truncated"),
        ("3 3 5", "0 0 0", "no rows"),
        ("3 2 -1", "4 2 -1", "Line 7: Row index out of bounds"),
        ("3 2 -1", "1 2 -1.5", "both sides of the diagonal"),
        ("%%MatrixMarket", "", "banner"),
        (CLEAN, "", "banner"),
        ("3 3 5", "3 4 5", "not square"),
        ("symmetric\n% a comment\n3 3", "general\n3 4", "not square"),
        ("40", "NaN", "has a NaN"),
    ],
)
def test_bad_matrices(solve, old, new, message):
    Path("a.mtx").write_text(CLEAN.replace(old, new))
    assert message in solve("a.mtx", status=2)
    assert not Path("a-solution.mtx").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("symmetric", "general", "not symmetric"),
        ("40", "0", "zero on its diagonal"),
        ("40", "-40", "not positive definite"),
        ("-1.5e0", "99", "not positive definite: iteration"),
    ],
)
def test_what_cg_refuses_goes_to_gmres(solve, old, new, message):
    Path("a.mtx").write_text(CLEAN.replace(old, new))
    assert message in solve("a.mtx", "--method", "cg", status=2)
    exact = np.linalg.solve(scipy.io.mmread("a.mtx", spmatrix=False).toarray(), np.ones(3))
    for method, used in (("auto", "gmres"), ("bicgstab", "bicgstab")):
        assert f" s, by {used}\n" in solve("a.mtx", "--method", method)
        np.testing.assert_allclose(read("a-solution.mtx"), exact, rtol=1e-7)


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
@pytest.mark.parametrize(
    ("symmetry", "dense", "used"),
    [
        ("symmetric", [[2, 1], [1, 2]], "cg"),
        ("hermitian", [[2, 1j], [-1j, 3]], "cg"),
        ("hermitian", [[1, 2 + 3j], [2 - 3j, 1]], "gmres"),
        ("symmetric", [[2, 1j], [1j, 3 + 1j]], "gmres"),
        ("skew-symmetric", [[0, -2.5], [2.5, 0]], "gmres"),
        ("skew-symmetric", [[0, -2 - 1j], [2 + 1j, 0]], "gmres"),
        ("general", [[1, 2j], [3, 0]], "gmres"),
    ],
)
def test_the_method_follows_the_matrix(solve, form, symmetry, dense, used):
    scipy.io.mmwrite("a.mtx", form(dense), symmetry=symmetry)
    assert f"by {used}" in solve("a.mtx")
    np.testing.assert_allclose(read("a-solution.mtx"), np.linalg.solve(dense, [1, 1]), strict=True)


def test_a_hermitian_diagonal_is_real(solve):
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate complex hermitian\n1 1 1\n1 1 2 3")
    assert "its diagonal has (2+3j) in row 1" in solve("a.mtx", status=2)


def test_complex_vectors(solve):
    b = np.array([1 - 20j, 3, 0.5j])
    np.save("b.npy", b)
    np.savetxt("numpy.txt", b)
    Path("typed.txt").write_text("1-2.0D+01i\n3\n.5J\n")
    scipy.io.mmwrite("b.mtx", b[:, None])
    for name, x, load in [
        ("b.npy", "x.txt", lambda name: np.loadtxt(name, complex)),
        ("numpy.txt", "x.npy", np.load),
        ("typed.txt", "x.mtx", read),
        ("b.mtx", "x.mtx", read),
    ]:
        solve("a.mtx", name, "-o", x)
        assert_solved(load(x), b)
        assert "after 0 iterations" in solve("a.mtx", name, "--guess", x)
    solve("a.mtx", "--guess", "x.npy", "--dtype", "float32", "-o", "single.npy")
    assert np.load("single.npy").dtype == np.complex64


def test_restarts_and_a_singular_matrix(solve):
    scipy.io.mmwrite("a.mtx", skewed("poisson2d"))
    counts = [
        int(solve("a.mtx", *words).split("after ")[1].split()[0])
        for words in ([], ["--restart", "5"])
    ]
    assert counts[0] < counts[1]
    scipy.io.mmwrite("a.mtx", np.array([[1.0, -1], [-1, 1]]))
    assert "singular" in solve("a.mtx", status=1)


def test_formats_of_vectors(solve):
    np.save("b.npy", [1, 0, 2])
    Path("b.txt").write_bytes(b"\xef\xbb\xbf1\r\n\r\n0\r\n2e0")
    sparse_row = b"%%MatrixMarket matrix coordinate integer general\n1 3 2\n1 1 1\n1 3 2\n"
    Path("b.mtx.bz2").write_bytes(bz2.compress(sparse_row))
    for b, x, load in [
        ("b.npy", "x.txt", np.loadtxt),
        ("b.txt", "x.npy", np.load),
        ("b.mtx.bz2", "x.mtx.gz", read),
    ]:
        solve("a.mtx", b, "-o", x, "--preconditioner", "none")
        assert_solved(load(x), [1, 0, 2])
        assert "after 0 iterations" in solve("a.mtx", b, "--guess", x)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none.mtx", "none.mtx: No such file"),
        ("cut.mtx.gz", "cut.mtx.gz: Compressed file ended"),
        ("a.mtx a.mtx", "must hold one vector"),
        ("a.mtx short.txt", "3 rows, but the right-hand side has 2"),
        ("a.mtx commas.txt", "line 2 should hold one number"),
        ("a.mtx -o a.mtx", "in use"),
        ("a.mtx -o nowhere/x.mtx", "cannot write"),
        ("a.mtx --plot plot.doc", "end it in .png"),
        ("a.mtx --maxiter 0", "at least 1"),
        ("a.mtx --method gmres --restart 0", "restart must be at least 1"),
    ],
)
def test_bad_arguments(solve, words, message):
    if "--plot" in words:
        pytest.importorskip("matplotlib")
    Path("cut.mtx.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    Path("short.txt").write_text("1\n2\n")
    Path("commas.txt").write_text("1\n2,5\n3\n")
    assert message in solve(*words.split(), status=2)
    assert Path("a.mtx").read_text() == CLEAN


def test_without_convergence_the_best_is_written(solve):
    assert "did not converge in 1 iterations" in solve("a.mtx", "--maxiter", "1", status=1)
    assert 1e-3 < np.linalg.norm(1 - DENSE @ read("a-solution.mtx")) < 1


def test_progress_on_a_terminal_and_interruption(solve, monkeypatch):
    host = matrix_of("poisson2d")
    scipy.io.mmwrite("a.mtx", host)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    show = _Progress.__call__

    def press_control_c(*arguments):
        show(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(_Progress, "__call__", press_control_c)
    printed = solve("a.mtx", status=130)
    residual = np.linalg.norm(1 - host @ read("a-solution.mtx")) / 23
    assert f"\riteration 32: relative residual {residual:.2e}" in printed
    assert "--guess a-solution.mtx" in printed
