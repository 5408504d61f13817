"""Random programs that try to tell deferred work from work that runs at once.

A program is a list of Python statements. With fusion off, each statement is compared with NumPy.
Every other mode must then give the same bits. `python -m fusion_programs --help` runs many.

    expressions, statements, motifs    the parts from which `generate` writes programs
    program, prelude                   what a program is, and the names that it may use
    oracle, running                    run one beside NumPy, or undisturbed in one of the `modes`
    checking                           compares the runs, and shrinks a failure
    memory                             large arrays: the peak, and a small device
    pointers                           raw copies, exported addresses and explicit frees
"""
