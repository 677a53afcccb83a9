"""A rosbag2 SQLite file of any schema version. A truncated one is read as far as it goes."""

import shutil
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from cloudattention_core.formats.bags.topic import Message, Topic

_COUNT_QUERY = "SELECT topic_id FROM messages ORDER BY timestamp"  # which also checks the index
_SELECT = "SELECT rowid, topic_id, CAST(timestamp AS INTEGER), CAST(data AS BLOB) FROM messages"


class SqliteFile:
    corrupt_chunk_count = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        log = path.with_name(f"{path.name}-wal")
        self._has_log = log.is_file() and log.stat().st_size > 0
        if self._has_log:  # replaying it would alter the user's files, so work on a copy
            self._directory = tempfile.TemporaryDirectory()
            shutil.copyfile(log, Path(self._directory.name, log.name))
            self._path = shutil.copyfile(path, Path(self._directory.name, path.name))
        self.is_truncated = False
        with closing(self._connect()) as database:
            self._topics = _read_topics(database)
            self.counts: Counter[Topic] = Counter()
            try:
                counts = Counter(row[0] for row in database.execute(_COUNT_QUERY))
            except sqlite3.DatabaseError:
                self.is_truncated = True
                counts = Counter(row[1] for row in _read_until_error(database))
        for topic_id, topic in self._topics.items():
            self.counts[topic] += counts[topic_id]

    def read_messages(self, names: Collection[str]) -> Iterator[Message]:
        topics = {key: topic for key, topic in self._topics.items() if topic.name in names}
        with closing(self._connect()) as database:
            rows: Iterable[tuple] = _read_until_error(database)
            if not self.is_truncated:
                topic_ids = ", ".join(map(str, topics))
                rows = database.execute(
                    f"{_SELECT} WHERE topic_id IN ({topic_ids}) ORDER BY timestamp"
                )
            for _, topic_id, time, data in rows:
                if topic_id in topics:
                    yield Message(topics[topic_id], time or 0, data or b"")

    def _connect(self) -> sqlite3.Connection:
        uri = self._path.absolute().as_uri() + ("" if self._has_log else "?immutable=1")
        database = sqlite3.connect(uri, uri=True)
        database.execute("PRAGMA writable_schema = ON")  # tolerates a file shorter than its header
        return database


def _read_until_error(database: sqlite3.Connection) -> Iterator[tuple]:
    """One query for each row, since a cursor reads ahead and would lose the last intact one."""
    row_id = 0
    with suppress(sqlite3.DatabaseError):
        query = f"{_SELECT} WHERE rowid > ? ORDER BY rowid LIMIT 1"
        while (row := database.execute(query, [row_id]).fetchone()) and row[0] > row_id:
            yield row
            row_id = row[0]


def _read_topics(database: sqlite3.Connection) -> dict[int, Topic]:
    def read_table(name: str) -> list[dict[str, str]]:
        cursor = database.execute(f"SELECT * FROM {name}")
        columns = [entry[0] for entry in cursor.description]
        return [
            defaultdict(
                str, {key: str(value or "") for key, value in zip(columns, row, strict=True)}
            )
            for row in cursor
        ]

    definitions = {}
    with suppress(sqlite3.DatabaseError):  # stored from Iron on
        definitions = {row["topic_type"]: row for row in read_table("message_definitions")}
    topics = {}
    for row in read_table("topics"):
        definition = definitions.get(row["type"], defaultdict(str))
        topics[int(row["id"] or 0)] = Topic(
            row["name"],
            row["type"],
            row["serialization_format"],
            definition["encoded_message_definition"].encode(),
            definition["encoding"],
            row["offered_qos_profiles"],
            row["type_description_hash"],
        )
    return topics
