"""Whether a scene model can label a scan as it is given. Every input path validates here."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from cloudattention_core.formats import fields
from cloudattention_core.preprocessing.ground_plane import fit_ground_plane
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan

_MIN_RETURNS = 64
_MAX_RADAR_POINTS = 5000  # LiDARs that measure velocity send far more
_RADAR_FIELDS = {"doppler", "vrad", "vx", "velocity", "radialvelocity", "radialspeed", "rcs", "snr"}
_PLANAR_TOLERANCE_M = 0.002
_OUTLIER_RANGE_RATIO = 4.0  # an empty shell this deep separates a scene from saturated returns
_MIN_SATURATION_M = 20.0

_MAX_SENSOR_RANGE_M = 150.0  # of the median return
_MAX_POINT_SPACING_M = 1.0
_EARTH_RADIUS_M = (6.33e6, 6.4e6)
_MAX_DEGREES_EXTENT = 0.2
_CAMERA_HALF_VIEW = math.radians(70)  # along the image's diagonal
_MAX_CAMERA_DEPTH_M = 12.0
_ROOM_RADIUS_M = 15.0  # within it, a plane overhead may be a ceiling
_PROBE_VOXEL_M = 0.2
_MAX_SENSOR_HEIGHT_M = 3.0
_MIN_GROUND_FRACTION = 0.08  # of the returns


def find_unusable_reason(scan: Scan, field_names: Iterable[str] = ()) -> str | None:
    """Why labels for this cloud would mean nothing, if they would."""
    radar = [name for name in field_names if fields.normalize_field_name(name) in _RADAR_FIELDS]
    if radar and len(scan) < _MAX_RADAR_POINTS:
        return f"the cloud is a radar's (with the field '{radar[0]}'), too sparse to show shapes"
    if len(scan.return_indices) < _MIN_RETURNS:
        return f"the cloud has fewer than {_MIN_RETURNS} usable points, too few to show shapes"
    if _is_planar_sweep(scan.sampled_returns):
        return "all points lie in one plane, as a 2D scanner's do; labeling needs a 3D sensor"
    return None


def find_unit_problem(scan: Scan) -> str | None:
    """Why the coordinates are unlikely to be meters in a local or projected frame, if they are."""
    points = scan.sampled_returns
    if len(points) < _MIN_RETURNS:
        return None
    center = np.median(points, axis=0)
    distance = np.median(np.linalg.norm(points, axis=1))
    if _EARTH_RADIUS_M[0] < distance < _EARTH_RADIUS_M[1] and abs(center[2]) > 1e4:
        return "the coordinates look geocentric, so z is not up; project them first"
    extent = np.ptp(points, axis=0)
    is_small = extent[:2].max() < min(_MAX_DEGREES_EXTENT, extent[2] / 20)
    if is_small and 1 < np.abs(center[:2]).max() <= 360:
        return "x and y look like degrees of longitude and latitude; project them to meters first"
    is_around_origin = distance < 10 * np.linalg.norm(extent)
    if distance > _MAX_SENSOR_RANGE_M and is_around_origin:
        distinct = np.unique(points, axis=0)
        sample_spacing = np.median(KDTree(distinct).query(distinct, 2)[0][:, 1])
        spacing = sample_spacing * math.sqrt(len(points) / len(scan.return_indices))
        if spacing > _MAX_POINT_SPACING_M and (np.abs(center) < 1.5 * extent.max()).all():
            return (
                f"the median range is {distance:,.0f}, so the unit looks like millimeters (mm)"
                " or centimeters (cm), not meters"
            )
    return None


def find_axis_problem(scan: Scan, orientation: Orientation) -> str | None:
    """Why z is unlikely to be up, if it was only assumed to be."""
    points = scan.sampled_returns
    if not orientation.is_assumed or len(points) < _MIN_RETURNS:
        return None
    cosines = points[:, 2] / np.linalg.norm(points, axis=1)
    is_centered = (
        np.linalg.norm(np.median(points[:, :2], axis=0)) < np.ptp(points[:, :2], axis=0).max()
    )
    if is_centered and abs(np.median(points[:, 2])) < _MAX_CAMERA_DEPTH_M:
        if cosines.min() > math.cos(_CAMERA_HALF_VIEW):
            return "all points lie ahead along +z, as in a camera's optical frame, where up is -y"
        if cosines.max() < -math.cos(_CAMERA_HALF_VIEW):
            return "all points lie ahead along -z, as in a camera export, where up is y"
    return _find_inversion(scan, orientation)


def mask_saturated_returns(scan: Scan) -> Scan:
    """The scan with NaN for the misses that some cameras report at their maximum depth."""
    points = scan.sampled_returns
    if len(points) < _MIN_RETURNS:
        return scan
    depth_axis = int((points == points.max(axis=0)).sum(axis=0).argmax())
    depths = points[:, depth_axis]
    is_saturated = depths == depths.max()
    scene_depth = np.abs(points[~is_saturated]).max(initial=0)
    is_isolated = depths.max() > max(_MIN_SATURATION_M, 2 * scene_depth)
    if not (is_isolated and 1 < is_saturated.sum() < len(points)):
        return scan
    xyz = scan.xyz.copy()
    xyz[xyz[:, depth_axis] == depths.max()] = np.nan
    return replace(scan, xyz=xyz)


def measure_radius(scan: Scan) -> float:
    """Meters from the median point that hold 98% of the scene, without saturated returns."""
    points = scan.sampled_returns
    if not len(points):
        return 0.0
    distances = np.sort(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    gaps = np.flatnonzero(distances[1:] > _OUTLIER_RANGE_RATIO * distances[:-1])
    count = min(gaps[gaps > 0.6 * len(distances)], default=len(distances) - 1) + 1
    return float(np.percentile(distances[:count], 98))


def _find_inversion(scan: Scan, orientation: Orientation) -> str | None:
    """Outdoors, a wide plane above the origin with nothing beyond it is ground, not a ceiling."""
    is_above = scan.sampled_returns[:, 2] > 0
    if is_above.mean() < 0.3 or measure_radius(scan) < _ROOM_RADIUS_M:
        return None
    upright = fit_ground_plane(scan, orientation, _PROBE_VOXEL_M)
    if upright.inlier_fraction > _MIN_GROUND_FRACTION and upright.pose[2, 3] > 0:
        return None
    inverted = fit_ground_plane(scan, Orientation.from_up("-z"), _PROBE_VOXEL_M)
    heights = scan.sampled_returns @ inverted.pose[2, :3] + inverted.pose[2, 3]
    is_under_sensor = 0 < inverted.pose[2, 3] < _MAX_SENSOR_HEIGHT_M
    carries_scene = np.mean(heights > 0.5) > _MIN_GROUND_FRACTION + 3 * np.mean(heights < -0.5)
    if inverted.inlier_fraction > _MIN_GROUND_FRACTION and is_under_sensor and carries_scene:
        return "the ground lies above the origin, as for a sensor that is upside down: up is -z"
    return None


def _is_planar_sweep(points: np.ndarray) -> bool:
    """Flat, and either seen edge-on or a single outline. A bare floor is flat, but is neither."""
    mean = points.mean(axis=0)
    axes = np.linalg.eigh((points - mean).T @ (points - mean))[1]
    if np.abs((points - mean) @ axes[:, 0]).max() > _PLANAR_TOLERANCE_M:
        return False
    u, v = (points @ axes[:, 1:]).T
    ranges = np.hypot(u, v)[np.argsort(np.arctan2(v, u))]
    is_edge_on = abs(mean @ axes[:, 0]) < 10 * _PLANAR_TOLERANCE_M
    is_outline = np.median(np.abs(np.diff(ranges))) < 0.05 * ranges.std()
    return bool(is_edge_on or is_outline)
