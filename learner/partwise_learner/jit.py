"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk and release the GIL.

    Numba misses changes to a callee in another file, so kernels that call each other share a file.
    """
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel that is pasted into its callers, where its arguments may be constants."""
    return cast(Function, numba.njit(inline="always")(function))
