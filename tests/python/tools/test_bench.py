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
        from bench.model import Batch, Target, row

        def declare(name, work, calls=1):
            row(f"trial.{{name}}", name, Target(1), "us")(
                lambda lib, sizes: Batch(lambda a=lib.random(8): [work(lib, a)], calls)
            )

        declare("wrong", lambda lib, a: a + len(lib.name))
        declare("merged", lambda lib, a: a + 1, calls=2)
        declare("crashing", lambda lib, a: os._exit(3))
        declare("sound", lambda lib, a: a + 1)
        if __name__ == "__main__":
            sys.exit(main())
        """,
        "trial",
        status=1,
    )
    for words in ("relative error", "no work of their own", "status 3", "3 failed, 1 with nothing"):
        assert words in done.stdout
