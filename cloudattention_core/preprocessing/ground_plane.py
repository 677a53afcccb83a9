"""Fit the ground plane by RANSAC, and compute the pose that puts it at z = 0."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cloudattention_core.geometry.grid_hash import index_columns
from cloudattention_core.geometry.search_cpu import CpuSearch
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import SAMPLE_SIZE, Scan

MAX_TILT = math.radians(33)  # 30 for the mounting, and 3 for the road's own slope
MAX_TILT_WITH_TF = math.radians(12)  # for a slope ahead, and a body that pitches
MAX_STEP_M = 0.2  # a curb; ground further above the base frame is not the robot's own

_INLIER_VOXELS = 0.6  # the inlier distance, in voxel widths
_UNDER_TOLERANCES = 3  # a point this far below a plane votes against it
_FALLBACK_HEIGHT_VOXELS = 4  # of the lowest points, when there is no plane
_EDGE_ON_TOLERANCES = 4  # a plane this close to the origin may be the sensor's own beam plane
_MIN_POINTS = 16
_MIN_FLAT_FRACTION_OF_INLIERS = 0.15
_MIN_FLAT_FRACTION_OF_POINTS = 0.01
_MAX_UNDERCUT_FRACTION = 0.08
_MAX_LEVEL_TILT = math.radians(2)
_MIN_RAMP_TILT = math.radians(3)  # more than a road's camber
_TREAD_TOLERANCE_M = 0.02  # well under a stair's rise
_NEIGHBOR_COUNT = 8
_MAX_QUERIES = 256
# [hypothesis, drawn from all points or from the lowest, corner]; fixed, so that runs agree.
_TRIPLE_FRACTIONS = np.random.default_rng(0).random(SAMPLE_SIZE + 3 * 768)[SAMPLE_SIZE:]


@dataclass(frozen=True)
class Ground:
    pose: np.ndarray  # 4 x 4, from the scan's frame to a level one with the scan around its origin
    found: bool  # if not, the pose keeps the given up, with z = 0 at the base or the lowest points
    tilt: float = 0.0  # radians between the given up and the ground's
    inlier_fraction: float = 0.0


def fit_ground_plane(scan: Scan, orientation: Orientation, voxel: float) -> Ground:
    """The ground is the near-level plane with the most points on it and the fewest under it.

    With TF it must pass through the robot's base or, failing that, below it.
    """
    up = orientation.rotation
    points = scan.sampled_returns @ up.T
    pose = np.eye(4)
    if not len(points):
        return Ground(pose, found=False)
    center = np.median(points, axis=0)
    points -= center
    tolerance = _INLIER_VOXELS * voxel
    base = None if orientation.base is None else up @ orientation.base - center
    max_tilt = MAX_TILT if base is None else MAX_TILT_WITH_TF
    plane = _find_plane(points, -center, base, tolerance, max_tilt)
    if base is not None and plane is not None:
        is_slice = _slices_level_surfaces(points, plane)
        # A ramp ahead, or a lower floor, may fill more of the view than the robot's own ground.
        if is_slice or not _is_own_ground(plane, base):
            level = _find_plane(points, -center, base, _TREAD_TOLERANCE_M, _MAX_LEVEL_TILT)
            if is_slice or (level is not None and _is_own_ground(level, base)):
                plane = level
    is_found = plane is not None
    if plane is None:
        lowest = np.percentile(points[:, 2], 0.5)
        floor = lowest - _FALLBACK_HEIGHT_VOXELS * voxel if base is None else min(base[2], lowest)
        plane = np.array([0, 0, 1, -floor])
    rotation = Rotation.from_quat([plane[1], -plane[0], 0, 1 + plane[2]]).as_matrix()  # normal to z
    pose[:3, :3] = rotation @ up
    pose[:3, 3] = -rotation @ center + (0, 0, plane[3])
    inliers = np.abs(_compute_heights(points, plane)) < tolerance
    return Ground(pose, is_found, math.acos(min(1.0, plane[2])), is_found * inliers.mean())


def _find_plane(
    points: np.ndarray,
    origin: np.ndarray,
    base: np.ndarray | None,
    tolerance: float,
    max_tilt: float,
) -> np.ndarray | None:
    """The plane as (unit normal, offset), or None if no candidate is a real surface."""
    # Each search has a range for the anchor's height over the plane, and a weight for points below.
    searches = [(-np.inf, np.inf, 1)]
    if base is not None:
        searches = [(-MAX_STEP_M, MAX_STEP_M, 0), (-MAX_STEP_M, np.inf, 1)]
    anchor = origin if base is None else base
    triples = _draw_triples(points)
    for min_height, max_height, under_weight in searches:
        limits = max_tilt, min_height, max_height
        plane = _run_ransac(points, triples, tolerance, anchor, limits, under_weight)
        # A plane forced through the base may only graze the floor; further steps move it there.
        plane = _refine_plane(points, plane, tolerance, 3 if under_weight else 12)
        is_allowed = min_height <= _compute_heights(anchor, plane) <= max_height
        if not (is_allowed and plane[2] >= math.cos(max_tilt)):
            continue
        is_edge_on = abs(_compute_heights(origin, plane)) < _EDGE_ON_TOLERANCES * tolerance
        if _is_surface(points, plane, tolerance) and not (
            is_edge_on and _is_undercut(points, plane, tolerance)
        ):
            return plane
    return None


def _compute_heights(points: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return points @ plane[:3] + plane[3]


def _is_own_ground(plane: np.ndarray, base: np.ndarray) -> bool:
    is_level = plane[2] >= math.cos(_MIN_RAMP_TILT)
    return bool(is_level and abs(_compute_heights(base, plane)) <= MAX_STEP_M)


def _draw_triples(points: np.ndarray) -> np.ndarray:
    """Indices [T, 3] that span planes. Half are the lowest in a column, to find a small floor."""
    width = max(float(np.median(np.abs(points[:, :2]))) / 2, 1e-3)
    ascending = np.argsort(points[:, 2], kind="stable")
    columns = index_columns(points[ascending].astype(np.float32), width)
    lowest = ascending[np.unique(columns, return_index=True)[1]]
    fractions = _TRIPLE_FRACTIONS.reshape(-1, 2, 3)
    from_all = (fractions[:, 0] * len(points)).astype(np.int64)
    from_lowest = lowest[(fractions[:, 1] * len(lowest)).astype(np.int64)]
    return np.concatenate([from_lowest, from_all])


@kernel
def _run_ransac(
    points: np.ndarray,
    triples: np.ndarray,
    tolerance: float,
    anchor: np.ndarray,
    limits: tuple[float, float, float],
    under_weight: int,
) -> np.ndarray:
    """The plane with the best score, or a level one under all points if none scores."""
    max_tilt, min_height, max_height = limits
    xs = points[:, 0].astype(np.float32)
    ys = points[:, 1].astype(np.float32)
    zs = points[:, 2].astype(np.float32)
    inlier_limit = np.float32(tolerance)
    under_limit = np.float32(-_UNDER_TOLERANCES) * inlier_limit
    best = np.array([0.0, 0.0, 1.0, -zs.min()])
    best_score = 0
    for t in range(len(triples)):
        i, j, k = triples[t, 0], triples[t, 1], triples[t, 2]
        ux, uy, uz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
        vx, vy, vz = xs[k] - xs[i], ys[k] - ys[i], zs[k] - zs[i]
        a, b, c = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        length = np.copysign(np.sqrt(a * a + b * b + c * c), c)
        a, b, c = a / length, b / length, c / length
        d = -(a * xs[i] + b * ys[i] + c * zs[i])
        anchor_height = a * anchor[0] + b * anchor[1] + c * anchor[2] + d
        if not (c > math.cos(max_tilt) and min_height <= anchor_height <= max_height):
            continue
        inlier_count = under_count = 0
        for n in range(len(xs)):
            height = a * xs[n] + b * ys[n] + c * zs[n] + d
            inlier_count += int(abs(height) < inlier_limit)
            under_count += int(height < under_limit)
        if inlier_count - under_weight * under_count > best_score:
            best_score = inlier_count - under_weight * under_count
            best[0], best[1], best[2], best[3] = a, b, c, d
    return best


def _refine_plane(
    points: np.ndarray, plane: np.ndarray, tolerance: float, step_count: int
) -> np.ndarray:
    """Reweighted least squares, so that the result hardly depends on the best triple."""
    for _ in range(step_count):
        mean, scatter = _compute_moments(points, plane, 2 * tolerance)
        normal = np.linalg.eigh(scatter)[1][:, 0]
        normal = normal * np.copysign(1, normal[2])
        plane = np.append(normal, -normal @ mean)
    return plane


@kernel
def _compute_moments(
    points: np.ndarray, plane: np.ndarray, cutoff: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the scatter matrix, with Tukey's weights on the distance from the plane."""
    total = 1e-9
    sums = np.zeros(3)
    products = np.zeros((3, 3))
    for i in range(len(points)):
        height = (
            plane[0] * points[i, 0] + plane[1] * points[i, 1] + plane[2] * points[i, 2] + plane[3]
        )
        weight = max(1 - (height / cutoff) ** 2, 0.0) ** 2
        total += weight
        for row in range(3):
            sums[row] += weight * points[i, row]
            for column in range(3):
                products[row, column] += weight * points[i, row] * points[i, column]
    return sums / total, products - sums.reshape(3, 1) * sums / total


