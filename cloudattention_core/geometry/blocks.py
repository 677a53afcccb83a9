"""Cut a cloud into blocks that all hold the same number of points.

Each point belongs to exactly one block, which gives it its label. A block is padded with
other points, which serve as context only.
"""

import math
from typing import NamedTuple

import numpy as np

from cloudattention_core.geometry.grid_hash import index_columns
from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.geometry.kdtree import compute_bounding_box, quickselect, sort_by_kdtree
from cloudattention_core.kernels.jit import kernel

_MAX_ADJACENT_BLOCKS = 8  # nearby blocks that supply a block's context


class Blocks(NamedTuple):
    members: np.ndarray  # [B, size] int32 point indices, the block's own first
    owned: np.ndarray  # [B] how many are its own


def partition_by_median(xyz: np.ndarray, size: int, overlap: float) -> Blocks:
    """Equal blocks by median splits, each with at least `overlap` of its points from around it."""
    count = 1 if len(xyz) <= size else math.ceil(len(xyz) / int(size * (1 - overlap)))
    bounds = np.arange(count + 1) * len(xyz) // count
    order = sort_by_kdtree(xyz, bounds, 0.25)
    if count == 1:
        return Blocks(np.resize(order, (1, size)), np.diff(bounds))
    return Blocks(_add_context(xyz, order, bounds, size), np.diff(bounds))


def partition_randomly(points: np.ndarray, size: int) -> Blocks:
    """Partition these point indices into blocks that each sample all of them evenly."""
    shuffled = np.random.default_rng(0).permutation(points).astype(np.int32)
    count = math.ceil(len(points) / size)
    bounds = np.arange(count + 1) * len(points) // count
    return Blocks(shuffled.take(bounds[:-1, None] + np.arange(size), mode="wrap"), np.diff(bounds))


def partition_by_column(xyz: np.ndarray, size: int, width: float) -> Blocks:
    """PointNet's protocol for S3DIS: vertical columns of `width`, each partitioned at random."""
    column_of = index_columns(xyz - xyz.min(axis=0), width)
    columns = group_indices(column_of).values()
    members, owned = zip(*(partition_randomly(column, size) for column in columns), strict=True)
    return Blocks(np.concatenate(members), np.concatenate(owned))


@kernel
def _measure_to_box(
    xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, box: np.ndarray, out: np.ndarray
) -> None:
    """Squared distances."""
    x0, y0, z0, x1, y1, z1 = box
    for i in range(len(xs)):
        dx = min(max(xs[i], x0), x1) - xs[i]
        dy = min(max(ys[i], y0), y1) - ys[i]
        dz = min(max(zs[i], z0), z1) - zs[i]
        out[i] = dx * dx + dy * dy + dz * dz


@kernel
def _add_context(xyz: np.ndarray, order: np.ndarray, bounds: np.ndarray, size: int) -> np.ndarray:
    count = len(bounds) - 1
    boxes = np.empty((count, 6), np.float32)
    for b in range(count):
        for side, value in enumerate(compute_bounding_box(xyz, order, bounds[b], bounds[b + 1])):
            boxes[b, side] = value
    members = np.empty((count, size), np.int32)
    others, gaps = np.empty(count, np.int32), np.empty(count, np.float32)
    points = np.empty(_MAX_ADJACENT_BLOCKS * size, np.int32)
    distances = np.empty(_MAX_ADJACENT_BLOCKS * size, np.float32)
    zero = np.float32(0)
    xs, ys, zs = xyz[order, 0], xyz[order, 1], xyz[order, 2]
    for b in range(count):
        x0, y0, _, x1, y1, _ = boxes[b]
        for other in range(count):
            dx = max(zero, boxes[other, 0] - x1, x0 - boxes[other, 3])
            dy = max(zero, boxes[other, 1] - y1, y0 - boxes[other, 4])
            others[other], gaps[other] = other, np.inf if other == b else dx * dx + dy * dy
        adjacent = min(_MAX_ADJACENT_BLOCKS, count - 1)
        quickselect(gaps, others, 0, count, adjacent)
        candidate_count = 0
        for other in others[:adjacent]:
            span = slice(bounds[other], bounds[other + 1])
            target = slice(candidate_count, candidate_count + span.stop - span.start)
            points[target] = order[span]
            _measure_to_box(xs[span], ys[span], zs[span], boxes[b], distances[target])
            candidate_count = target.stop
        owned = bounds[b + 1] - bounds[b]
        quickselect(distances, points, 0, candidate_count, size - owned)
        for i in range(size):
            members[b, i] = (
                order[bounds[b] + i] if i < owned else points[(i - owned) % candidate_count]
            )
    return members
