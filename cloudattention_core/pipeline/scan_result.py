"""What is known about one scan after each stage of the pipeline."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.perception.objects import DetectedObject
from cloudattention_core.perception.observations import Observations
from cloudattention_core.perception.range_image import RangeImage
from cloudattention_core.perception.segmenter import Segmentation, Segmenter
from cloudattention_core.perception.traversability import Traversability
from cloudattention_core.pipeline.sensor_pose import SensorPose, TrackingFrame
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.spec.card import NO_LABEL, Domain
from cloudattention_core.state.costmap import CostGrid


@dataclass(frozen=True)
class DecodedCloud:
    message: Any  # the PointCloud2
    points: np.ndarray  # structured, [height, width]
    scan: Scan
    seconds: float = 0.0

    @classmethod
    def decode(cls, data: bytes) -> "DecodedCloud":
        """Raises InputError for a malformed message."""
        start = time.perf_counter()
        message = messages.deserialize(data, messages.CLOUD)
        points = pointcloud2.decode(message)
        scan = Scan.from_columns(fields.to_columns(points.reshape(-1)))
        return cls(message, points, scan, time.perf_counter() - start)


@dataclass(frozen=True)
class PreparedScan:
    """Everything that segmentation needs, so that it can run on any thread."""

    cloud: DecodedCloud
    context: Scan  # as the model sees it: NaN for the robot's own points
    scan: Scan  # as the outputs cover it: NaN beyond `range.max` too
    pose: SensorPose
    tracking_frame: TrackingFrame
    sensor_index: int
    is_one_of_several: bool  # sensors
    is_repeated: bool
    domain: Domain | None
    segmenter: Segmenter | None  # None if the scan is unusable
    unusable_reason: str | None
    axis_problem: str | None
    seconds: dict[str, float]  # by stage


class ObservedScan(NamedTuple):
    instance_ids: list[int]  # in the segmentation, of the first observations
    observations: Observations
    level_to_world: np.ndarray  # 4 x 4, from the voxels' frame to the tracks'


@dataclass(frozen=True)
class SegmentedScan:
    """What no requested output needs is None."""

    prepared: PreparedScan
    obstacle_indices: np.ndarray  # of the points that ~/obstacles keeps
    segmentation: Segmentation | None = None
    observed: ObservedScan | None = None
    image: RangeImage | None = None
    traversability: Traversability | None = None
    seconds: dict[str, float] = field(default_factory=dict)

    def get_sensor_pose(self) -> np.ndarray:
        """4 x 4, from the scan's range image to the tracks' frame."""
        assert self.observed
        pose = self.observed.level_to_world.copy()
        pose[:3, 3] = self.prepared.tracking_frame.from_cloud[:3, 3]
        return pose


class TrackedObject(NamedTuple):
    track_id: int
    instance_id: int  # in the segmentation
    detection: DetectedObject
    hypotheses: list[tuple[str, float]]  # class names and scores; the segmenter's comes first


@dataclass(frozen=True)
class FusedScan:
    segmented: SegmentedScan
    objects: Sequence[TrackedObject] = ()
    voxel_track_ids: np.ndarray | None = None  # [V], also of obstacles of no known class; or 0
    tracks: np.ndarray | None = None  # rows of TRACK_REPORT
    costmap: CostGrid | None = None

    @property
    def header(self) -> Any:
        return self.segmented.prepared.cloud.message.header

    def get_class_ids(self) -> np.ndarray:
        if segmentation := self.segmented.segmentation:
            return segmentation.class_id
        return np.full(len(self.segmented.prepared.scan), NO_LABEL, np.uint8)

    def get_point_outputs(self) -> dict[str, np.ndarray]:
        """Each point's `class_id`, `probability` and `instance_id`, which is its object's track."""
        zeros = np.zeros(len(self.segmented.prepared.scan), np.uint32)
        outputs = {
            "class_id": self.get_class_ids(),
            "probability": zeros.view(np.float32),
            "instance_id": zeros,
        }
        if segmentation := self.segmented.segmentation:
            track_ids = np.zeros(len(segmentation.objects) + 1, np.uint32)
            for entry in self.objects:
                track_ids[entry.instance_id] = entry.track_id
            outputs["probability"] = segmentation.probability
            voxel_ids = track_ids.take(segmentation.voxel_instance_id)
            outputs["instance_id"] = segmentation.voxels.to_points(voxel_ids, 0)
        return outputs


@dataclass(frozen=True)
class ScanResult:
    messages: dict[str, bytes]  # serialized, by output name, in the order of publication
    seconds: dict[str, float]  # by stage
    sensor_frame: str
    model_name: str | None  # None if the scan is unusable
    orientation_source: str
    tracking_frame: str  # with the reason, if it is not the odometry frame
    unusable_reason: str | None  # why no point has a label
    warnings: tuple[str, ...]
