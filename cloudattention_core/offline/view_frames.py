"""The scans to draw, from point files or a bag, each with what is stored about it."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Topic
from cloudattention_core.formats.cloud_types import convert_to_pointcloud2
from cloudattention_core.formats.fields import Columns
from cloudattention_core.formats.input_listing import list_point_files
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.offline.bag_labeler import list_raw_topics
from cloudattention_core.offline.scan_stream import read_scans
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS, LABEL_INFO_OUTPUT
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.scan_result import DecodedCloud
from cloudattention_core.pipeline.sensor_pose import find_sensor_pose
from cloudattention_core.preprocessing.file_scan import load_file_scan
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.preprocessing.validation import find_axis_problem, find_unit_problem
from cloudattention_core.state.costmap import CostGrid
from cloudattention_core.state.transform_history import TransformHistory

_OVERLAYS = ("tracks", "costmap")
_MAX_PENDING_OVERLAYS = 64
_LEAD_IN_SCANS = 20  # labeled before the first one shown, for its tracks and costmap


class Frame(NamedTuple):
    """All in the scan's own frame."""

    title: str
    seconds: float
    scan: Scan
    orientation: Orientation
    columns: Columns
    class_names: tuple[str, ...]
    arrows: np.ndarray = np.empty((0, 2, 3))  # each moving track now, and in a second
    costmap: CostGrid | None = None


def read_file_frames(path: Path, up: str, units: str | None, first_index: int) -> Iterator[Frame]:
    for index, file in islice(enumerate(list_point_files(path)), first_index, None):
        content = read_points(file)
        scan, orientation, _ = load_file_scan(content, file, up, units)
        yield Frame(file.name, index / 10, scan, orientation, content.columns, content.class_names)


def read_bag_frames(
    path: Path, configuration: Configuration, topic_names: Sequence[str], first_index: int
) -> Iterator[Frame]:
    """Clouds without labels go through the pipeline."""
    bag = Bag(path)
    labeled_topics = [topic for topic in bag.list_cloud_topics() if topic.name.endswith("/labeled")]
    topics = bag.select_cloud_topics(topic_names, labeled_topics or list_raw_topics(bag))
    node_name = topics[0].name.rpartition("/")[0]
    overlay_topics = {ALL_OUTPUTS[name].get_topic(node_name): name for name in _OVERLAYS}
    class_names = _read_class_names(bag, LABEL_INFO_OUTPUT.get_topic(node_name))
    transforms = TransformHistory()
    pipeline = ScanPipeline(configuration, transforms)
    overlays: deque[tuple[str, Any]] = deque(maxlen=_MAX_PENDING_OVERLAYS)
    scan_count = 0
    for message in read_scans(bag, topics, [topic.name for topic in overlay_topics]):
        if message.topic.is_transform:
            transforms.add_serialized(message.data, message.topic.is_static_transform)
        elif message.topic in overlay_topics and message.topic not in topics:
            overlays.append(_decode_overlay(overlay_topics[message.topic], message.data))
        if message.topic not in topics:
            continue
        scan_count += 1
        if scan_count <= first_index - _LEAD_IN_SCANS:
            continue
        data = convert_to_pointcloud2(message.topic.type, message.data)
        cloud = DecodedCloud.decode(data)
        if not fields.find_fields(cloud.points.dtype.names or (), "class_id"):
            outputs = pipeline.process(data, ("labeled", *_OVERLAYS)).messages
            cloud = DecodedCloud.decode(outputs["labeled"])
            overlays += (
                _decode_overlay(name, outputs[name]) for name in _OVERLAYS if name in outputs
            )
            class_names = tuple(entry.name for entry in configuration.models.classes)
        if scan_count > first_index:
            title = f"{path.name}, scan {scan_count}"
            orientation, _ = find_sensor_pose(
                cloud.message, cloud.scan, transforms, configuration.settings
            )
            if problem := find_unit_problem(cloud.scan) or find_axis_problem(
                cloud.scan, orientation
            ):
                logging.getLogger(__name__).warning("%s: %s", title, problem)
            columns = fields.to_columns(cloud.points.reshape(-1))
            frame = Frame(
                title, message.time / messages.SECOND, cloud.scan, orientation, columns, class_names
            )
            yield _add_overlays(frame, cloud.message, overlays, transforms)


def _read_class_names(bag: Bag, info_topic: Topic) -> tuple[str, ...]:
    message = next(bag.read_messages([info_topic.name]), None)
    entries = messages.deserialize(message.data, messages.LABEL_INFO).class_map if message else []
    return tuple(entry.class_name for entry in entries)


def _decode_overlay(name: str, data: bytes) -> tuple[str, Any]:
    return name, messages.deserialize(data, ALL_OUTPUTS[name].message_type)


def _add_overlays(
    frame: Frame, cloud: Any, overlays: Sequence[tuple[str, Any]], transforms: TransformHistory
) -> Frame:
    """Those with the cloud's stamp."""
    stamp = messages.get_stamp(cloud)
    for name, overlay in overlays:
        if messages.get_stamp(overlay) != stamp:
            continue
        if not (lookup := transforms.lookup(overlay.header.frame_id, cloud.header.frame_id, stamp)):
            continue
        to_cloud = np.linalg.inv(lookup.pose)
        if name == "costmap":
            costs = overlay.data.reshape(overlay.info.height, overlay.info.width)
            origin = to_cloud @ messages.to_matrix(overlay.info.origin)
            frame = frame._replace(costmap=CostGrid(costs, overlay.info.resolution, origin))
        else:
            tracks = pointcloud2.decode(overlay).ravel()
            states = tracks[tracks["moving"] > 0][["x", "y", "z", "vx", "vy", "vz"]]
            arrows = structured_to_unstructured(states).reshape(-1, 2, 3).cumsum(axis=1)
            frame = frame._replace(arrows=arrows @ to_cloud[:3, :3].T + to_cloud[:3, 3])
    return frame