def _is_surface(points: np.ndarray, plane: np.ndarray, tolerance: float) -> bool:
    """Whether enough points lie on the plane with their neighbors. A slice through walls fails."""
    if len(points) < _MIN_POINTS:
        return False
    distances = np.abs(_compute_heights(points, plane))
    is_flat = (distances[_find_neighbors(points, distances < tolerance)] < 1.5 * tolerance).all(1)
    required = max(
        _MIN_FLAT_FRACTION_OF_INLIERS * len(is_flat), _MIN_FLAT_FRACTION_OF_POINTS * len(points), 4
    )
    return bool(is_flat.sum() >= required)


def _slices_level_surfaces(points: np.ndarray, plane: np.ndarray) -> bool:
    """Whether heights cluster better along z than over a tilted plane, as they do on stairs."""

    def measure_concentration(heights: np.ndarray) -> int:
        ascending = np.sort(heights)
        pair_counts = np.searchsorted(ascending, ascending + _TREAD_TOLERANCE_M) - np.arange(
            len(heights)
        )
        return int(pair_counts.sum())

    if plane[2] > math.cos(_MAX_LEVEL_TILT):
        return False
    over_plane = _compute_heights(points, plane)
    return measure_concentration(points[:, 2]) > measure_concentration(over_plane)


def _is_undercut(points: np.ndarray, plane: np.ndarray, tolerance: float) -> bool:
    """Whether surfaces continue straight under the plane, as under a LiDAR's horizontal beam."""
    heights = _compute_heights(points, plane)
    projected = points - heights[:, None] * plane[:3]
    neighbors = _find_neighbors(projected, np.abs(heights) < tolerance)
    return bool((heights[neighbors] < -2 * tolerance).any(axis=1).mean() > _MAX_UNDERCUT_FRACTION)


def _find_neighbors(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Indices of the nearest points to each of the first points in `mask`."""
    cloud = torch.from_numpy(points.astype(np.float32))[None]
    queries = cloud[:, np.flatnonzero(mask)[:_MAX_QUERIES]]
    return CpuSearch(cloud).nearest(CpuSearch(queries), _NEIGHBOR_COUNT)[0][0].numpy()
