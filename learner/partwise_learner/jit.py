"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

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
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """A function that only kernels call. With no wrapper for Python, it compiles sooner."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel that is pasted into its callers, where its arguments may be constants."""
    return cast(Function, numba.njit(inline="always")(function))
