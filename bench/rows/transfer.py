"""A gibibyte between the device and ordinary NumPy arrays."""

from bench.libraries import Library
from bench.rows.large import large


@large("transfer.upload", "upload 1 GiB, ordinary NumPy array", 0.4, launches=0)
def upload(lib, sizes):
    host = Library().random(sizes.large)
    return lib.repeat(lambda: lib.upload(host), 1)


@large("transfer.download", "download 1 GiB into a new array", 0.25, launches=0)
def download(lib, sizes):
    array = lib.random(sizes.large)
    return lib.repeat(lambda: lib.download(array), 1)
