"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk and release the GIL.

    Numba misses changes to a callee in another file, so kernels that call each other share a file.
    """
    jit = partial(numba.njit, function, nogil=True, **_OPTIONS)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:
        # No folder is writable. The temporary one will not do: a cache is code, and others could plant it.
        _warn_of_no_cache()
        return cast(Function, jit())


def subkernel(function: Function) -> Function:
    """A function that only kernels call. With no wrapper for Python, it compiles sooner."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel that is pasted into its callers, where its arguments may be constants."""
    return cast(Function, numba.njit(inline="always")(function))


@cache
def _warn_of_no_cache() -> None:
    log.warning("Every run will compile anew: set NUMBA_CACHE_DIR to a writable folder to keep the kernels.")
