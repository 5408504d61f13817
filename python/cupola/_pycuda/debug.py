"""Run a script so that cuda-gdb can step through its kernels.

cuda-gdb --args python -m pycuda.debug script.py [arguments]
"""

from __future__ import annotations

import os
import runpy
import sys

from cupola import _core


def main() -> None:
    """Run the script that the command line names, with debugging on."""
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit("usage: python -m pycuda.debug script.py [arguments]")
    del sys.argv[0]
    script = sys.argv[0]
    if not os.path.exists(script):
        sys.exit(f"pycuda.debug: there is no script {script}")
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    _core.set_debugging(True)
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()
