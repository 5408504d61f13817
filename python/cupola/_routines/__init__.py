"""NumPy's routines that are built on the arrays: a module for each subject."""
