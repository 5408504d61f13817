"""Sparse matrices and conjugate gradients, on top of cupola.sparse."""
