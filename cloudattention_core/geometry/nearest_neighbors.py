"""The k nearest neighbors within a radius, for sixteen queries at once.

A neighbor's sort key is its float32 squared distance, with its index in the low bits. Sorting then
needs only minima and maxima, and ties break by index on every device. For 8,192 points, distances
that differ by under 0.05% may tie.
"""

from typing import Any

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import (
    LANES,
    and_bits,
    iota,
    load,
    maximum,
    maximum_bits,
    minimum,
    minimum_bits,
    or_bits,
    reduce_max,
    splat,
    store,
    to_bitmask,
    trailing_zeros,
    where,
)

_INFINITY_BITS = 0x7F800000


@inline
def _distances_between_boxes(boxes: np.ndarray, b: int, first: int, box: np.ndarray) -> Any:
    """Squared, from sixteen leaves' boxes to one box."""
    total = splat(0)
    for axis in range(3):
        low, high = load(boxes, (b, axis, first)), load(boxes, (b, axis + 3, first))
        gap = maximum(maximum(low - box[axis + 3], box[axis] - high), 0)
        total = total + gap * gap
    return total


@inline
def _distances_to_box(boxes: np.ndarray, b: int, leaf: int, query: tuple) -> Any:
    """Squared, from sixteen queries to one leaf's box."""
    x, y, z = query
    dx = maximum(minimum(x, boxes[b, 3, leaf]), boxes[b, 0, leaf]) - x
    dy = maximum(minimum(y, boxes[b, 4, leaf]), boxes[b, 1, leaf]) - y
    dz = maximum(minimum(z, boxes[b, 5, leaf]), boxes[b, 2, leaf]) - z
    return dx * dx + dy * dy + dz * dz


@inline
def _compute_keys(leaves: np.ndarray, b: int, leaf: int, lane: int, query: tuple, mask: Any) -> Any:
    """One point's sort key for each of sixteen queries."""
    dx = query[0] - leaves[b, leaf, 0, lane]
    dy = query[1] - leaves[b, leaf, 1, lane]
    dz = query[2] - leaves[b, leaf, 2, lane]
    return or_bits(and_bits(dx * dx + dy * dy + dz * dz, mask), leaves[b, leaf, 3, lane])


@inline
def _insert_leaf(
    best: np.ndarray, leaves: np.ndarray, b: int, leaf: int, query: tuple, mask: Any
) -> None:
    """Insertion sort of a leaf's points, four at a time, into sixteen queries' keys [k, 16]."""
    k = np.uint64(len(best))
    for group in range(LANES // 4):
        first = _compute_keys(leaves, b, leaf, 4 * group, query, mask)
        second = _compute_keys(leaves, b, leaf, 4 * group + 1, query, mask)
        third = _compute_keys(leaves, b, leaf, 4 * group + 2, query, mask)
        fourth = _compute_keys(leaves, b, leaf, 4 * group + 3, query, mask)
        for j in range(k):
            kept = load(best, (j, 0))
            kept, first = minimum_bits(kept, first), maximum_bits(kept, first)
            kept, second = minimum_bits(kept, second), maximum_bits(kept, second)
            kept, third = minimum_bits(kept, third), maximum_bits(kept, third)
            kept, fourth = minimum_bits(kept, fourth), maximum_bits(kept, fourth)
            store(best, (j, 0), kept)


@kernel
def search_nearest(
    tree: tuple, query_tree: tuple, count: int, k: int, squared_radius: float, index_bits: int
) -> tuple[np.ndarray, np.ndarray]:
    """A leaf of queries searches together, one in each lane, since they share most neighbors."""
    leaves, boxes = tree
    queries, query_boxes = query_tree
    query_indices = queries.view(np.int32)
    index = np.empty((len(leaves), count, k), np.int32)
    squared = np.empty((len(leaves), count, k), np.int32)
    distance_bits = np.int32(-1 << index_bits)
    mask = splat(np.int32(distance_bits).view(np.float32))
    empty_key = np.float32(squared_radius).view(np.int32) & distance_bits
    gaps = np.empty(leaves.shape[1], np.float32)  # squared, from the queries' box to each leaf's
    best = np.empty((k, LANES), np.float32)
    keys = best.view(np.int32)
    for b in range(len(leaves)):
        for packet in range(-(-count // LANES)):
            size = min(LANES, count - packet * LANES)
            x = load(queries, (b, packet, 0, 0))
            query = x, load(queries, (b, packet, 1, 0)), load(queries, (b, packet, 2, 0))
            box = query_boxes[b, :, packet]
            closest = splat(np.inf)
            for first in range(0, len(gaps), LANES):
                gap = and_bits(_distances_between_boxes(boxes, b, first, box), mask)
                store(gaps, (first,), gap)
                closest = minimum(closest, gap)
            for j in range(k):
                store(best, (j, 0), where(iota() < size, and_bits(squared_radius, mask), -1))

            # The closest leaves go first, since they rule out most of the others.
            min_gap = -reduce_max(0 - closest)
            for is_closest in (True, False):
                limit = reduce_max(load(best, (k - 1, 0)))
                for first in range(0, len(gaps), LANES):
                    gap = load(gaps, (first,))
                    pending = to_bitmask(gap == min_gap)
                    if not is_closest:
                        pending = ~pending & to_bitmask(gap < limit)
                    while pending:
                        leaf = first + trailing_zeros(pending)
                        pending &= pending - 1
                        bound = and_bits(_distances_to_box(boxes, b, leaf, query), mask)
                        if to_bitmask(bound < load(best, (k - 1, 0))):
                            _insert_leaf(best, leaves, b, leaf, query, mask)

            for lane in range(np.uint64(size)):
                row = np.uint64(query_indices[b, packet, 3, lane])
                for j in range(np.uint64(k)):
                    is_filled = keys[j, lane] < empty_key
                    key = keys[j, lane] if is_filled else keys[0, lane]
                    index[b, row, j] = key & ~distance_bits
                    squared[b, row, j] = key & distance_bits if is_filled else _INFINITY_BITS
    return index, squared.view(np.float32)
