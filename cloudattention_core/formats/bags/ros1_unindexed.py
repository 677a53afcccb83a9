"""A ROS 1 bag that was never closed. It has no index, so its records are read in sequence."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import (
    Header,
    ReaderError,
    RecordType,
    decompressors,
    read_bytes,
    read_uint32,
)

from cloudattention_core.errors import InputError
from cloudattention_core.formats.bags.topic import Message, Topic, make_ros1_topic
from cloudattention_core.formats.bounded_file import BoundedFile

_MAGIC = b"#ROSBAG V2.0\n"


class UnindexedRos1Bag:
    is_truncated = True
    corrupt_chunk_count = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        self.counts = Counter(message.topic for message in self._read_all())

    def read_messages(self, names: Collection[str]) -> Iterator[Message]:
        return (message for message in self._read_all() if message.topic.name in names)

    def _read_all(self) -> Iterator[Message]:
        topics: dict[int, Topic] = {}
        with BoundedFile(self._path) as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{self._path} is not a ROS 1 bag")
            for header, data in _read_records(file):
                if header.get_uint8("op") == RecordType.CONNECTION:
                    details = Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))
                    topics[header.get_uint32("conn")] = make_ros1_topic(
                        header.get_string("topic"),
                        details.get_string("type"),
                        details.get("message_definition", b""),
                        details.get("latching") == b"1",
                    )
                elif header.get_uint8("op") == RecordType.MSGDATA:
                    yield Message(topics[header.get_uint32("conn")], header.get_time("time"), data)


def _read_records(file: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    """Every complete record, those inside chunks included."""
    with suppress(ReaderError):  # raised at the end of the file
        while True:
            header = Header.read(file)
            size = read_uint32(file)
            if header.get_uint8("op") != RecordType.CHUNK:
                yield header, read_bytes(file, size)
            elif (compression := header.get_string("compression")) != "none":
                if not size:  # the chunk that was still being compressed
                    return
                chunk = decompressors[compression](read_bytes(file, size))
                yield from _read_records(io.BytesIO(chunk))
            # An uncompressed chunk's records follow inline, even if its size was never written.
