"""Find curbs and drop-offs, by following the ground outwards along each column of a range image.

A change of height is a step if it is steep, or if the ground is level before and after it. The
second test finds a step in the gap between two beams, and lets a ramp pass. A gap alone, as behind
an obstacle or on a dark floor, is no step.
"""

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.perception.range_image import NO_RETURN, ROW_COUNT, RangeImage

MAX_STEP_RANGE_M = 8.0  # further out, a road's own camber exceeds a curb within one gap
_MIN_STEEP_SLOPE = 0.27  # rise over run
_MAX_LEVEL_SLOPE = 0.045
_MIN_FALLING_SLOPE = 0.1  # of what lies beyond an edge and is not level, such as stairs
_SLOPE_RUN_M = 0.4  # the minimum run over which a slope is measured
_FACE_RUN_M = 0.08  # a return this far beyond a step's face is on its top
_MIN_ONSET_M = 0.02  # of height, between the last return before a step and the first on it
_GAP_SLOPE = 0.01  # of natural ground; across a gap it adds to the step height
_MAX_EDGE_BAND_M = np.float32(2)


@inline
def _find_beyond(ranges: np.ndarray, start: int, count: int, run: float) -> int:
    """The first return after `start` that is `run` further out, or else `count`."""
    index = start + 1
    while index < count and ranges[index] < ranges[start] + run:
        index += 1
    return index


@inline
def _is_level(ranges: np.ndarray, heights: np.ndarray, near: int, far: int) -> bool:
    return abs(heights[far] - heights[near]) < _MAX_LEVEL_SLOPE * (ranges[far] - ranges[near])


@kernel
def _measure_step(
    ranges: np.ndarray, heights: np.ndarray, count: int, last: int, max_step: float
) -> float:
    """The signed height of the step that follows the ground return `last`, or 0."""
    onset = heights[last + 1] - heights[last]
    other = last + 1 if onset < -max_step else _find_beyond(ranges, last + 1, count, _FACE_RUN_M)
    if other == count:
        return 0.0
    rise, run = heights[other] - heights[last], ranges[other] - ranges[last]
    if rise * onset < 0 or run <= 0 or abs(rise) < max_step + _GAP_SLOPE * run:
        return 0.0
    if rise < 0 and other + 1 < count and ranges[other + 1] < ranges[other] - _SLOPE_RUN_M:
        is_back_on_ground = abs(heights[other + 1] - heights[last]) < max_step / 2
        if is_back_on_ground:  # so it was a reflection, in a wet or polished surface
            return 0.0
    if abs(rise) > _MIN_STEEP_SLOPE * run:
        return rise
    before = last
    while before and ranges[before] > ranges[last] - _SLOPE_RUN_M:
        before -= 1
    if before < last and not _is_level(ranges, heights, before, last):
        return 0.0
    after = _find_beyond(ranges, other, count, _SLOPE_RUN_M)
    if after == count:
        return rise if rise < -_MIN_FALLING_SLOPE * run else 0.0
    slope = (heights[after] - heights[other]) / (ranges[after] - ranges[other])
    keeps_falling = rise < 0 and slope < -_MIN_FALLING_SLOPE
    return rise if abs(slope) < _MAX_LEVEL_SLOPE or keeps_falling else 0.0


@kernel
def find_steps(image: RangeImage, is_ground: np.ndarray, max_step: float) -> np.ndarray:
    """Segments [S, (x0 y0 x1 y1 z)] that hold an edge over `max_step` high, around the sensor.

    A step up is at its first return. A drop-off is somewhere between the last ground return and
    where the next ray falls below that ground.
    """
    xyz, point_ranges, pixels = image
    segments = np.empty((len(pixels) * 8, 5), np.float32)
    segment_count = 0
    points = np.empty(ROW_COUNT, np.int32)
    ranges, heights = np.empty(ROW_COUNT, np.float32), np.empty(ROW_COUNT, np.float32)
    for column in range(len(pixels)):
        count = 0
        for row in range(ROW_COUNT // 2):  # the ground is under the horizon
            point = pixels[column, row]
            if point != NO_RETURN:
                points[count] = point
                ranges[count] = point_ranges[point]
                heights[count] = xyz[2, point]
                count += 1
        for last in range(count - 1):
            if not (is_ground[points[last]] and ranges[last] < MAX_STEP_RANGE_M):
                continue
            if abs(heights[last + 1] - heights[last]) < _MIN_ONSET_M:
                continue
            rise = _measure_step(ranges, heights, count, last, max_step)
            if rise == 0 or segment_count == len(segments):
                continue
            start = stop = ranges[last + 1]
            if rise < 0:
                crossing = ranges[last + 1] * heights[last] / heights[last + 1]
                stop = min(max(crossing, ranges[last]), ranges[last] + _MAX_EDGE_BAND_M)
                start = ranges[last]
            x = xyz[0, points[last + 1]] / ranges[last + 1]
            y = xyz[1, points[last + 1]] / ranges[last + 1]
            segments[segment_count] = x * start, y * start, x * stop, y * stop, heights[last]
            segment_count += 1
    return segments[:segment_count]
