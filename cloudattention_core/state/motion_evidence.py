"""Which tracks are really seen to move: into space that was empty, or out of space that now is.

An outline also slides along a parked car or a hedge that is seen through a passing gap. But no ray
ever goes through where such an object is.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from cloudattention_core.geometry.voxels import transform_coordinate
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.perception.range_image import RangeImage, is_point_vacant

_SNAPSHOT_INTERVAL_S = 0.3
_MAX_SNAPSHOT_AGE_S = 1.5
_MARGIN_M = 0.2  # and _MARGIN_FRACTION of the range, for noise and the odometry's error
_MARGIN_FRACTION = 0.015
_MIN_VACANT_COUNT = 2
_MIN_VACANT_FRACTION = 0.1
_MAX_SAMPLES = 48  # of a track's voxels


class Snapshot(NamedTuple):
    time: float
    image: RangeImage
    sensor_pose: np.ndarray  # 4 x 4, from the image's frame to the tracks'
    xyz: np.ndarray  # [V, 3] voxels in the image's frame
    track_ids: np.ndarray  # [V], or 0


class MotionEvidence:
    """Compares each scan with one of about half a second before. This is state of one sensor."""

    def __init__(self) -> None:
        self._snapshots: deque[Snapshot] = deque(maxlen=2)

    def confirm_motion(self, current: Snapshot, candidate_ids: np.ndarray) -> np.ndarray:
        """Those of the sorted `candidate_ids` that have evidence. Call once for each scan."""
        earlier = self._snapshots[0] if self._snapshots else None
        if (
            not earlier
            or abs(current.time - self._snapshots[-1].time) > _SNAPSHOT_INTERVAL_S - 0.01
        ):
            self._snapshots.append(current)
        if not earlier or abs(current.time - earlier.time) > _MAX_SNAPSHOT_AGE_S:
            return candidate_ids[:0]
        has_moved = np.zeros(len(candidate_ids), bool)
        for points, viewer in ((current, earlier), (earlier, current)):
            pose = np.linalg.inv(viewer.sensor_pose) @ points.sensor_pose
            vacant, tested = _count_vacant(
                points.xyz, points.track_ids, candidate_ids, viewer.image, pose
            )
            has_moved |= vacant >= np.maximum(_MIN_VACANT_COUNT, _MIN_VACANT_FRACTION * tested)
        return candidate_ids[has_moved]


@kernel
def _count_vacant(
    xyz: np.ndarray,
    track_ids: np.ndarray,
    candidate_ids: np.ndarray,
    image: RangeImage,
    pose: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate: how many of its voxels `image` sees through, and how many were tested."""
    sizes = np.zeros(len(candidate_ids), np.int64)
    candidate_of = np.full(len(xyz), -1)
    for i in range(len(xyz)):
        if track_ids[i]:
            candidate = np.searchsorted(candidate_ids, track_ids[i])
            if candidate < len(candidate_ids) and candidate_ids[candidate] == track_ids[i]:
                candidate_of[i] = candidate
                sizes[candidate] += 1
    vacant, tested, seen = np.zeros_like(sizes), np.zeros_like(sizes), np.zeros_like(sizes)
    for i, candidate in enumerate(candidate_of):
        if candidate < 0:
            continue
        seen[candidate] += 1
        if seen[candidate] % (sizes[candidate] // _MAX_SAMPLES + 1) == 0:
            x, y = transform_coordinate(xyz, i, pose, 0), transform_coordinate(xyz, i, pose, 1)
            margin = _MARGIN_M + _MARGIN_FRACTION * np.sqrt(x * x + y * y)
            vacant[candidate] += is_point_vacant(
                image, x, y, transform_coordinate(xyz, i, pose, 2), margin
            )
            tested[candidate] += 1
    return vacant, tested
