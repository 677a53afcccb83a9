"""The Z-order curve, along which points that are close in space are mostly close in order."""

import numpy as np

from cloudattention_core.geometry.kdtree import compute_bounding_box
from cloudattention_core.kernels.jit import inline, kernel

_CELLS_PER_AXIS = 1024
_RADIX_BITS = 8


@inline
def _spread_bits(value: np.uint32) -> np.uint32:
    """Move bit i of ten to bit 3 i."""
    value = np.uint32((value | value << np.uint32(16)) & np.uint32(0x030000FF))
    value = np.uint32((value | value << np.uint32(8)) & np.uint32(0x0300F00F))
    value = np.uint32((value | value << np.uint32(4)) & np.uint32(0x030C30C3))
    return np.uint32((value | value << np.uint32(2)) & np.uint32(0x09249249))


@kernel
def sort_by_morton_code(xyz: np.ndarray) -> np.ndarray:
    """The int32 indices of finite points [N, 3] along the curve through their bounding cube."""
    x0, y0, z0, x1, y1, z1 = compute_bounding_box(
        xyz, np.arange(len(xyz), dtype=np.int32), 0, len(xyz)
    )
    scale = np.float32((_CELLS_PER_AXIS - 1) / max(x1 - x0, y1 - y0, z1 - z0, 1e-30))
    codes = np.empty(len(xyz), np.uint64)  # above the index
    for i in range(len(xyz)):
        x = _spread_bits(np.uint32((xyz[i, 0] - x0) * scale))
        y = _spread_bits(np.uint32((xyz[i, 1] - y0) * scale))
        z = _spread_bits(np.uint32((xyz[i, 2] - z0) * scale))
        codes[i] = np.uint64(x << 2 | y << 1 | z) << np.uint64(32) | np.uint64(i)
    return _sort_high_words(codes).astype(np.int32)


@kernel
def _sort_high_words(values: np.ndarray) -> np.ndarray:
    """A stable radix sort of uint64 values by their upper 32 bits. It overwrites `values`."""
    target = np.empty_like(values)
    starts = np.empty(2**_RADIX_BITS, np.uint32)
    mask = np.uint64(len(starts) - 1)
    for shift in range(np.uint64(32), np.uint64(64), np.uint64(_RADIX_BITS)):
        starts[:] = 0
        for value in values:
            starts[value >> shift & mask] += 1
        total = np.uint32(0)
        for digit in range(len(starts)):
            starts[digit], total = total, np.uint32(total + starts[digit])
        for value in values:
            target[starts[value >> shift & mask]] = value
            starts[value >> shift & mask] += 1
        values, target = target, values
    return values
