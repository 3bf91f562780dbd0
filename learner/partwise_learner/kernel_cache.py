"""Numba's cache of compiled kernels, made safe against edits and power cuts.

Numba looks only at a kernel's own file, though the kernel holds copies of constants and callees from others.
Ours looks at the whole package, and takes whatever it cannot read for absent.
"""

import contextlib
import hashlib
import logging
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

log = logging.getLogger(__name__)


def enable(kernel: Any) -> None:
    """What `cache=True` does, with our files."""
    try:
        store = FunctionCache(kernel.py_func)
    except RuntimeError:
        # No folder is writable. The temporary one will not do: a cache is code, and others could plant it.
        _warn_of_no_cache()
        return
    stamp = store._impl.locator.get_source_stamp(), _source_hash()
    store._cache_file = _Files(store.cache_path, store._impl.filename_base, stamp)
    kernel._cache = store


class _Files(IndexDataCacheFile):
    """The index is written before the code that it names, so the code says itself what it was made from."""

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run a compile, and no more
            super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # a damaged file can raise nearly anything
            stamp, made_for, data = super().load(key)
            if (stamp, made_for) == (self._source_stamp, key):
                return data
        return None

    def _load_index(self) -> dict[Any, str]:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}


@cache
def _source_hash() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


@cache
def _warn_of_no_cache() -> None:
    log.warning("Every run will compile anew: set NUMBA_CACHE_DIR to a writable folder to keep the kernels.")
