"""Recompress a Zarr array with squashcomp on a Dask cluster, one chunk at a time.

    python examples/recompress_zarr.py OLD.zarr NEW.zarr

The array may be far larger than the workers' memory: each task reads one chunk and writes it.
"""

import argparse

import dask.array
import zarr
from dask.distributed import Client, LocalCluster

from squashcomp.integrations.zarr import SquashCodec


def recompress(source_path: str, target_path: str, level: str = "default") -> zarr.Array:
    """Copy an array, its attributes and its chunking, on the current Dask client."""
    source = zarr.open_array(source_path, mode="r")
    target = zarr.create_array(
        target_path,
        shape=source.shape,
        dtype=source.dtype,
        chunks=source.chunks,
        shards=source.shards,
        fill_value=source.fill_value,
        attributes=source.attrs.asdict(),
        dimension_names=getattr(source.metadata, "dimension_names", None),
        serializer=SquashCodec(level=level),
        compressors=None,
    )
    # Tasks that each write whole stored objects never share one, and so need no lock.
    pieces = dask.array.from_zarr(source, chunks=source.shards or source.chunks)
    pieces.store(target, lock=False)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("--level", default="default")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory-limit", default="1GB", help="for each worker")
    arguments = parser.parse_args()

    cluster = LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        memory_limit=arguments.memory_limit,
        host="127.0.0.1",
        # Even with no dashboard, Dask serves status pages, by default on every interface.
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster):
        target = recompress(arguments.source, arguments.target, arguments.level)
    print(f"{target.nbytes:,} bytes are stored in {target.nbytes_stored():,}")


if __name__ == "__main__":
    main()
