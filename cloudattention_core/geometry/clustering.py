"""Euclidean clustering, by union-find over a hashed grid."""

from itertools import product

import numpy as np

from cloudattention_core.geometry.grid_hash import (
    STEP_X,
    STEP_Y,
    compute_cell_key,
    find_slot,
    index_cells,
)
from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.kernels.jit import inline, kernel

# Key offsets of a cell itself and of 13 of its 26 neighbors; the others are their mirror images.
_HALF_NEIGHBORHOOD = np.array(
    [x * STEP_X + y * STEP_Y + z for x, y, z in product((-1, 0, 1), repeat=3)][13:]
)


def cluster_points(xyz: np.ndarray, gap: float, min_size: int) -> list[np.ndarray]:
    """The indices of each cluster of at least `min_size` points, in a cloud with z up."""
    labels = label_clusters(xyz, gap, 2 * gap)  # beams lie further apart than points along one
    return list(group_indices(labels, min_size).values())


@inline
def find_root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@inline
def merge_sets(parent: np.ndarray, first: int, second: int) -> None:
    """A set's root is its lowest index."""
    first_root = find_root(parent, first)
    second_root = find_root(parent, second)
    parent[max(first_root, second_root)] = min(first_root, second_root)


@inline
def link_cell_points(cell_of: np.ndarray, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Linked lists: each cell's first point and each point's next, or -1. Cell -1 is empty."""
    head = np.full(cell_count + 1, -1, np.int32)
    link = np.empty(len(cell_of), np.int32)
    for i, cell in enumerate(cell_of):
        link[i] = head[cell]
        head[cell] = i
    return head, link


@kernel
def label_clusters(xyz: np.ndarray, gap: float, z_gap: float) -> np.ndarray:
    """Label, from 0, the sets of points linked by steps within `gap` in x-y and `z_gap` in z.

    Every point must lie within MAX_CELL_COORDINATE gaps of the origin.
    """
    scaled = xyz / np.array([gap, gap, z_gap])
    point_keys = np.empty(len(xyz), np.int64)
    for i in range(len(xyz)):
        point_keys[i] = compute_cell_key(scaled[i, 0], scaled[i, 1], scaled[i, 2])
    cell_of, keys, table = index_cells(point_keys)
    head, link = link_cell_points(cell_of, len(keys))
    parent = np.arange(len(xyz))
    for cell, key in enumerate(keys):
        for step in _HALF_NEIGHBORHOOD:
            other = table[find_slot(table, keys, key + step)] if step else cell
            i = head[other]
            while i >= 0:
                j = head[cell] if step else link[i]
                while j >= 0:
                    dx = scaled[i, 0] - scaled[j, 0]
                    dy = scaled[i, 1] - scaled[j, 1]
                    if dx * dx + dy * dy <= 1 and abs(scaled[i, 2] - scaled[j, 2]) <= 1:
                        merge_sets(parent, i, j)
                    j = link[j]
                i = link[i]
    labels = np.empty(len(xyz), np.int32)
    count = 0
    for i in range(len(xyz)):
        root = find_root(parent, i)
        labels[i] = count if root == i else labels[root]
        count += root == i
    return labels
