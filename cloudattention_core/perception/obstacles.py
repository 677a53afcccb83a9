"""Remove the ground from a scan. A point goes only if the network and the geometry both agree."""

from collections.abc import Collection

import numpy as np
from pydantic import Field

from cloudattention_core.geometry.grid_hash import compute_opened_floor
from cloudattention_core.geometry.voxels import transform_coordinate
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.perception.reachable_ground import estimate_ground
from cloudattention_core.perception.segmenter import Segmentation
from cloudattention_core.preprocessing.ground_plane import MAX_STEP_M
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.settings import Settings
from cloudattention_core.spec.card import ModelSpec

_DEFAULT_HEIGHT_M = 0.02  # and _DEFAULT_HEIGHT_VOXELS on top: 8 cm outdoors, and 4 cm indoors
_DEFAULT_HEIGHT_VOXELS = 0.3


class ObstacleSettings(Settings):
    classes: tuple[str, ...] = Field(
        ("ground",), description="Classes to remove; 'ground' is all of the model's ground classes."
    )
    height: float = Field(
        0.0,
        ge=0,
        le=2,
        description="Meters over the local ground that still count as ground; 0 suits the model.",
    )
    min_probability: float = Field(
        0.4, ge=0, le=1, description="A less certain ground point is kept."
    )

    def find_unknown_class(self, class_names: Collection[str]) -> str | None:
        return next(
            (name for name in self.classes if name not in ("ground", "", *class_names)), None
        )

    def get_removed_ids(self, spec: ModelSpec) -> list[int]:
        by_role = spec.get_ids_with_role("ground") if "ground" in self.classes else []
        return by_role + [i for i, name in enumerate(spec.class_names) if name in self.classes]


def find_obstacle_points(
    scan: Scan, segmentation: Segmentation, orientation: Orientation, settings: ObstacleSettings
) -> np.ndarray:
    """Indices of the returns, less those on reachable ground. Without a ground plane, all."""
    if not segmentation.ground.found:
        return scan.return_indices
    voxels = segmentation.voxels
    voxel = segmentation.spec.voxel
    pose = segmentation.ground.pose
    tolerance = settings.height or _DEFAULT_HEIGHT_M + _DEFAULT_HEIGHT_VOXELS * voxel
    candidates = np.flatnonzero(_is_labeled_ground(segmentation, settings))
    xyz = voxels.xyz.take(candidates, axis=0)
    estimate = estimate_ground(xyz, voxel, *_locate_robot(segmentation, orientation))
    height = estimate.height.copy()
    # On a continuous surface, an opening gives the local height without the objects on it.
    height[estimate.is_continuous] = compute_opened_floor(xyz[estimate.is_continuous], 2 * voxel)
    ground_height = np.full(len(voxels.xyz) + 1, np.nan, np.float32)
    ceiling = estimate.ceiling - _DEFAULT_HEIGHT_M - _DEFAULT_HEIGHT_VOXELS * voxel
    ground_height[candidates] = np.minimum(height, ceiling)
    return _select_off_ground(
        scan.xyz, scan.return_indices, pose, voxels.voxel_of, ground_height, tolerance
    )


def _is_labeled_ground(segmentation: Segmentation, settings: ObstacleSettings) -> np.ndarray:
    """For each voxel. If every ground class is removed, their probabilities count together."""
    class_id, probability, ground_probability = segmentation.voxel_prediction
    removed_ids = settings.get_removed_ids(segmentation.spec)
    is_ground = np.isin(class_id, removed_ids) & (probability >= settings.min_probability)
    if set(segmentation.spec.get_ids_with_role("ground")) <= set(removed_ids):
        is_ground |= ground_probability >= np.maximum(probability, settings.min_probability)
    return is_ground


def _locate_robot(
    segmentation: Segmentation, orientation: Orientation
) -> tuple[np.ndarray, float | None]:
    """The robot's x and y in the level frame, and its base's height there if TF gives it."""
    pose = segmentation.ground.pose
    if orientation.base is not None:
        base = pose[:3, :3] @ orientation.base + pose[:3, 3]
        # A base frame at the sensor, well above the ground, says nothing about the ground's height.
        is_at_sensor = np.linalg.norm(orientation.base) < 0.01 and base[2] > MAX_STEP_M
        return base[:2], None if is_at_sensor else float(base[2])
    origin = pose[:2, 3]
    extent = np.abs(segmentation.voxels.xyz[::16, :2]).max()
    is_map_frame = np.abs(origin).max() > 2 * extent + 5  # then the scan's center stands in for it
    return np.zeros(2) if is_map_frame else origin, None


@kernel
def _select_off_ground(
    xyz: np.ndarray,
    returns: np.ndarray,
    pose: np.ndarray,
    voxel_of: np.ndarray,
    ground_height: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """`ground_height` is NaN for a voxel that is not ground, and for the index -1."""
    selected = np.empty(len(returns), np.int32)
    count = 0
    for i in returns:
        height = transform_coordinate(xyz, i, pose, 2) - ground_height[voxel_of[i]]
        selected[count] = i
        count += not -MAX_STEP_M <= height <= tolerance
    return selected[:count]
