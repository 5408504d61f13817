"""Kernels made from snippets of C, for pycuda.elementwise, reduction and scan."""
