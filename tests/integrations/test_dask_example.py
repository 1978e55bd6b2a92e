import subprocess
import sys
from pathlib import Path

import numpy as np
import zarr

import squashcomp

EXAMPLE = Path(__file__).parents[2] / "examples" / "recompress_zarr.py"
WORKERS, MEMORY_LIMIT = 2, 500_000_000
CHUNK = (2**18, 4)


def test_a_store_larger_than_the_workers_memory_is_recompressed(tmp_path):
    # Long plateaus in 8-byte values make a gigabyte that is quick to code and small on disk.
    def chunk(number):
        return np.full(CHUNK, number + 1, "int64")

    count = WORKERS * MEMORY_LIMIT // chunk(0).nbytes + 1
    source = zarr.create_array(
        tmp_path / "old.zarr",
        shape=(count * CHUNK[0], CHUNK[1]),
        dtype="int64",
        chunks=CHUNK,
        attributes={"unit": "mV"},
    )
    for number in range(count):
        source.blocks[number] = chunk(number)
    source[:5000] = np.random.default_rng(0).integers(-9, 10, (5000, 4)).cumsum(axis=0)
    for number in (0, 1):  # compile here, rather than in each worker
        squashcomp.compress(source.blocks[number], level="fast", threads=1)

    limits = [f"--workers={WORKERS}", f"--memory-limit={MEMORY_LIMIT}", "--level=fast"]
    command = [sys.executable, EXAMPLE, "old.zarr", "new.zarr", *limits]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600)

    target = zarr.open_array(tmp_path / "new.zarr")
    assert target.nbytes > WORKERS * MEMORY_LIMIT
    assert target.serializer.to_dict()["name"] == "squashcomp"
    assert target.attrs["unit"] == "mV"
    assert all(np.array_equal(target.blocks[n], source.blocks[n]) for n in range(count))
