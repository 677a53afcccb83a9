"""What one scan shows a planner: ground, obstacles, steps, and the space that its rays crossed."""

from typing import NamedTuple

import numpy as np

from cloudattention_core.perception.range_image import RangeImage
from cloudattention_core.perception.segmenter import Segmentation
from cloudattention_core.perception.steps import find_steps
from cloudattention_core.preprocessing.scan import Scan

_MIN_GROUND_PROBABILITY = 0.5


class Traversability(NamedTuple):
    image: RangeImage
    returns: np.ndarray  # indices of the scan's returns
    is_ground: np.ndarray  # [N] whether the robot can reach a return; the others are obstacles
    class_id: np.ndarray  # [N]
    voxel_of: np.ndarray  # [N]
    steps: np.ndarray  # see `find_steps`
    sensor_height: float  # over the ground plane


def analyze_traversability(
    scan: Scan,
    segmentation: Segmentation,
    image: RangeImage,
    obstacle_indices: np.ndarray,
    max_step: float,
) -> Traversability:
    is_ground = np.ones(len(scan), bool)
    is_ground[obstacle_indices] = False
    # The ground just before an edge may itself be kept as an obstacle, since it stands out.
    looks_like_ground = segmentation.voxel_prediction.ground_probability > _MIN_GROUND_PROBABILITY
    may_precede_step = is_ground | segmentation.voxels.to_points(looks_like_ground, False)
    return Traversability(
        image,
        scan.return_indices,
        is_ground,
        segmentation.class_id,
        segmentation.voxels.voxel_of,
        find_steps(image, may_precede_step, max_step),
        float(segmentation.ground.pose[2, 3]),
    )
