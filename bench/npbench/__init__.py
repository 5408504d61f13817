"""Runs NPBench (github.com/spcl/npbench) from a checkout of its own: `python -m bench npbench`."""
