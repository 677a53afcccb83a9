"""A ROS 1 bag with its index, as the `rosbags` library reads it."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, cast

from rosbags import rosbag1

from cloudattention_core.formats.bags.topic import Message, Topic, make_ros1_topic
from cloudattention_core.formats.bounded_file import BoundedFile


class _BoundedPath:
    """The part of `Path` that the reader uses."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.exists = path.exists

    def open(self, _mode: str) -> BoundedFile:
        return BoundedFile(self._path)


class IndexedRos1Bag:
    is_truncated = False
    corrupt_chunk_count = 0

    def __init__(self, path: Path) -> None:
        self._path = cast(Path, _BoundedPath(path))
        self.counts: Counter[Topic] = Counter()
        with rosbag1.Reader(self._path) as bag:
            for connection in bag.connections:
                self.counts[_make_topic(connection)] += connection.msgcount

    def read_messages(self, names: Collection[str]) -> Iterator[Message]:
        with rosbag1.Reader(self._path) as bag:
            topics = {connection.id: _make_topic(connection) for connection in bag.connections}
            if selected := [entry for entry in bag.connections if topics[entry.id].name in names]:
                for connection, time, data in bag.messages(selected):
                    yield Message(topics[connection.id], time, data)


def _make_topic(connection: Any) -> Topic:
    definition = connection.msgdef.data.encode()
    return make_ros1_topic(
        connection.topic, connection.msgtype, definition, bool(connection.ext.latching)
    )
