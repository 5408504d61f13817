"""Symmetric positive definite matrices of the kinds that solvers meet, as SciPy CSR arrays."""

import functools

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay


def tridiagonal(size, beside, middle):
    return sparse.diags_array([beside, middle, beside], offsets=[-1, 0, 1], shape=(size, size))


def poisson(side, dimensions=2):
    """Finite differences on a square or cube with fixed walls."""
    size = side**dimensions
    diagonals, offsets = [np.full(size, 2.0 * dimensions)], [0]
    for step in (side**axis for axis in range(dimensions)):
        links = np.where(np.arange(size - step) // step % side == side - 1, 0.0, -1.0)
        diagonals += [links, links]
        offsets += [-step, step]
    matrix = sparse.diags_array(diagonals, offsets=offsets, format="csr")
    matrix.eliminate_zeros()
    return matrix


def varying_poisson(side):
    """The same pattern with coefficients that differ from place to place."""
    matrix = poisson(side)
    scales = np.random.default_rng(0).uniform(0.5, 2, matrix.shape[0])
    matrix.data *= np.repeat(scales, np.diff(matrix.indptr)) * scales[matrix.indices]
    return matrix


def triangles(nodes):
    """The stiffness and mass of linear elements on random points, numbered in no order."""
    points = np.random.default_rng(0).random((nodes, 2))
    corners = Delaunay(points).simplices
    edges = points[np.roll(corners, 1, 1)] - points[np.roll(corners, 2, 1)]
    areas = np.abs(np.linalg.det(edges[:, :2]))[:, None, None] / 2
    places = np.repeat(corners, 3, 1).ravel(), np.tile(corners, 3).ravel()
    elements = edges @ edges.transpose(0, 2, 1) / (4 * areas), areas * (1 + np.eye(3)) / 12
    return [sparse.csr_array((values.ravel(), places)) for values in elements]


def finite_elements(nodes, layers):
    """Laplace's equation on prisms: an unstructured mesh of triangles, in layers."""
    stiffness, mass = triangles(nodes)
    height = 1 / (layers + 1)
    beside = stiffness * (height / 6) - mass / height
    middle = stiffness * (4 * height / 6) + mass * (2 / height)
    product = functools.partial(sparse.kron, format="csr")
    return product(tridiagonal(layers, 1.0, 0.0), beside) + product(
        sparse.eye_array(layers), middle
    )


def power_law(size, links_per_row=7):
    """The identity plus the Laplacian of a graph whose degrees follow a power law of 2.25."""
    generator = np.random.default_rng(0)
    count = size * links_per_row
    names = generator.permutation(size).astype(np.int32)
    ends = names[(size * generator.random(count) ** 5).astype(np.intp)]
    starts = np.arange(count, dtype=np.int32) // links_per_row
    links = sparse.csr_array((generator.random(count), (starts, ends)), (size, size))
    links = links + links.T
    return sparse.diags_array(1 + links.sum(axis=1), format="csr") - links
