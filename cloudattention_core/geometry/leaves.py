"""A cloud as leaves of sixteen nearby points, which one vector step can test."""

from typing import Any

import numpy as np

from cloudattention_core.geometry.morton import sort_by_morton_code
from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import (
    LANES,
    load,
    reduce_max,
    where,
)


@inline
def compute_extent(low: Any, high: Any) -> tuple[float, float]:
    """The minimum of `low` and the maximum of `high`, over the lanes that are not padding."""
    return -reduce_max(0 - low), reduce_max(where(high < np.inf, high, -np.inf))


@kernel
def build_leaves(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leaves [B, L, (x y z index), 16] and their boxes [B, 6, L], padded with infinity.

    An index is stored as the bits of an int32.
    """
    batch, size, _ = xyz.shape
    used = -(-size // LANES)
    padded = -(-used // LANES) * LANES
    leaves = np.full((batch, padded, 4, LANES), np.inf, np.float32)
    boxes = np.full((batch, 6, padded), np.inf, np.float32)
    indices = leaves.view(np.int32)
    for b in range(batch):
        cloud = xyz[b]
        order = sort_by_morton_code(cloud)
        for i in range(np.uint64(size)):
            row, lane = divmod(i, np.uint64(LANES))
            for axis in range(3):
                leaves[b, row, axis, lane] = cloud[np.uint32(order[i]), axis]
            indices[b, row, 3, lane] = order[i]
        for leaf in range(used):
            for axis in range(3):
                values = load(leaves, (b, leaf, axis, 0))
                boxes[b, axis, leaf], boxes[b, axis + 3, leaf] = compute_extent(values, values)
    return leaves, boxes
