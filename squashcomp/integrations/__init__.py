"""Codecs for other libraries, which find them through entry points.

Zarr and Dask already work on many chunks at once, so a codec uses one thread.
"""

MISSING_EXTRA = 'the Zarr codecs need an extra: run pip install ".[zarr]" in a clone of squashcomp'
