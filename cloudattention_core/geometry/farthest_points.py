"""Farthest-point sampling, which updates only the leaves that a new point can affect."""

from typing import Any

import numpy as np

from cloudattention_core.geometry.leaves import compute_extent
from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import (
    LANES,
    iota,
    load,
    maximum,
    minimum,
    reduce_max,
    splat,
    store,
    to_bitmask,
    trailing_zeros,
    where,
)


@inline
def _distances_to_points(leaves: np.ndarray, b: int, leaf: int, point: tuple) -> Any:
    x, y, z = point
    dx = load(leaves, (b, leaf, 0, 0)) - x
    dy = load(leaves, (b, leaf, 1, 0)) - y
    dz = load(leaves, (b, leaf, 2, 0)) - z
    return dx * dx + dy * dy + dz * dz


@inline
def _distances_to_boxes(boxes: np.ndarray, b: int, first: int, point: tuple) -> Any:
    x, y, z = point
    dx = maximum(load(boxes, (b, 0, first)), minimum(load(boxes, (b, 3, first)), x)) - x
    dy = maximum(load(boxes, (b, 1, first)), minimum(load(boxes, (b, 4, first)), y)) - y
    dz = maximum(load(boxes, (b, 2, first)), minimum(load(boxes, (b, 5, first)), z)) - z
    return dx * dx + dy * dy + dz * dz


@inline
def _find_first(values: np.ndarray, value: float) -> int:
    """The first index of `value` in `values`."""
    for first in range(0, len(values), LANES):
        hits = to_bitmask(load(values, (first,)) == value)
        if hits:
            return first + trailing_zeros(hits)
    return 0


@kernel
def _group_boxes(boxes: np.ndarray) -> np.ndarray:
    """The box around every sixteen boxes, in the same layout."""
    used = boxes.shape[2] // LANES
    groups = np.full((len(boxes), 6, -(-used // LANES) * LANES), np.inf, np.float32)
    for b, axis, group in np.ndindex(len(boxes), 3, used):
        low, high = load(boxes, (b, axis, group * LANES)), load(boxes, (b, axis + 3, group * LANES))
        groups[b, axis, group], groups[b, axis + 3, group] = compute_extent(low, high)
    return groups


@inline
def _find_affected(boxes: np.ndarray, maxima: np.ndarray, b: int, first: int, point: tuple) -> int:
    """The bitmask of sixteen boxes that are closer to `point` than their largest gap."""
    return to_bitmask(_distances_to_boxes(boxes, b, first, point) < load(maxima, (first,)))


@inline
def _find_lane(values: np.ndarray, row: int, value: float) -> int:
    return trailing_zeros(to_bitmask(load(values, (row * LANES,)) == value))


@kernel
def sample_farthest(
    xyz: np.ndarray, leaves: np.ndarray, boxes: np.ndarray, count: int
) -> np.ndarray:
    batch, size, _ = xyz.shape
    indices = leaves.view(np.int32)
    group_boxes = _group_boxes(boxes)
    selected = np.zeros((batch, count), np.int32)
    # Squared, from each point to the selected ones; then the largest of each leaf and each group.
    gaps = np.empty(leaves.shape[1] * LANES, np.float32)
    leaf_maxima = np.empty(leaves.shape[1], np.float32)
    group_maxima = np.full(group_boxes.shape[2], -1, np.float32)
    for b in range(batch):
        gaps[:size], gaps[size:] = np.inf, -1
        leaf_maxima[:] = gaps[::LANES]
        group_maxima[: len(leaf_maxima) // LANES] = np.inf
        point = xyz[b, 0, 0], xyz[b, 0, 1], xyz[b, 0, 2]
        for step in range(1, count):
            top = splat(-1)
            for first in range(0, len(group_maxima), LANES):
                groups = _find_affected(group_boxes, group_maxima, b, first, point)
                while groups:
                    group = first + trailing_zeros(groups)
                    groups &= groups - 1
                    pending = _find_affected(boxes, leaf_maxima, b, group * LANES, point)
                    maxima = load(leaf_maxima, (group * LANES,))
                    while pending:
                        lane = trailing_zeros(pending)
                        pending &= pending - 1
                        leaf = group * LANES + lane
                        gap = _distances_to_points(leaves, b, leaf, point)
                        gap = minimum(gap, load(gaps, (leaf * LANES,)))
                        store(gaps, (leaf * LANES,), gap)
                        maxima = where(iota() == lane, reduce_max(gap), maxima)
                    store(leaf_maxima, (group * LANES,), maxima)
                    maxima = where(
                        iota() == group - first, reduce_max(maxima), load(group_maxima, (first,))
                    )
                    store(group_maxima, (first,), maxima)
                top = maximum(top, load(group_maxima, (first,)))
            largest = reduce_max(top)
            group = _find_first(group_maxima, largest)
            leaf = np.uint64(group * LANES + _find_lane(leaf_maxima, group, largest))
            slot = np.uint64(_find_lane(gaps, np.int64(leaf), largest))
            point = leaves[b, leaf, 0, slot], leaves[b, leaf, 1, slot], leaves[b, leaf, 2, slot]
            selected[b, step] = indices[b, leaf, 3, slot]
    return selected
