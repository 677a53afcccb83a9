"""A hash table of grid cells, so that time and memory follow the points and not their extent."""

from typing import Any

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel

MAX_CELL_COORDINATE = (
    2**20 - 2
)  # cells from the origin along each axis; a key holds 21 bits for each
STEP_X, STEP_Y, STEP_Z = 1 << 42, 1 << 21, 1  # add one to a key to get the adjacent cell's
NO_CELL = -1


@inline
def compute_cell_key(x: float, y: float, z: float) -> Any:
    """The key of the cell at these coordinates, in cell widths; NO_CELL if out of range or NaN."""
    limit = MAX_CELL_COORDINATE  # no branch and only int32 conversions, so that loops vectorize
    is_valid = (abs(x) < limit) & (abs(y) < limit) & (abs(z) < limit)
    key = np.int32(x + 2.0**20) * STEP_X + np.int32(y + 2.0**20) * STEP_Y + np.int32(z + 2.0**20)
    return key if is_valid else NO_CELL


@inline
def find_slot(table: np.ndarray, keys: np.ndarray, key: int) -> np.uint64:
    """The slot of `table` that holds this key's cell index, or else an empty one (-1)."""
    mask = np.uint64(len(table) - 1)
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    slot = (slot ^ np.uint64(key >> 42) * np.uint64(0x85EBCA6B)) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _insert_keys(
    table: np.ndarray, keys: np.ndarray, count: int, new_keys: np.ndarray, cell_of: np.ndarray
) -> tuple[int, int]:
    """Insert keys up to a load of 2/3. Returns how many were inserted, and the cell count."""
    previous_key, cell = NO_CELL, np.int32(NO_CELL)
    for i, key in enumerate(new_keys):
        if key != NO_CELL:
            if key != previous_key:  # consecutive points mostly share a cell
                slot = find_slot(table, keys, key)
                if table[slot] < 0:
                    if 3 * count > 2 * len(table):
                        return i, count
                    table[slot], keys[count] = count, key
                    count += 1
                previous_key, cell = key, table[slot]
            cell_of[i] = cell
    return len(new_keys), count


@kernel
def index_cells(point_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Index the cells in order of first appearance: each point's cell, their keys, the table."""
    table = np.full(2**17 if len(point_keys) > 2**11 else 2**13, -1, np.int32)
    keys = np.empty(len(point_keys), np.int64)
    cell_of = np.full(len(point_keys), NO_CELL, np.int32)
    done_count = count = zero = np.int64(0)
    while True:
        inserted_count, count = _insert_keys(
            table, keys, count, point_keys[done_count:], cell_of[done_count:]
        )
        done_count += inserted_count
        if done_count == len(point_keys):
            return cell_of, keys[:count], table
        table = np.full(4 * len(table), -1, np.int32)  # sized by the cells, to stay in the cache
        _insert_keys(table, keys, zero, keys[:count], np.empty(count, np.int32))


@kernel
def sort_cells(keys: np.ndarray) -> np.ndarray:
    """`np.argsort(keys)`, by a counting sort along z, then y, then x."""
    order, target = np.arange(len(keys), dtype=np.int32), np.empty(len(keys), np.int32)
    if not len(keys):
        return order
    for shift in (0, 21, 42):
        coordinates = (keys >> shift & STEP_Y - 1).astype(np.uint32)
        coordinates -= coordinates.min()
        starts = np.zeros(coordinates.max() + 2, np.uint32)
        for coordinate in coordinates:
            starts[coordinate + 1] += 1
        for i in range(1, len(starts)):
            starts[i] += starts[i - 1]
        for cell in order:
            coordinate = coordinates[np.uint32(cell)]
            target[starts[coordinate]] = cell
            starts[coordinate] += 1
        order, target = target, order
    return order


@kernel
def build_column_table(xyz: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    keys = np.empty(len(xyz), np.int64)
    for i in range(len(xyz)):
        keys[i] = compute_cell_key(xyz[i, 0] / width, xyz[i, 1] / width, 0.0)
    return index_cells(keys)


def index_columns(xyz: np.ndarray, width: float) -> np.ndarray:
    """The index of the vertical column, `width` on a side, that holds each point."""
    return build_column_table(xyz, width)[0]


@kernel
def compute_column_extremes(
    xyz: np.ndarray, width: float, is_outlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the lowest z of the 3 x 3 columns around it and the highest of its own.

    Outliers lower no floor. One with nothing else around it is its own.
    """
    column_of, keys, table = build_column_table(xyz, width)
    low = np.full(len(keys) + 1, np.inf, np.float32)  # index -1 is the empty column
    high = np.full(len(keys) + 1, -np.inf, np.float32)
    for i, column in enumerate(column_of):
        if not is_outlier[i]:
            low[column] = min(low[column], xyz[i, 2])
        high[column] = max(high[column], xyz[i, 2])
    low[-1] = np.inf
    floor = low.copy()
    for column, key in enumerate(keys):
        for dx in (-STEP_X, 0, STEP_X):
            for dy in (-STEP_Y, 0, STEP_Y):
                floor[column] = min(
                    floor[column], low[table[find_slot(table, keys, key + dx + dy)]]
                )
    floors, tops = np.empty(len(xyz), np.float32), np.empty(len(xyz), np.float32)
    for i, column in enumerate(column_of):
        floors[i] = floor[column] if floor[column] < np.inf else xyz[i, 2]
        tops[i] = max(high[column], floors[i])
    return floors, tops


@kernel
def compute_opened_floor(xyz: np.ndarray, width: float) -> np.ndarray:
    """For each point, the height of the lowest surface around it, less bumps under 5 columns wide.

    This is a morphological opening of each column's lowest z, so steps and slopes stay as they are.
    """
    column_of, keys, table = build_column_table(xyz, width)
    floor = np.full(len(keys) + 1, np.inf, np.float32)  # index -1 is the empty column
    for i, column in enumerate(column_of):
        floor[column] = min(floor[column], xyz[i, 2])
    half_window = np.empty(
        (len(keys), 12), np.int32
    )  # of each 5 x 5 window; the rest is its mirror image
    for column, key in enumerate(keys):
        for j in range(12):
            step = (j // 5 - 2) * STEP_X + (j % 5 - 2) * STEP_Y
            half_window[column, j] = table[find_slot(table, keys, key + step)]
    for _ in range(2):  # erosion, and then dilation as the erosion of the negation
        floor[-1] = np.inf
        minimum = floor.copy()
        for column in range(len(keys)):
            for other in half_window[column]:
                minimum[column] = min(minimum[column], floor[other])
                minimum[other] = min(minimum[other], floor[column])
        floor = -minimum
    return floor[column_of]
