"""The on-disk cache of compiled kernels.

numba's own is keyed on a function's file alone, so it runs stale code after an inlined helper in
another file changes; it also shares an index between processes and trusts what it reads. Here each
compiled signature is one checksummed file, replaced atomically, and valid only for the exact
sources that it could have been built from. A cache that cannot be read or written costs a compile.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (squashcomp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DIGEST_BYTES = hashlib.sha256().digest_size


@functools.cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A file's digest, and the modules of this package that it imports."""
    text = path.read_bytes()
    imported = []
    for package, names in _OWN_IMPORT.findall(text):
        base = _ROOT.joinpath(*package.decode().split("."))
        candidates = [base, *(base / name.decode() for name in re.findall(rb"\w+", names))]
        imported += [file for name in candidates if (file := name.with_suffix(".py")).is_file()]
    return hashlib.sha256(text).digest(), imported


@functools.cache
def sources_digest(path: Path) -> bytes:
    """A digest of a file and of all the package's modules that it reaches through imports."""
    reached = [path]
    for file in reached:
        reached += [other for other in dict.fromkeys(_source(file)[1]) if other not in reached]
    return hashlib.sha256(b"".join(_source(file)[0] for file in reached)).digest()


class KernelCache(NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks before compiling, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._sources = sources_digest(Path(function.__code__.co_filename))

    @functools.cached_property
    def _numba(self) -> Any:
        """numba's choice of folder and its serialiser. Raises RuntimeError without a folder."""
        return CompileResultCacheImpl(self._function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = (signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, numba.__version__)
        key = hashlib.sha256(repr((target, sys.version)).encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__name__}-{key}.kernel"
        return Path(self._numba.locator.get_cache_path(), name)

    def _seal(self, body: bytes) -> bytes:
        return hashlib.sha256(self._sources + body).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except (OSError, RuntimeError):
            return None
        seal, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if seal != self._seal(body):
            return None
        # Finished code needs only the runtime, not the compiler's slow-loading registries.
        rtsys.initialize(context)
        return self._numba.rebuild(context, pickle.loads(body))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):
            if not self._numba.check_cachable(compiled):
                return
            body = dumps(self._numba.reduce(compiled))
            path = self._path(signature, compiled.codegen)
            partial = path.with_name(f"{uuid.uuid4().hex}.partial")
            try:
                partial.write_bytes(self._seal(body) + body)
                os.replace(partial, path)
            finally:
                partial.unlink(missing_ok=True)
