"""The rules by which a scan changes the costmap's cells.

An obstacle stays until there is evidence that it has gone: rays through it, ground in its place,
or a track that has moved on. Being out of view is none. Poses here take the range image's frame to
the grid's, in meters from the corner of cell [0, 0].
"""

import numpy as np

from cloudattention_core.geometry.voxels import transform_point
from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.perception.range_image import (
    RangeImage,
    get_column,
    get_row,
    is_seen_through,
)
from cloudattention_core.perception.traversability import Traversability

UNKNOWN_COST = -1
LETHAL_COST = 100
CELL = np.dtype(
    [
        ("hit_scan", "i4"),  # the number of the latest scan that marked the cell
        ("ground_scan", "i4"),  # and of the latest that saw ground in it; 0 for none
        ("low", "f4"),  # the z range of that scan's obstacle points
        ("high", "f4"),
        ("ground_z", "f4"),
        ("track_id", "u4"),
        ("content", "u1"),
        ("miss_count", "u1"),
        ("ground_class", "u1"),
        ("vote_margin", "u1"),  # by which that class leads
    ],
    align=True,
)
_FREE, _OBSTACLE, _STEP = range(3)
_MISSES_TO_CLEAR = (0, 3, 6)  # by content
_MAX_VOTE_MARGIN = 6
_MAX_STANDING_HEIGHT_M = 0.3  # an obstacle that begins higher may overhang visible ground
_SAME_GROUND_M = 0.04  # of height
_RAY_TOLERANCE_M = 0.01
_RANGE_MARGIN_M = 0.1  # beyond a cell's diagonal, for noise
_MIN_REFLECTION_RANGE_RATIO = 1.1


@inline
def _is_reflection(scan: Traversability, i: int) -> bool:
    """Whether a return under the ground lies behind a nearer one in its direction."""
    xyz, ranges, pixels = scan.image
    nearest = pixels[get_column(xyz[0, i], xyz[1, i]), get_row(ranges[i], xyz[2, i])]
    return ranges[i] > _MIN_REFLECTION_RANGE_RATIO * ranges[nearest]


@kernel
def mark_returns(
    cells: np.ndarray,
    scan: Traversability,
    voxel_track_ids: np.ndarray,
    pose: np.ndarray,
    resolution: float,
    max_z: float,
    number: int,
) -> None:
    """A cell's ground class is the majority of one vote from each scan (Boyer and Moore)."""
    xyz = scan.image.xyz
    is_ground = scan.is_ground
    class_ids = scan.class_id
    voxel_of = scan.voxel_of
    scale = 1 / resolution
    size = len(cells)
    pose = pose.copy()  # the compiler then knows that no cell aliases it
    for index in scan.returns:
        i = np.uint32(index)
        x, y, z = transform_point(pose, xyz[0, i], xyz[1, i], xyz[2, i])
        column, row = x * scale, y * scale
        if not (min(column, row) >= 0 and max(column, row) < size and xyz[2, i] < max_z):
            continue
        cell = cells[np.uint32(row), np.uint32(column)]
        if is_ground[i]:
            if cell.ground_scan == number:
                continue
            if cell.ground_scan and cell.ground_class == class_ids[i]:
                cell.vote_margin = min(cell.vote_margin + 1, _MAX_VOTE_MARGIN)
            elif cell.ground_scan and cell.vote_margin:
                cell.vote_margin -= 1
            else:
                cell.ground_class = class_ids[i]
                cell.vote_margin = 1
            cell.ground_scan = number
            cell.ground_z = z
        elif cell.hit_scan == number:
            cell.low, cell.high = min(cell.low, z), max(cell.high, z)
            cell.track_id = max(cell.track_id, voxel_track_ids[voxel_of[i]])
        elif xyz[2, i] > -scan.sensor_height or not _is_reflection(scan, i):
            cell.hit_scan = number
            cell.content = _OBSTACLE
            cell.miss_count = 0
            cell.low = cell.high = z
            cell.track_id = voxel_track_ids[voxel_of[i]]


@kernel
def mark_steps(
    cells: np.ndarray,
    steps: np.ndarray,
    pose: np.ndarray,
    resolution: float,
    number: int,
) -> None:
    """Each segment from its far end, back to the first cell that holds the ground before it."""
    for x0, y0, x1, y1, z in steps:
        count = int(2 * np.hypot(x1 - x0, y1 - y0) / resolution) + 1
        for sample in range(count, 0, -1):
            fraction = sample / count
            x, y, height = transform_point(
                pose, x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0), z
            )
            if not (min(x, y) >= 0 and max(x, y) / resolution < len(cells)):
                continue
            cell = cells[int(y / resolution), int(x / resolution)]
            if cell.content != _OBSTACLE:
                cell.content = _STEP
                cell.miss_count = 0
                cell.track_id = 0
                cell.hit_scan = number
            if cell.ground_scan and abs(cell.ground_z - height) < _SAME_GROUND_M:
                break


@kernel
def clear_vacated(
    cells: np.ndarray,
    image: RangeImage,
    to_image: np.ndarray,
    resolution: float,
    number: int,
) -> None:
    margin = resolution + _RANGE_MARGIN_M
    for row in range(len(cells)):
        for column in range(len(cells)):
            cell = cells[row, column]
            if cell.content == _FREE or cell.hit_scan == number:
                continue
            is_missed = cell.ground_scan == number
            if cell.content == _OBSTACLE:
                is_missed &= cell.low - cell.ground_z < _MAX_STANDING_HEIGHT_M
                center = (column + 0.5) * resolution, (row + 0.5) * resolution
                x, y, low = transform_point(to_image, center[0], center[1], cell.low)
                high = low + cell.high - cell.low + _RAY_TOLERANCE_M
                is_missed |= is_seen_through(image, x, y, low - _RAY_TOLERANCE_M, high, margin)
            cell.miss_count += is_missed
            if cell.miss_count >= _MISSES_TO_CLEAR[cell.content]:
                cell.content = _FREE


@kernel
def render_costs(
    cells: np.ndarray,
    cost_of_class: np.ndarray,
    moving_ids: np.ndarray,
    min_trail_scan: int,
    min_scan: int,
) -> np.ndarray:
    """Forget what scans before `min_scan` saw, and what moving tracks left before the other."""
    costs = np.empty(cells.shape, np.int8)
    for row in range(len(cells)):
        for column in range(len(cells)):
            cell = cells[row, column]
            if cell.content != _FREE:
                is_trail = (
                    cell.hit_scan < min_trail_scan
                    and cell.track_id > 0
                    and cell.track_id in moving_ids
                )
                if is_trail or cell.hit_scan < min_scan:
                    cell.content = _FREE
            is_seen = cell.ground_scan >= min_scan
            cost = cost_of_class[cell.ground_class] if is_seen else UNKNOWN_COST
            costs[row, column] = cost if cell.content == _FREE else LETHAL_COST
    return costs


def shift_cells(cells: np.ndarray, x_shift: int, y_shift: int) -> np.ndarray:
    """The grid whose corner is that many cells further on. What enters it is unseen."""
    shifted = np.zeros(cells.shape, CELL)
    size = len(cells)
    if max(abs(x_shift), abs(y_shift)) < size:
        source = tuple(slice(max(shift, 0), size + min(shift, 0)) for shift in (y_shift, x_shift))
        target = tuple(slice(max(-shift, 0), size + min(-shift, 0)) for shift in (y_shift, x_shift))
        as_bytes = np.dtype(f"V{CELL.itemsize}")  # NumPy copies fields one by one, and slowly
        shifted.view(as_bytes)[target] = cells.view(as_bytes)[source]
    return shifted
