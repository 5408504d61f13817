"""The check of the C code's shape finds what is planted in a small tree."""

import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[3] / ".ci/check_layers.py"
CLEAN = {
    "include/cupola/graph.h": "void cupola_graph_end(void);\n",
    "src/base/lock.h": "typedef struct cpl_lock {\n    int held;\n} cpl_lock;\n",
    "src/runtime/stream/stream.h": '#include "base/lock.h"\n',
    "src/runtime/graph/graph.h": "",
    "src/runtime/graph/graph.c": (
        '#include "runtime/stream/stream.h"\nvoid cupola_graph_end(void) {\n}\n'
    ),
}


@pytest.fixture
def check(run_command, tmp_path):
    def run(planted):
        for name, text in {**CLEAN, **planted}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return run_command(sys.executable, CHECK, tmp_path, status=1 if planted else 0).stderr

    return run


def test_a_clean_tree_passes(check):
    assert check({}) == ""


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        ("src/runtime/stream/a.c", '#include "runtime/graph/graph.h"\n', "a cycle"),
        ("src/runtime/stream/a.c", "static void f(void) {\n    cupola_graph_end();\n}", "a cycle"),
        ("src/layout/a.c", '#include "runtime/graph/graph.h"\n', "layer layout must not use"),
        ("src/runtime/a.c", "struct cpl_lock {\n    char c;\n};\n", "cpl_lock is defined in"),
        ("src/extras/a.c", "", "not in the list of layers"),
        ("python/ext/a.c", '#include "base/lock.h"\n', "must not include base/lock.h"),
        ("src/base/a.c", "#include <Python.h>\n", "must not include Python.h"),
    ],
)
def test_a_planted_fault_is_found(check, path, text, complaint):
    assert complaint in check({path: text})


def test_a_folder_holds_at_most_thirty_files(check):
    assert "src/base holds 31 files" in check({f"src/base/{i}.c": "" for i in range(30)})
