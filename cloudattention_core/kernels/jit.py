"""The decorators that compile functions with Numba."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SIMD_SOURCE = Path(__file__).with_name("simd.py")

inline: Any = numba.njit(inline="always", error_model="numpy")


def kernel(function: Callable) -> Any:
    """Compile on first use, without the GIL, and cache the machine code on disk.

    Numba invalidates a cache only when the kernel's own file changes. Machine code also contains
    the helpers that the kernel calls, so the stamp here covers their files too.
    """
    dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    sources = sorted(_find_sources(function) | {_SIMD_SOURCE})
    dispatcher._cache._cache_file._source_stamp = [_compute_checksum(path) for path in sources]
    return dispatcher


def _find_sources(function: Any) -> set[Path]:
    """The function's file, and those of the compiled functions that its module imports."""
    sources = {Path(function.__code__.co_filename)}
    for value in function.__globals__.values():
        if numba.extending.is_jitted(value) and value.py_func.__module__ != function.__module__:
            sources |= _find_sources(value.py_func)
    return sources


@functools.cache
def _compute_checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
