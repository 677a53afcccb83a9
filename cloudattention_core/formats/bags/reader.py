"""Open a bag of any storage format, and stream its messages, with ROS 1's converted to CDR."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats.bags.definitions import create_ros1_converter
from cloudattention_core.formats.bags.discovery import (
    ROS2_SUFFIXES,
    get_storage_suffix,
    list_parts,
    read_metadata,
)
from cloudattention_core.formats.bags.mcap_file import McapFile
from cloudattention_core.formats.bags.ros1_file import IndexedRos1Bag
from cloudattention_core.formats.bags.ros1_unindexed import UnindexedRos1Bag
from cloudattention_core.formats.bags.sqlite_file import SqliteFile
from cloudattention_core.formats.bags.topic import Message, Storage, Topic
from cloudattention_core.formats.cloud_types import describe_unsupported_type

_LOGGER = logging.getLogger(__name__)


class Bag:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path
        self._decompressed: list[tempfile.TemporaryDirectory] = []
        self._converters: dict[Topic, tuple[Topic, Callable[[bytes], Any]]] = {}
        self._expected_counts, self._has_compressed_messages = read_metadata(path)
        self._storages = self._open_parts(list_parts(path) if path.is_dir() else [path])
        self.counts: Counter[Topic] = Counter()
        for storage in self._storages:
            for topic, count in storage.counts.items():
                self.counts[self._register(topic)] += count
        if any(storage.is_truncated for storage in self._storages):
            if not any(self.counts.values()):
                raise InputError(f"{path} is truncated before its first complete message")
            _LOGGER.warning("%s is truncated; reading as far as it goes", path)

    def read_messages(self, names: Collection[str] | None = None) -> Iterator[Message]:
        """The messages of these topics, or of all. Those that are lost get one warning."""
        names = {topic.name for topic in self.counts} if names is None else names
        read_count = 0
        with translate_parse_errors(self.path, "bag"):
            for storage in self._storages:
                if any(topic.name in names for topic in storage.counts):
                    for message in filter(None, map(self._decode, storage.read_messages(names))):
                        read_count += 1
                        yield message
        self._report_losses(names, read_count)

    def list_cloud_topics(self) -> list[Topic]:
        return [topic for topic, count in self.counts.items() if count and topic.is_cloud]

    def select_cloud_topic(self, name: str | None, preferred: Sequence[Topic] = ()) -> Topic:
        """The cloud topic called `name`, or else the only one among `preferred` or in the bag."""
        clouds = self.list_cloud_topics()
        if not clouds:
            listed = (f"{t.name} ({describe_unsupported_type(t.type)})" for t in self.counts)
            contents = ", ".join(listed) or "nothing"
            raise InputError(f"{self.path} has no PointCloud2 message; it holds {contents}")
        matches = list(preferred or clouds)
        if name:
            matches = [topic for topic in clouds if topic.name.strip("/") == name.strip("/")]
        if len(matches) != 1:
            problem = f"no cloud topic {name}" if name else "several cloud topics"
            choices = ", ".join(topic.name for topic in (clouds if name else matches))
            raise InputError(f"{self.path} has {problem}; choose a topic from {choices}")
        return matches[0]

    def select_cloud_topics(
        self, names: Sequence[str], preferred: Sequence[Topic] = ()
    ) -> list[Topic]:
        """As `select_cloud_topic` for each name, or for none."""
        return list(
            dict.fromkeys(self.select_cloud_topic(name, preferred) for name in names or [""])
        )

    def select_transform_topics(self, cloud_topic: Topic) -> set[str]:
        """The global TF topics and those in a namespace of the cloud's, or of the only robot."""
        namespaces = {t.name: t.name.rpartition("/")[0] for t in self.counts if t.is_transform}
        if len(set(namespaces.values()) - {""}) == 1 and "" not in namespaces.values():
            return set(namespaces)
        return {
            name
            for name, namespace in namespaces.items()
            if not namespace or cloud_topic.name.startswith(f"{namespace}/")
        }

    def _open_parts(self, paths: list[Path]) -> list[Storage]:
        """A part that cannot be opened is skipped with a warning, unless none can."""
        storages = []
        errors = []
        for path in paths:
            try:
                with translate_parse_errors(path, "bag"):
                    storages.append(self._open_part(path))
            except InputError as error:
                errors.append(error)
        if not storages:
            raise errors[0] if errors else InputError(f"{self.path} has no .mcap or .db3 file")
        for failure in errors:
            _LOGGER.warning("skipping a part: %s", failure)
        return storages

    def _open_part(self, path: Path) -> Storage:
        suffix = get_storage_suffix(path)
        if path.suffix.lower() == ".zstd":
            self._decompressed.append(directory := tempfile.TemporaryDirectory())
            with path.open("rb") as source, Path(directory.name, path.stem).open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
            path = Path(target.name)
        if suffix in ROS2_SUFFIXES:
            return McapFile(path) if suffix == ".mcap" else SqliteFile(path)
        try:
            return IndexedRos1Bag(path)
        except rosbag1.ReaderError:
            return UnindexedRos1Bag(path)

    def _register(self, topic: Topic) -> Topic:
        """The topic as it is read. One whose ROS 1 definition is incomplete stays as it is."""
        if topic.encoding == "ros1" and topic not in self._converters:
            with suppress(InputError), translate_parse_errors(topic.name, "definition"):
                self._converters[topic] = create_ros1_converter(topic)
        return self._converters[topic][0] if topic in self._converters else topic

    def _decode(self, message: Message) -> Message | None:
        """None if the message is corrupt."""
        with suppress(InputError), translate_parse_errors(message.topic.name, "message"):
            if self._has_compressed_messages:
                return message._replace(data=zstandard.decompress(message.data))
            if message.topic in self._converters:
                topic, convert = self._converters[message.topic]
                return Message(topic, message.time, bytes(convert(message.data)))
            return message
        return None

    def _report_losses(self, names: Collection[str], read_count: int) -> None:
        expected_count = max(
            sum(count for topic, count in self.counts.items() if topic.name in names),
            sum(self._expected_counts[name] for name in names),
        )
        if read_count < expected_count:
            _LOGGER.warning(
                "%s: %d of %d messages are missing or corrupt",
                *(self.path, expected_count - read_count, expected_count),
            )
        if chunk_count := sum(storage.corrupt_chunk_count for storage in self._storages):
            _LOGGER.warning("%s: skipped %d corrupt chunks", self.path, chunk_count)
