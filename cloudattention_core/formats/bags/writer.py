"""Write a rosbag2 directory with MCAP storage, in the version that both Humble and Jazzy read."""

from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats.bags.definitions import resolve_definition
from cloudattention_core.formats.bags.discovery import METADATA_KEY, METADATA_NAME
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic

MAX_PART_BYTES = 2 * 2**30
_METADATA_VERSION = 8


@dataclass
class _Part:
    name: str
    start_time: int
    end_time: int
    message_count: int = 0
    size: int = 0


class BagWriter:
    """Creates `path`, which must not exist. Use it with `contextlib.closing`."""

    def __init__(self, path: Path, max_part_bytes: int = MAX_PART_BYTES) -> None:
        path.mkdir(parents=True)
        self._path = path
        self._max_part_bytes = max_part_bytes
        self._topics: dict[Topic, Topic] = {}  # to the same with its definition and QoS resolved
        self._counts: Counter[Topic] = Counter()
        self._parts: list[_Part] = []
        self._start_part()

    def write(self, message: Message) -> None:
        if self._parts[-1].size >= self._max_part_bytes:
            self._finish_part()
            self._start_part()
        time = max(message.time, 0)
        self._writer.add_message(self._get_channel_id(message.topic), time, message.data, time)
        self._counts[message.topic] += 1
        part = self._parts[-1]
        part.start_time = min(part.start_time, time) if part.message_count else time
        part.end_time = max(part.end_time, time)
        part.message_count += 1
        part.size += len(message.data)

    def flush(self) -> None:
        """Hand everything written so far to the operating system, where a kill cannot lose it."""
        self._writer.flush()

    def close(self) -> None:
        self._finish_part()
        metadata = {METADATA_KEY: self._build_metadata()}
        (self._path / METADATA_NAME).write_text(yaml.safe_dump(metadata, sort_keys=False))

    def _start_part(self) -> None:
        index = f"_{len(self._parts)}" if self._parts else ""
        self._parts.append(_Part(f"{self._path.name}{index}.mcap", 0, 0))
        self._file = (self._path / self._parts[-1].name).open("xb")
        self._writer = Writer(self._file, compression=CompressionType.NONE)
        self._writer.start("ros2", "cloudattention")
        self._channel_ids: dict[Topic, int] = {}

    def _finish_part(self) -> None:
        with self._file:
            self._writer.finish()

    def _get_channel_id(self, topic: Topic) -> int:
        """Each topic has a schema of its own, since two may define one type differently."""
        if topic not in self._topics:
            self._topics[topic] = replace(resolve_definition(topic), qos=_normalize_qos(topic.qos))
        if topic not in self._channel_ids:
            topic = self._topics[topic]
            encoding = topic.definition_encoding if topic.definition else ""
            if encoding == "ros1msg":  # the same syntax, under a name that ROS 2 readers accept
                encoding = "ros2msg"
            schema_id = self._writer.register_schema(topic.type, encoding, topic.definition or b"")
            self._channel_ids[topic] = self._writer.register_channel(
                topic.name, topic.encoding, schema_id, {"offered_qos_profiles": topic.qos}
            )
        return self._channel_ids[topic]

    def _build_metadata(self) -> dict[str, Any]:
        topics = [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type,
                    "serialization_format": topic.encoding,
                    "offered_qos_profiles": topic.qos,
                    "type_description_hash": topic.type_hash,
                },
                "message_count": self._counts[topic],
            }
            for topic in self._topics.values()
            if topic.encoding == "cdr"  # readers refuse a bag whose metadata lists any other
        ]
        return {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **_summarize_parts(self._parts),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [part.name for part in self._parts],
            "files": [{"path": part.name, **_summarize_parts([part])} for part in self._parts],
            "custom_data": None,
            "ros_distro": "",
        }


def repair_bag(source: Path, target: Path) -> int:
    """Copy every readable message into the new, indexed bag `target`. Returns their count."""
    count = 0
    with closing(BagWriter(target)) as writer:
        for message in Bag(source).read_messages():
            writer.write(message)
            count += 1
    return count


def _summarize_parts(parts: list[_Part]) -> dict[str, Any]:
    start_time = min(part.start_time for part in parts)
    return {
        "starting_time": {"nanoseconds_since_epoch": start_time},
        "duration": {"nanoseconds": max(part.end_time for part in parts) - start_time},
        "message_count": sum(part.message_count for part in parts),
    }


def _normalize_qos(qos: str) -> str:
    """In version 8's notation. Invalid profiles are dropped, since readers would refuse the bag."""
    with suppress(InputError), translate_parse_errors("offered_qos_profiles", "QoS list"):
        return dump_qos_v8(parse_qos(qos))
    return ""
