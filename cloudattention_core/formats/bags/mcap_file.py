"""An MCAP file of either ROS profile. Corrupt chunks are skipped, and the index is optional."""

import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap import records
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats.bags.topic import Message, Topic, make_ros1_topic
from cloudattention_core.formats.bounded_file import BoundedFile

_MAGIC = b"\x89MCAP0\r\n"
_MAX_CHUNK_BYTES = 2**30  # uncompressed


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._schemas: dict[int, records.Schema] = {}
        self._topics: dict[int, Topic] = {}
        self._chunk_indexes: list[records.ChunkIndex] = []
        self.corrupt_chunk_count = 0
        self.counts: Counter[Topic] = Counter()
        with BoundedFile(path) as file:
            if not _MAGIC.startswith(file.read(len(_MAGIC))):
                raise InputError(f"{path} is not an MCAP file")
            file.seek(max(file.size - len(_MAGIC), 0))
            self.is_truncated = file.size <= len(_MAGIC) or file.read() != _MAGIC
            if not self.is_truncated:
                with suppress(InputError), translate_parse_errors(path, "MCAP summary"):
                    self._read_summary(file)
        if not self.counts:
            self.counts = Counter(message.topic for message in self._read_sequentially())

    def read_messages(self, names: Collection[str]) -> Iterator[Message]:
        self.corrupt_chunk_count = 0
        stream = self._read_indexed(names) if self._chunk_indexes else self._read_sequentially()
        return (message for message in stream if message.topic.name in names)

    def _read_summary(self, file: BinaryIO) -> None:
        file.seek(0)
        summary = SeekingReader(file).get_summary()
        if not (summary and summary.statistics and summary.channels and summary.schemas):
            return
        for record in (*summary.schemas.values(), *summary.channels.values()):
            self._register(record)
        for channel_id, topic in self._topics.items():
            self.counts[topic] += summary.statistics.channel_message_counts.get(channel_id, 0)
        self._chunk_indexes = sorted(summary.chunk_indexes, key=lambda c: c.message_start_time)

    def _read_indexed(self, names: Collection[str]) -> Iterator[Message]:
        """Merge the chunks that hold these topics, whose time ranges may overlap."""
        channel_ids = {key for key, topic in self._topics.items() if topic.name in names}
        pending: list[tuple[int, int, Message]] = []
        sequence = itertools.count()
        with BoundedFile(self._path) as file:
            for index in self._chunk_indexes:
                if index.message_index_offsets and channel_ids.isdisjoint(
                    index.message_index_offsets
                ):
                    continue
                while pending and pending[0][0] <= index.message_start_time:
                    yield heapq.heappop(pending)[2]
                file.seek(min(index.chunk_start_offset, file.size))
                for message in self._decode(next(self._read_records(file), None)):
                    heapq.heappush(pending, (message.time, next(sequence), message))
        yield from (message for _, _, message in sorted(pending))

    def _read_sequentially(self) -> Iterator[Message]:
        with BoundedFile(self._path) as file:
            file.read(len(_MAGIC))
            for record in self._read_records(file):
                yield from self._decode(record)

    def _read_records(self, file: BoundedFile) -> Iterator[Any]:
        """From the current position to the end, or to the first unreadable record."""
        reader = StreamReader(file, skip_magic=True, emit_chunks=True, record_size_limit=file.size)
        try:
            with translate_parse_errors(self._path, "MCAP file"):
                yield from reader.records
        except InputError:
            self.corrupt_chunk_count += not self.is_truncated

    def _decode(self, record: Any) -> list[Message]:
        """The messages in a record or in a chunk of them."""
        members = [record]
        if isinstance(record, records.Chunk):
            try:
                with translate_parse_errors(self._path, "MCAP chunk"):
                    if record.uncompressed_size > _MAX_CHUNK_BYTES:
                        raise ValueError("the chunk is too large")
                    members = breakup_chunk(record, validate_crc=True)
            except InputError:
                self.corrupt_chunk_count += 1
        for member in members:
            self._register(member)
        return [
            Message(self._topics[member.channel_id], member.log_time, member.data)
            for member in members
            if isinstance(member, records.Message) and member.channel_id in self._topics
        ]

    def _register(self, record: Any) -> None:
        if isinstance(record, records.Schema):
            self._schemas[record.id] = record
        elif isinstance(record, records.Channel) and record.id not in self._topics:
            self._topics[record.id] = _make_topic(record, self._schemas.get(record.schema_id))


def _make_topic(channel: records.Channel, schema: records.Schema | None) -> Topic:
    schema = schema or records.Schema(id=0, data=b"", encoding="", name="")
    if channel.message_encoding == "ros1":
        is_latched = channel.metadata.get("latching") == "1"
        return make_ros1_topic(channel.topic, schema.name, schema.data, is_latched)
    return Topic(
        channel.topic,
        schema.name,
        channel.message_encoding,
        schema.data,
        schema.encoding,
        channel.metadata.get("offered_qos_profiles", ""),
        channel.metadata.get("topic_type_hash", ""),
    )
