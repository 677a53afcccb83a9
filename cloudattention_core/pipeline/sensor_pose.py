"""How the sensor is mounted on the robot, and which points are out of range or the robot's own."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.orientation import Orientation, infer_orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.state.transform_history import Lookup, TransformHistory

_FOOTPRINT_FRAME = "base_footprint"  # REP 120: the base, projected onto the ground


class SensorPose(NamedTuple):
    orientation: Orientation
    to_base: Lookup | None  # None without TF


class TrackingFrame(NamedTuple):
    """Tracks and the costmap are kept in an upright frame, and published in the frame `name`."""

    name: str
    from_cloud: np.ndarray  # 4 x 4, into the upright frame
    to_output: np.ndarray  # 4 x 4, from it to `name`
    to_odom: Lookup | None
    description: str  # for diagnostics


def find_sensor_pose(
    cloud: Any, scan: Scan, transforms: TransformHistory, settings: StreamSettings
) -> SensorPose:
    frame = cloud.header.frame_id
    stamp = messages.get_stamp(cloud)
    base_frame = settings.frames.base
    to_base = transforms.lookup(base_frame, frame, stamp, settings.frames.wait)
    if to_base is None or settings.up != "auto":
        orientation = infer_orientation(scan, settings.up, cloud.height, frame)
        reason = f"no TF to {base_frame}" if settings.up == "auto" else "as set"
        return SensorPose(replace(orientation, source=f"{orientation.source} ({reason})"), to_base)
    to_ground = transforms.lookup(_FOOTPRINT_FRAME, frame, stamp) or to_base
    base = np.linalg.inv(to_ground.pose)[:3, 3]
    return SensorPose(Orientation(to_base.pose[:3, :3], base, f"TF to {base_frame}"), to_base)


def find_tracking_frame(
    cloud: Any,
    pose: SensorPose,
    transforms: TransformHistory,
    settings: StreamSettings,
    is_one_of_several: bool,
) -> TrackingFrame:
    """The odometry frame. Failing that the sensor's own, or the base frame for several sensors."""
    frame = cloud.header.frame_id
    identity = np.eye(4)
    if to_odom := transforms.lookup(settings.frames.odom, frame, messages.get_stamp(cloud)):
        return TrackingFrame(to_odom.target, to_odom.pose, identity, to_odom, to_odom.target)
    reason = f"no odometry: no TF to {settings.frames.odom}"
    if is_one_of_several and (to_base := pose.to_base):
        return TrackingFrame(
            to_base.target, to_base.pose, identity, None, f"{to_base.target} ({reason})"
        )
    upright = np.eye(4)
    upright[:3, :3] = pose.orientation.rotation
    return TrackingFrame(frame, upright, upright.T, None, f"{frame} ({reason})")


def mask_distant_points(scan: Scan, max_range: float) -> Scan:
    """The scan with NaN for each point beyond `max_range`, unless that is 0."""
    return _mask_points(scan, _compute_squared_ranges(scan) > max_range**2) if max_range else scan


def mask_own_points(scan: Scan, to_base: Lookup | None, settings: StreamSettings) -> Scan:
    """The scan with NaN for each point within `range.min` or, given TF, inside `body`."""
    body = settings.body
    if not (settings.range.min or body.is_set):
        return scan
    squared_range = _compute_squared_ranges(scan)
    is_ignored = squared_range < settings.range.min**2
    if body.is_set and to_base:
        rotation, translation = to_base.pose[:3, :3], to_base.pose[:3, 3]
        far_corner = np.maximum(np.abs(body.min), np.abs(body.max))
        radius = np.linalg.norm(far_corner) + np.linalg.norm(translation)
        nearby = np.flatnonzero(squared_range <= radius**2)
        in_base = scan.xyz[nearby] @ rotation.T + translation
        is_ignored[nearby] |= ((in_base > body.min) & (in_base < body.max)).all(axis=1)
    return _mask_points(scan, is_ignored)


def _compute_squared_ranges(scan: Scan) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.einsum("ij,ij->i", scan.xyz, scan.xyz)


def _mask_points(scan: Scan, is_ignored: np.ndarray) -> Scan:
    xyz = scan.xyz.copy()
    xyz[is_ignored] = np.nan
    return replace(scan, xyz=xyz)
