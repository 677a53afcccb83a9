"""What RViz draws of a scan: boxes, captions and velocity arrows, all in the cloud's frame."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from cloudattention_core.formats import messages
from cloudattention_core.formats.messages import make_message, make_poses, make_vector
from cloudattention_core.pipeline.scan_result import FusedScan

_ARROW, _CUBE, _TEXT, _DELETE_ALL = 0, 1, 9, 3  # visualization_msgs/Marker
_BOX_OPACITY = 0.35
_TEXT_HEIGHT_M = (0.1, 0.6)
_ARROW_DIAMETERS_M = (0.1, 0.25, 0)  # of the shaft and of the head
_LIFETIME_NS = 400_000_000


def build_markers(fused: FusedScan) -> Any:
    """One sensor's markers replace all earlier ones. Those of several expire instead."""
    make_marker = partial(make_message, "visualization_msgs/Marker", header=fused.header)
    markers = []
    if fused.segmented.prepared.is_one_of_several:
        lifetime = make_message("builtin_interfaces/Duration", nanosec=_LIFETIME_NS)
        make_marker = partial(make_marker, lifetime=lifetime)
    else:
        markers.append(make_marker(action=_DELETE_ALL))
    markers += _build_object_markers(fused, make_marker)
    markers += _build_arrows(fused, make_marker)
    return make_message(messages.MARKERS, markers=markers)


def _build_object_markers(fused: FusedScan, make_marker: Callable[..., Any]) -> Iterator[Any]:
    segmentation = fused.segmented.segmentation
    classes = segmentation.spec.classes if segmentation else ()
    white = make_message("std_msgs/ColorRGBA", r=1, g=1, b=1, a=1)
    boxes = [entry.detection.box for entry in fused.objects]
    poses = make_poses([box.center for box in boxes], [box.rotation for box in boxes])
    for entry, box, pose in zip(fused.objects, boxes, poses, strict=True):
        marker_id = entry.track_id % 2**31
        red, green, blue = np.divide(classes[entry.detection.class_id].color, 255)
        color = make_message("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=_BOX_OPACITY)
        scale = make_vector("Vector3", box.size)
        yield make_marker(ns="boxes", id=marker_id, type=_CUBE, pose=pose, scale=scale, color=color)
        text_height = min(max(box.size[2] / 3, _TEXT_HEIGHT_M[0]), _TEXT_HEIGHT_M[1])
        above = make_vector(
            "Point", box.center + box.rotation[:, 2] * (box.size[2] / 2 + text_height)
        )
        yield make_marker(
            ns="names",
            id=marker_id,
            type=_TEXT,
            pose=make_message("geometry_msgs/Pose", position=above, orientation=pose.orientation),
            scale=make_vector("Vector3", (0, 0, text_height)),
            color=white,
            text=f"{entry.detection.class_name}#{entry.track_id}",
        )


def _build_arrows(fused: FusedScan, make_marker: Callable[..., Any]) -> Iterator[Any]:
    """From each moving track to where it will be in a second."""
    if fused.tracks is None or not fused.tracks["moving"].any():
        return
    moving = fused.tracks[fused.tracks["moving"] > 0]
    frame = fused.segmented.prepared.tracking_frame
    to_cloud = np.linalg.inv(frame.to_output @ frame.from_cloud)
    starts = (
        structured_to_unstructured(moving[["x", "y", "z"]]) @ to_cloud[:3, :3].T + to_cloud[:3, 3]
    )
    ends = starts + structured_to_unstructured(moving[["vx", "vy", "vz"]]) @ to_cloud[:3, :3].T
    [identity] = make_poses([np.zeros(3)], [np.eye(3)])
    yellow = make_message("std_msgs/ColorRGBA", r=1, g=0.9, b=0.2, a=1)
    for track_id, start, end in zip(moving["instance_id"].tolist(), starts, ends, strict=True):
        yield make_marker(
            ns="velocities",
            id=track_id % 2**31,
            type=_ARROW,
            pose=identity,
            scale=make_vector("Vector3", _ARROW_DIAMETERS_M),
            color=yellow,
            points=[make_vector("Point", start), make_vector("Point", end)],
        )
