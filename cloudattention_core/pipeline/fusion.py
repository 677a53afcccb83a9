"""Fuse each scan into the robot's tracks and costmap."""

import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.perception.observations import observe_objects
from cloudattention_core.perception.segmenter import Segmentation
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_result import (
    FusedScan,
    ObservedScan,
    PreparedScan,
    SegmentedScan,
    TrackedObject,
)
from cloudattention_core.state.costmap import CostGrid, Costmap
from cloudattention_core.state.motion_evidence import MotionEvidence, Snapshot
from cloudattention_core.state.timelines import Timeline, Timelines

_EXTENT_NOISE_M = 0.02  # and _EXTENT_NOISE_VOXELS on top
_EXTENT_NOISE_VOXELS = 0.25


def observe_scan(
    prepared: PreparedScan,
    segmentation: Segmentation,
    obstacle_indices: np.ndarray | None,
    min_score: float,
) -> ObservedScan:
    """The objects that score `min_score` and, given `obstacle_indices`, the other obstacles."""
    objects = enumerate(segmentation.objects, start=1)
    instance_ids = [instance_id for instance_id, entry in objects if entry.score >= min_score]
    level_to_world = prepared.tracking_frame.from_cloud @ np.linalg.inv(segmentation.ground.pose)
    observations = observe_objects(segmentation, instance_ids, obstacle_indices, level_to_world)
    return ObservedScan(instance_ids, observations, level_to_world)


class Fusion:
    """This is state of the robot."""

    def __init__(self) -> None:
        self._timelines = Timelines()

    def reset(self) -> None:
        self._timelines.reset()

    def update(self, segmented: SegmentedScan, configuration: Configuration) -> FusedScan:
        prepared = segmented.prepared
        segmentation = segmented.segmentation
        observed = segmented.observed
        if segmentation is None or observed is None:
            return FusedScan(segmented)
        frame = prepared.tracking_frame
        time = messages.get_stamp(prepared.cloud.message) / messages.SECOND
        timeline = self._timelines.select(frame.name, time)
        noise_m = _EXTENT_NOISE_M + _EXTENT_NOISE_VOXELS * segmentation.spec.voxel
        rows, row_of_voxel = observed.observations
        track_ids = timeline.tracker.update(rows, time, noise_m, prepared.sensor_index)
        voxel_track_ids = np.append(track_ids, np.uint32(0)).take(row_of_voxel)
        if segmented.image:
            _detect_motion(timeline, segmented, voxel_track_ids)
        objects = _describe_objects(segmented, track_ids, configuration)
        costmap = None
        if segmented.traversability:
            costmap = _update_costmap(timeline, segmented, voxel_track_ids, configuration)
        tracks = timeline.tracker.report(time, frame.to_output)
        return FusedScan(segmented, objects, voxel_track_ids, tracks, costmap)


def _detect_motion(
    timeline: Timeline, segmented: SegmentedScan, voxel_track_ids: np.ndarray
) -> None:
    assert segmented.segmentation
    assert segmented.image
    segmentation = segmented.segmentation
    tracked = np.flatnonzero(voxel_track_ids)
    xyz = segmentation.voxels.xyz.take(tracked, axis=0) - segmentation.ground.pose[:3, 3]
    sensor_pose = segmented.get_sensor_pose()
    snapshot = Snapshot(timeline.time, segmented.image, sensor_pose, xyz, voxel_track_ids[tracked])
    evidence = timeline.evidence.setdefault(segmented.prepared.sensor_index, MotionEvidence())
    moved_ids = evidence.confirm_motion(snapshot, timeline.tracker.get_fast_ids())
    timeline.tracker.mark_moving(moved_ids, timeline.time)


def _describe_objects(
    segmented: SegmentedScan, track_ids: np.ndarray, configuration: Configuration
) -> list[TrackedObject]:
    segmentation = segmented.segmentation
    observed = segmented.observed
    assert segmentation
    assert observed
    objects = []
    for track_id, instance_id in zip(track_ids.tolist(), observed.instance_ids, strict=False):
        detection = segmentation.objects[instance_id - 1]
        hypotheses = [(detection.class_name, detection.score)]
        objects.append(TrackedObject(track_id, instance_id, detection, hypotheses))
    if classifier := configuration.classifier:
        shapes = segmentation.extract_object_points(segmented.prepared.scan)
        results = classifier.batch(shapes[entry.instance_id - 1] for entry in objects)
        for entry, result in zip(objects, results, strict=True):
            entry.hypotheses.append((result.class_name, result.probability))
    return objects


def _update_costmap(
    timeline: Timeline,
    segmented: SegmentedScan,
    voxel_track_ids: np.ndarray,
    configuration: Configuration,
) -> CostGrid:
    assert segmented.traversability
    settings = configuration.settings.costmap
    frame = segmented.prepared.tracking_frame
    base = segmented.prepared.pose.orientation.base
    if not (timeline.costmap and timeline.costmap.has_geometry(settings)):
        timeline.costmap = Costmap(settings)
    costmap = timeline.costmap
    costmap.settings = settings
    sensor_pose = segmented.get_sensor_pose()
    robot = sensor_pose[:3, 3] if base is None else frame.from_cloud @ np.append(base, 1)
    costmap.update(segmented.traversability, sensor_pose, robot[:2], timeline.time, voxel_track_ids)
    moving_ids = timeline.tracker.get_moving_ids()
    classes = configuration.models.classes
    return costmap.render(classes, moving_ids, frame.to_odom is not None, frame.to_output)
