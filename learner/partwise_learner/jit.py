"""How every kernel is compiled.

Arithmetic is strict. The compiler makes a vector and a plain version of a loop that writes, and chooses
between them by where the arrays happen to lie; only strict arithmetic gives the same bits in both.
"""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and seeking garbage among them takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk and release the GIL."""
    return _cached(function, nogil=True)


def brief(function: Function) -> Function:
    """A kernel that keeps the GIL: it is over sooner than another thread would give that back."""
    return _cached(function, nogil=False)


def _cached(function: Function, *, nogil: bool) -> Function:
    compiled: Any = numba.njit(function, nogil=nogil, fastmath=False, **_OPTIONS)
    compiled.compile = _collector_paused()(compiled.compile)
    kernel_cache.enable(compiled)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A function that only kernels call. With no wrapper for Python, it compiles sooner."""
    return cast(Function, register_jitable(fastmath=False, **_OPTIONS)(function))


def lean(function: Function) -> Function:
    """A subkernel that neither makes nor returns an array, and so need not count references to them."""
    return cast(Function, register_jitable(fastmath=False, _nrt=False, **_OPTIONS)(function))


def summing(function: Function) -> Function:
    """A subkernel whose sums may be reordered, so that they vectorise. It must write to no array."""
    return cast(Function, register_jitable(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel that is pasted into its callers, where its arguments may be constants."""
    return cast(Function, numba.njit(inline="always")(function))
