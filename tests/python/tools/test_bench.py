"""The benchmark works, and refuses figures that it should not trust. No time is asserted."""

import json
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.cpu
def test_every_row_gives_a_checked_figure(run_command, tmp_path):
    report = tmp_path / "bench.json"
    run_command(sys.executable, "-m", "bench", "--samples=1", "--json", report, cwd=ROOT)
    rows = json.loads(report.read_text())["rows"]
    assert len(rows) > 40
    assert all(row["figures"]["cupola"] > 0 for row in rows)


@pytest.mark.cpu
def test_wrong_merged_and_crashing_rows_fail_alone(run_python):
    done = run_python(
        f"""
        import os, sys
        sys.path.insert(0, {str(ROOT)!r})
        from bench.__main__ import main
        from bench.array_programs import Input, program
        from bench.model import Batch, Target, row

        def declare(name, work, calls=1):
            row(f"trial.{{name}}", name, Target(1), "us")(
                lambda lib, sizes: Batch(lambda a=lib.random(8): [work(lib, a)], calls)
            )

        declare("wrong", lambda lib, a: a + len(lib.name))
        declare("merged", lambda lib, a: a + 1, calls=2)
        declare("crashing", lambda lib, a: os._exit(3))
        declare("sound", lambda lib, a: a + 1)

        @program("trial.wrong_end", "", Target(1), lambda n: [Input((40, 3))])
        def wrong_at_the_end(xp, x):
            y = x + 1
            y[39:] = 0
            return y

        if __name__ == "__main__":
            sys.exit(main())
        """,
        "trial",
        status=1,
    )
    for words in ("relative error", "no work of their own", "status 3", "differs from NumPy"):
        assert words in done.stdout
    assert "4 failed, 1 with nothing" in done.stdout


def test_the_page_takes_the_last_run_of_a_row_and_keeps_other_tables(run_python, tmp_path):
    pytest.importorskip("matplotlib")
    page, paths = tmp_path / "page.md", []
    page.write_text("<!-- rows: old -->\n| kept |\n\n<!-- rows: new -->\n| stale |\n")
    for name, figure in (("a", 11), ("b", 22), ("a", 33)):
        row = {"name": f"new.{name}", "title": name, "unit": "ms", "figures": {"cupola": figure}}
        row |= {"target": {"factor": 1, "against": "jax"}, "ratio": None, "verdict": "-"}
        paths.append(str(tmp_path / f"{figure}.json"))
        Path(paths[-1]).write_text(json.dumps({"rows": [row]}))
    run_python(
        f"""
        import pathlib, sys
        sys.path.insert(0, {str(ROOT)!r})
        from bench.page import main
        main(*{paths}, page=pathlib.Path({str(page)!r}))
        """
    )
    text = page.read_text()
    assert all(words in text for words in ("| kept |", "| a | ms | 33 |", "| b | ms | 22 |"))
    assert "stale" not in text and "11" not in text
