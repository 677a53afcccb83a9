"""A scan as its sensor saw it: the nearest return in each direction, in the level frame.

Pixels are spaced by ratios of coordinates, which order directions as angles do and cost less.
"""

from typing import Any, NamedTuple

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.preprocessing.scan import Scan

COLUMN_COUNT = 512  # a power of two; 0.45 to 0.9 degrees each
ROW_COUNT = 384  # 0.3 degrees each at the horizon
NO_RETURN = -1
_BEAM_GAP_ROWS = 4  # over half of the spacing of a sparse LiDAR's beams


class RangeImage(NamedTuple):
    xyz: np.ndarray  # [3, N] float32 around the sensor, with level axes; valid for returns only
    ranges: np.ndarray  # [N] float32, horizontal
    pixels: np.ndarray  # [columns, rows] int32, a point's index or NO_RETURN; rows run upwards


def build_range_image(scan: Scan, level_pose: np.ndarray) -> RangeImage:
    xyz, ranges, pixel_of = _project_points(
        np.ascontiguousarray(scan.xyz), level_pose[:3, :3].astype(scan.xyz.dtype)
    )
    return RangeImage(xyz, ranges, _keep_nearest(ranges, pixel_of, scan.return_indices))


@inline
def get_column(x: float, y: float) -> Any:
    quarter = y / (abs(x) + abs(y) + np.float32(1e-20))
    turn = np.float32(1) + quarter if x > 0 else np.float32(3) - quarter
    return np.int32(turn * np.float32(COLUMN_COUNT / 4)) & (COLUMN_COUNT - 1)


@inline
def get_row(horizontal_range: float, z: float) -> Any:
    slope = z / (horizontal_range + abs(z) + np.float32(1e-20))
    return np.int32((slope + np.float32(1)) * np.float32(ROW_COUNT / 2 - 0.001))


@kernel
def _project_points(
    points: np.ndarray, rotation: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Without a branch or an indirect access, so that it vectorizes."""
    xyz = np.empty((3, len(points)), np.float32)
    flat = points.reshape(-1)
    for axis in range(3):
        a, b, c = rotation[axis]
        coordinates = xyz[axis]
        for i in range(len(points)):
            coordinates[i] = a * flat[3 * i] + b * flat[3 * i + 1] + c * flat[3 * i + 2]
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    ranges, pixel_of = np.empty(len(points), np.float32), np.empty(len(points), np.int32)
    for i in range(len(points)):
        ranges[i] = np.sqrt(xs[i] * xs[i] + ys[i] * ys[i])
        pixel_of[i] = get_column(xs[i], ys[i]) * ROW_COUNT + get_row(ranges[i], zs[i])
    return xyz, ranges, pixel_of


@kernel
def _keep_nearest(ranges: np.ndarray, pixel_of: np.ndarray, returns: np.ndarray) -> np.ndarray:
    pixels = np.full(COLUMN_COUNT * ROW_COUNT, NO_RETURN, np.int32)
    for i in returns:
        pixel = np.uint32(pixel_of[np.uint32(i)])
        other = pixels[pixel]
        is_nearer = (other == NO_RETURN) | (ranges[np.uint32(i)] < ranges[other])
        pixels[pixel] = i if is_nearer else other
    return pixels.reshape(COLUMN_COUNT, ROW_COUNT)


@inline
def is_seen_through(
    image: RangeImage, x: float, y: float, low: float, high: float, margin: float
) -> bool:
    """Whether a ray crossed the vertical segment from `low` to `high`, and none ended beside it.

    A ray has crossed it if its return is over `margin` further away.
    """
    xyz, ranges, pixels = image
    distance = np.sqrt(x * x + y * y)
    column = get_column(x, y)
    has_crossed = False
    for row in range(get_row(distance, low), get_row(distance, high) + 1):
        for offset in (-1, 0, 1):
            i = pixels[(column + offset) & (COLUMN_COUNT - 1), row]
            if i == NO_RETURN:
                continue
            if abs(ranges[i] - distance) <= margin:
                return False
            is_inside = low <= xyz[2, i] * distance / ranges[i] <= high
            has_crossed |= offset == 0 and is_inside and ranges[i] > distance
    return has_crossed


@inline
def is_point_vacant(image: RangeImage, x: float, y: float, z: float, margin: float) -> bool:
    """Whether the nearest rays above and below a point, in three columns, end `margin` beyond."""
    ranges, pixels = image.ranges, image.pixels
    distance = np.sqrt(x * x + y * y)
    column, row = get_column(x, y), get_row(distance, z)
    below_count = 0  # a ray that passes over a point shows nothing
    is_blocked = False
    for other in range(column - 1, column + 2):
        for direction in (-1, 1):
            for offset in range(direction > 0, _BEAM_GAP_ROWS + 1):
                other_row = min(max(row + direction * offset, 0), ROW_COUNT - 1)
                point = pixels[other & (COLUMN_COUNT - 1), other_row]
                if point != NO_RETURN:
                    is_blocked |= ranges[point] < distance + margin
                    below_count += direction < 0 or offset == 1
                    break
    return below_count >= 2 and not is_blocked
