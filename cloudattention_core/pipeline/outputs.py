"""The table of outputs: what each one needs, and the function that builds its message."""

import enum
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.formats.bags.topic import LATCHED_QOS, Topic
from cloudattention_core.formats.messages import make_message, make_poses, make_vector
from cloudattention_core.pipeline.markers import build_markers
from cloudattention_core.pipeline.scan_result import FusedScan
from cloudattention_core.spec.card import LabelClass, build_palette


class Need(enum.Flag):
    """Work beyond labeling, which is done only if a requested output needs it."""

    NOTHING = 0
    GROUND_REMOVAL = 1
    OBJECTS = 2
    MOTION = 4 | OBJECTS
    ALL_TRACKS = 8 | MOTION | GROUND_REMOVAL  # those of no known class too
    COSTMAP = 16 | ALL_TRACKS


@dataclass(frozen=True)
class Output:
    name: str  # of its topic, under the node's name
    message_type: str
    is_latched: bool = False

    def get_topic(self, node_name: str) -> Topic:
        qos = LATCHED_QOS if self.is_latched else ""
        return Topic(f"{node_name}/{self.name}", self.message_type, qos=qos)


@dataclass(frozen=True, kw_only=True)
class ScanOutput(Output):
    build: Callable[[FusedScan], Any]  # returns None to publish nothing
    needs: Need = Need.NOTHING


def get_needs(requested_outputs: Collection[str]) -> Need:
    needs = Need.NOTHING
    for output in SCAN_OUTPUTS:
        if output.name in requested_outputs:
            needs |= output.needs
    return needs


def build_label_info(header: Any, classes: Sequence[LabelClass]) -> Any:
    entries = [
        make_message("vision_msgs/VisionClass", class_id=class_id, class_name=entry.name)
        for class_id, entry in enumerate(classes)
    ]
    return make_message(messages.LABEL_INFO, header=header, class_map=entries)


def _build_labeled(fused: FusedScan) -> Any:
    points = fused.segmented.prepared.cloud.points
    return pointcloud2.encode(
        pointcloud2.append_outputs(points, fused.get_point_outputs()), fused.header
    )


def _build_obstacles(fused: FusedScan) -> Any:
    segmented = fused.segmented
    points = pointcloud2.select_points(segmented.prepared.cloud.points, segmented.obstacle_indices)
    return pointcloud2.encode(points, fused.header, dense=True)


def _build_colored(fused: FusedScan) -> Any:
    cloud = fused.segmented.prepared.cloud
    segmentation = fused.segmented.segmentation
    colors = build_palette(segmentation.spec.classes if segmentation else ()) @ np.array(
        [1 << 16, 1 << 8, 1]
    )
    rgb = colors.astype(np.uint32).view(np.float32).take(fused.get_class_ids())
    points = fields.to_records(dict(zip("xyz", cloud.scan.xyz.T, strict=True)) | {"rgb": rgb})
    return pointcloud2.encode(points.reshape(cloud.points.shape), fused.header)


def _build_objects(fused: FusedScan) -> Any:
    if fused.segmented.segmentation is None:
        return None  # an empty array would read as "all clear"
    boxes = [entry.detection.box for entry in fused.objects]
    poses = make_poses([box.center for box in boxes], [box.rotation for box in boxes])
    detections = []
    for entry, pose in zip(fused.objects, poses, strict=True):
        located = make_message("geometry_msgs/PoseWithCovariance", pose=pose)
        results = [
            make_message(
                "vision_msgs/ObjectHypothesisWithPose",
                hypothesis=make_message("vision_msgs/ObjectHypothesis", class_id=name, score=score),
                pose=located,
            )
            for name, score in entry.hypotheses
        ]
        size = make_vector("Vector3", entry.detection.box.size)
        box = make_message("vision_msgs/BoundingBox3D", center=pose, size=size)
        detections.append(
            make_message(
                "vision_msgs/Detection3D",
                header=fused.header,
                results=results,
                bbox=box,
                id=str(entry.track_id),
            )
        )
    return make_message(messages.DETECTIONS, header=fused.header, detections=detections)


def _make_tracking_header(fused: FusedScan) -> Any:
    frame = fused.segmented.prepared.tracking_frame.name
    return make_message("std_msgs/Header", stamp=fused.header.stamp, frame_id=frame)


def _build_tracks(fused: FusedScan) -> Any:
    if fused.tracks is None:
        return None
    return pointcloud2.encode(fused.tracks, _make_tracking_header(fused), dense=True)


def _build_costmap(fused: FusedScan) -> Any:
    if (grid := fused.costmap) is None:
        return None
    [origin] = make_poses([grid.origin[:3, 3]], [grid.origin[:3, :3]])
    height, width = grid.costs.shape
    info = make_message(
        "nav_msgs/MapMetaData",
        map_load_time=fused.header.stamp,
        resolution=grid.resolution,
        width=width,
        height=height,
        origin=origin,
    )
    header = _make_tracking_header(fused)
    return make_message(messages.GRID, header=header, info=info, data=grid.costs.ravel())


LABEL_INFO_OUTPUT = Output("label_info", messages.LABEL_INFO, is_latched=True)
# In the order of publication. Every scan gets `markers`, so the player waits for those.
SCAN_OUTPUTS = (
    ScanOutput("labeled", messages.CLOUD, build=_build_labeled, needs=Need.OBJECTS),
    ScanOutput("obstacles", messages.CLOUD, build=_build_obstacles, needs=Need.GROUND_REMOVAL),
    ScanOutput("colored", messages.CLOUD, build=_build_colored),
    ScanOutput("objects", messages.DETECTIONS, build=_build_objects, needs=Need.OBJECTS),
    ScanOutput("tracks", messages.CLOUD, build=_build_tracks, needs=Need.ALL_TRACKS),
    # Latched, since Nav2's static layer subscribes that way by default.
    ScanOutput("costmap", messages.GRID, is_latched=True, build=_build_costmap, needs=Need.COSTMAP),
    ScanOutput("markers", messages.MARKERS, build=build_markers, needs=Need.MOTION),
)
ALL_OUTPUTS = {output.name: output for output in (LABEL_INFO_OUTPUT, *SCAN_OUTPUTS)}
