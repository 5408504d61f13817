"""The slopes of a height map that does not fit on the device, with dask.array on Cupola's chunks.

    python examples/terrain_dask.py               # twice the device's memory, on threads
    python examples/terrain_dask.py --workers 4   # four processes, with one device each

Dask makes each band of rows when it is needed, lends it the neighbouring rows, and drops it once
it is counted. The rows around the first border between bands are checked against NumPy.
"""

import argparse
import contextlib
import math

import dask
import dask.array as da
import numpy as np

import cupola

BANDS, STEEP = 128, 0.25
# Height in metres, and waves per kilometre to the south and to the east. A cell is a metre wide.
HILLS = [(40, 0.5, 0.8), (9, 3, 2), (1.5, 11, 17)]


def heights(xp, first_row, last_row, columns):
    """Some rows of the map, from NumPy or Cupola. A survey would read them from a file here."""
    south = xp.arange(first_row, last_row)[:, None] * (2 * math.pi / 1000)
    east = xp.arange(columns) * (2 * math.pi / 1000)
    return sum(
        height * xp.sin(down * south).astype("float32") * xp.cos(across * east).astype("float32")
        for height, down, across in HILLS
    )


def load_band(block_info):
    (first_row, last_row), (_, columns) = block_info[None]["array-location"]
    return heights(cupola, first_row, last_row, columns)


def slope(z):
    """Rise over run, by central differences. NumPy's functions hand device arrays to Cupola."""
    south, east = np.gradient(z)
    return np.hypot(south, east)


def survey(side):
    rows = max(side // BANDS, 2)
    chunks = da.core.normalize_chunks((rows, side), (side, side))
    like = cupola.empty((0, 0), "float32")
    z = da.map_blocks(load_band, chunks=chunks, meta=like)
    slopes = z.map_overlap(slope, depth=(1, 0), boundary="none", meta=like)

    # One call, so that the four results share one pass over the map.
    mean, steepest, steep, border = dask.compute(
        slopes.mean(dtype="float64"),
        slopes.max(),
        (slopes > STEEP).mean(),
        slopes[rows - 1 : rows + 1],
    )
    expected = slope(heights(np, rows - 2, rows + 2, side))[1:-1]
    np.testing.assert_allclose(border.get(), expected, atol=1e-4)
    print(f"{side} x {side} heights, {z.nbytes / 2**20:,.0f} MiB in {z.npartitions} bands")
    print(f"mean slope {mean:.4f}, steepest {steepest:.4f}, {steep:.1%} steeper than {STEEP}")
    print("the rows at the first border agree with NumPy")


@contextlib.contextmanager
def local_cluster(workers, device_memory):
    from distributed import Client, LocalCluster, WorkerPlugin

    class OneDeviceEach(WorkerPlugin):
        def setup(self, worker):
            cupola.set_device(worker.name % len(cupola.devices()))

    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=device_memory,  # a worker spills to disk as its chunks approach this
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        with Client(cluster) as client:
            client.register_plugin(OneDeviceEach())
            yield


def main():
    memory = cupola.current_device().total_memory
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--side", type=int, default=math.isqrt(memory // 2), help="cells a side")
    parser.add_argument("--workers", type=int, default=0, help="processes; 0 uses threads")
    arguments = parser.parse_args()
    if arguments.side < 4:
        parser.error("--side must be at least 4")

    if arguments.workers:
        scheduler = local_cluster(arguments.workers, memory)
    else:
        # Each thread holds a few bands, and two keep a device busy.
        scheduler = dask.config.set(scheduler="threads", num_workers=2)
    with scheduler:
        survey(arguments.side)


if __name__ == "__main__":
    main()
