"""Fuse a bag's scans into one labeled map, in the odometry frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.point_files import write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.offline.bag_labeler import BagLabeler, select_input_topics
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_result import FusedScan
from cloudattention_core.spec.card import NO_LABEL, build_palette
from cloudattention_core.state.voxel_map import VoxelMap

_MAX_RANGE_M = 100.0  # further returns are too sparse, and too far off for a small error in yaw
_MAX_TF_OFFSET_S = 0.2
_MAX_SCANS_WITHOUT_ODOMETRY = 50  # at the start of a bag
_BOX_MARGIN_M = 0.4
_MIN_TRAVEL_M = 2.0  # a track that has moved this far leaves no trace in the map


def build_map(
    source: Path,
    target: Path,
    configuration: Configuration,
    topic_names: Sequence[str],
    resolution: float,
) -> str:
    """Write the point file `target`, and return a description of it."""
    bag = Bag(source)
    builder = _MapBuilder(resolution)
    with BagLabeler(bag, select_input_topics(bag, topic_names), configuration) as labeler:
        for _, segmented in labeler.generate_scans(["tracks"]):
            to_odom = segmented.prepared.tracking_frame.to_odom
            if to_odom is None or abs(to_odom.time_offset) > _MAX_TF_OFFSET_S:
                labeler.warnings["left out of the map, for lack of odometry at its stamp"] += 1
                if not builder.scan_count and labeler.labeled_count > _MAX_SCANS_WITHOUT_ODOMETRY:
                    break
            elif segmented.segmentation:
                builder.add_scan(labeler.pipeline.fuse(segmented))
        if labeler.labeled_count and not builder.scan_count:
            raise InputError(
                f"{source} has no odometry: no TF joins its clouds to"
                f" '{configuration.settings.frames.odom}' at their stamps; record /tf from an"
                " odometry node such as KISS-ICP, or set frames.odom with --params-file"
            )
    classes = configuration.models.classes
    xyz, class_id, probability = builder.extract_points()
    if np.abs(xyz).max(initial=0) < fields.MAX_FLOAT32_COORDINATE_M:
        xyz = xyz.astype(np.float32)
    columns = dict(zip("xyz", xyz.T, strict=True))
    columns |= zip(("red", "green", "blue"), build_palette(classes)[class_id].T, strict=True)
    columns |= {"class_id": class_id, "probability": probability}
    write_points(target, PointFile(columns, class_names=tuple(entry.name for entry in classes)))
    return f"{len(xyz):,} points from {builder.scan_count} scans"


class _MapBuilder:
    def __init__(self, resolution: float) -> None:
        self.scan_count = 0
        self._map = VoxelMap(resolution)
        self._first_moving_xy: dict[int, np.ndarray] = {}
        self._moved_ids: set[int] = set()

    def add_scan(self, fused: FusedScan) -> None:
        segmented = fused.segmented
        segmentation = fused.segmented.segmentation
        assert segmentation
        assert fused.voxel_track_ids is not None
        scan = segmented.prepared.scan
        image = segmented.image
        assert image
        sensor_pose = segmented.get_sensor_pose()
        points = scan.return_indices
        points = points[
            (image.ranges[points] < _MAX_RANGE_M) & (segmentation.class_id[points] != NO_LABEL)
        ]
        is_obstacle = np.zeros(len(scan), bool)
        is_obstacle[segmented.obstacle_indices] = True
        track_ids = segmentation.voxels.to_points(_claim_voxels(fused), 0)
        attributes = segmentation.class_id, segmentation.probability, is_obstacle, track_ids
        xyz = image.xyz[:, points].T @ sensor_pose[:3, :3].T + sensor_pose[:3, 3]
        self._map.add_scan(xyz, tuple(values[points] for values in attributes))
        self._map.carve(image, sensor_pose)
        self._record_motion(fused)
        self.scan_count += 1

    def extract_points(self) -> tuple[np.ndarray, ...]:
        tiles = self._map.extract_points(np.array(list(self._moved_ids), np.uint32))
        empty = np.empty((0, 3)), np.empty(0, np.uint8), np.empty(0, np.float32)
        return tuple(map(np.concatenate, zip(empty, *tiles, strict=True)))

    def _record_motion(self, fused: FusedScan) -> None:
        assert fused.tracks is not None
        assert fused.voxel_track_ids is not None
        is_seen = np.isin(fused.tracks["instance_id"], fused.voxel_track_ids)
        for track in fused.tracks[is_seen & (fused.tracks["moving"] > 0)]:
            xy = np.array([track["x"], track["y"]])
            start = self._first_moving_xy.setdefault(int(track["instance_id"]), xy)
            if np.hypot(*(xy - start)) > max(_MIN_TRAVEL_M, track["length"]):
                self._moved_ids.add(int(track["instance_id"]))


def _claim_voxels(fused: FusedScan) -> np.ndarray:
    """Each voxel's track id. A moving track takes all in its box, whatever their labels."""
    assert fused.segmented.segmentation
    assert fused.segmented.observed
    assert fused.tracks is not None
    assert fused.voxel_track_ids is not None
    pose = fused.segmented.observed.level_to_world
    x, y, z = pose[:3, :3] @ fused.segmented.segmentation.voxels.xyz.T + pose[:3, 3:]
    track_ids = fused.voxel_track_ids.copy()
    for track in fused.tracks[fused.tracks["moving"] > 0]:
        half_size = np.array([track["length"], track["width"], track["height"]]) / 2 + _BOX_MARGIN_M
        near = np.flatnonzero(np.abs(x - track["x"]) < half_size[:2].sum())
        offsets = np.column_stack(
            [x[near] - track["x"], y[near] - track["y"], z[near] - track["z"]]
        )
        local = offsets @ Rotation.from_euler("z", track["yaw"]).as_matrix()
        track_ids[near[(np.abs(local) < half_size).all(axis=1)]] = track["instance_id"]
    return track_ids
