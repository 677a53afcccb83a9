"""A k-d tree of median splits: the spatial ordering behind blocks."""

import numpy as np

from cloudattention_core.kernels.jit import kernel


@kernel
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> int:
    """Move the keys under `pivot` to the front, without a branch; return where they end."""
    end = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, item = keys[i], order[i]
        keys[i], order[i] = keys[end], order[end]
        keys[end], order[end] = key, item
        end += np.uint64(key < pivot)
    return int(np.int64(end))


@kernel
def quickselect(keys: np.ndarray, order: np.ndarray, start: int, stop: int, cut: int) -> None:
    """Reorder [start, stop) of both arrays so that no key before `cut` exceeds one after it."""
    while start < cut < stop:
        quarter = (stop - start) // 4
        a, b, c = keys[start + quarter], keys[start + 2 * quarter], keys[stop - 1 - quarter]
        pivot = max(min(a, b), min(max(a, b), c))
        middle = _partition(keys, order, start, stop, pivot)
        if middle == start:  # the pivot is the minimum key: set it and its equals aside
            above = np.nextafter(pivot, np.float32(np.inf))
            middle = max(start + 1, _partition(keys, order, start, stop, above))
        elif cut < middle:
            stop = middle
            continue
        start = middle


@kernel
def compute_bounding_box(xyz: np.ndarray, order: np.ndarray, start: int, stop: int) -> tuple:
    """The minimum and the maximum x, y, z of the points `order[start:stop]`."""
    x0 = y0 = z0 = xyz.dtype.type(np.inf)
    x1 = y1 = z1 = xyz.dtype.type(-np.inf)
    for i in range(np.uint64(start), np.uint64(stop)):
        point = np.uint64(order[i])
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    return x0, y0, z0, x1, y1, z1


@kernel
def sort_by_kdtree(xyz: np.ndarray, bounds: np.ndarray, z_weight: float) -> np.ndarray:
    """Order the points so that each run `bounds[i]:bounds[i + 1]` is one cell of a k-d tree.

    Each cut crosses the longest side; a `z_weight` under 1 favors vertical columns.
    """
    order = np.arange(len(xyz), dtype=np.int32)
    keys = np.empty(len(xyz), np.float32)
    pending = np.empty((64, 2), np.int64)  # ranges of runs that are still to be cut
    pending[0, 0], pending[0, 1] = 0, len(bounds) - 1
    depth = 1
    while depth:
        depth -= 1
        first, last = pending[depth, 0], pending[depth, 1]
        while last - first > 1:
            start, stop, middle = bounds[first], bounds[last], (first + last) // 2
            x0, y0, z0, x1, y1, z1 = compute_bounding_box(xyz, order, start, stop)
            axis = 2 if (z1 - z0) * z_weight > max(x1 - x0, y1 - y0) else int(y1 - y0 > x1 - x0)
            for i in range(np.uint64(start), np.uint64(stop)):
                keys[i] = xyz[np.uint64(order[i]), axis]
            quickselect(keys, order, start, stop, bounds[middle])
            pending[depth, 0], pending[depth, 1] = middle, last
            depth += 1
            last = middle
    return order
