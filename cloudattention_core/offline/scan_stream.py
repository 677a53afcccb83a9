"""Recorded scans as a stream of messages, from a bag, a point file or a directory of them."""

import logging
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.formats.bags.discovery import find_first_part, is_bag
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.formats.input_listing import list_point_files
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.preprocessing.file_scan import get_meters_per_unit

_TF_LOOKAHEAD = messages.SECOND // 10
_MAX_DELAYED_CLOUDS = 4  # whatever the bag's clock says
_FILE_INTERVAL = messages.SECOND // 10
_LOGGER = logging.getLogger(__name__)


def open_scan_stream(
    path: Path, topic_names: Sequence[str] = (), preferred_name: str = ""
) -> Iterator[Message]:
    """Clouds and TF. A bag's clouds are on `topic_names`, or else `preferred_name`, or its only."""
    if is_bag(path):
        bag = Bag(path)
        preferred = [topic for topic in bag.list_cloud_topics() if topic.name == preferred_name]
        return read_scans(bag, bag.select_cloud_topics(topic_names, preferred))
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not (files := list_point_files(path)):
        raise InputError(f"{path} is not a bag, and holds no point files")
    return _read_files(files)


def select_transform_topics(bag: Bag, topics: Sequence[Topic]) -> set[str]:
    return {name for topic in topics for name in bag.select_transform_topics(topic)}


def read_scans(
    bag: Bag, topics: Sequence[Topic], other_names: Collection[str] = ()
) -> Iterator[Message]:
    """The clouds on `topics`, the TF that applies to them, and the topics `other_names`.

    Each cloud is delayed a little, since its transform is often recorded after it.
    """
    names = {*(topic.name for topic in topics), *select_transform_topics(bag, topics), *other_names}
    inherited = _read_inherited_transforms(bag, topics)
    delayed: deque[Message] = deque()
    for message in bag.read_messages(names):
        while inherited:
            yield inherited.pop(0)._replace(time=message.time)
        while delayed and (
            message.time > delayed[0].time + _TF_LOOKAHEAD
            or len(delayed) > _MAX_DELAYED_CLOUDS * len(topics)
        ):
            yield delayed.popleft()
        if message.topic in topics:
            delayed.append(message)
        else:
            yield message
    yield from delayed


def _read_inherited_transforms(bag: Bag, topics: Sequence[Topic]) -> list[Message]:
    """The static transforms of a split recording, which only its first file may hold."""
    first_path = find_first_part(bag.path)
    if first_path is None or any(entry.is_static_transform for entry in bag.counts):
        return []
    with suppress(InputError):
        first = Bag(first_path)
        names = [name for name in select_transform_topics(first, topics) if name.endswith("static")]
        return list(first.read_messages(names))
    return []


def _read_files(files: list[Path]) -> Iterator[Message]:
    """Ten files a second, from time 1 s. Among several, a bad one is reported and skipped."""
    origin = None
    for index, path in enumerate(files):
        try:
            content = read_points(path)
        except InputError as error:
            if len(files) == 1:
                raise
            _LOGGER.warning("%s", error)
            continue
        xyz = fields.get_positions(content.columns) * get_meters_per_unit(content)
        origin = _choose_origin(xyz) if origin is None else origin
        stamp = messages.SECOND + index * _FILE_INTERVAL
        points = _to_ros_points(content, xyz - origin)
        cloud = pointcloud2.encode(points, messages.make_header(stamp, "sensor"))
        yield Message(Topic("/points", messages.CLOUD), stamp, messages.serialize(cloud))


def _choose_origin(xyz: np.ndarray) -> np.ndarray:
    """Zero, unless the coordinates are too large for float32."""
    finite = xyz[np.isfinite(xyz).all(axis=1)]
    if (
        not len(finite)
        or np.abs(center := np.median(finite, axis=0)).max() < fields.MAX_FLOAT32_COORDINATE_M
    ):
        return np.zeros(3)
    _LOGGER.warning("subtracting %s from the coordinates, to fit float32", center.round().tolist())
    return center.round()


def _to_ros_points(content: PointFile, xyz: np.ndarray) -> np.ndarray:
    """With fields called x, y and z, and no 64-bit or 16-bit float types, as RViz and Nav2 need."""
    axes = fields.find_position_fields(content.columns)
    columns = dict(zip("xyz", xyz.T.astype(np.float32), strict=True))
    for name, values in content.columns.items():
        if name in axes or values.dtype.kind not in "fiu":
            continue
        if fields.find_fields([name], "rgb") and values.dtype.kind != "f":
            values = values.astype(np.uint32).view(np.float32)
        elif values.itemsize == 8 or values.dtype == np.float16:
            values = values.astype(np.float32)
        columns[name] = values
    return fields.to_records(columns).reshape(content.height, len(content) // content.height)
