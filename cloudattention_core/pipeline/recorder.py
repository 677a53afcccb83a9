"""Record on a thread of its own, so that a slow or full disk never blocks labeling."""

import errno
import os
import queue
import shutil
import threading
import time
from contextlib import closing
from pathlib import Path

from cloudattention_core.formats import fields
from cloudattention_core.formats.bags.topic import Message
from cloudattention_core.formats.bags.writer import BagWriter

_FLUSH_INTERVAL_S = 0.25
_MAX_BACKLOG_BYTES = 256 * 2**20
_MAX_UNSTAMPED_MESSAGES = 10_000
_MIN_FREE_BYTES = 2 * 2**30  # or _MIN_FREE_FRACTION of a smaller disk
_MIN_FREE_FRACTION = 0.1


class Recorder:
    def __init__(
        self,
        path: Path,
        max_backlog_bytes: int = _MAX_BACKLOG_BYTES,
        min_free_bytes: int | None = None,
    ) -> None:
        """If `path` exists, the bag is `path_2`, `path_3` and so on."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path.with_name(fields.make_unique_name(path.name, os.listdir(path.parent)))
        self.lost_count = 0  # messages
        self._writer = BagWriter(self.path)
        disk_bytes = shutil.disk_usage(self.path).total
        self._min_free_bytes = min_free_bytes or min(
            _MIN_FREE_BYTES, _MIN_FREE_FRACTION * disk_bytes
        )
        self._failure: OSError | None = None
        self._queue: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._unstamped: list[Message] = []
        self._backlog_bytes = 0
        self._max_backlog_bytes = max_backlog_bytes
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="recorder")
        self._thread.start()

    @property
    def has_failed(self) -> bool:
        return bool(self._failure or self.lost_count)

    def add(self, message: Message) -> None:
        """A message at time 0, as before the first `/clock`, takes the next message's time."""
        with self._lock:
            is_full = self._backlog_bytes + len(message.data) > self._max_backlog_bytes
            if self._failure or (is_full and self._backlog_bytes):
                self.lost_count += 1
                return
            self._backlog_bytes += len(message.data)
        self._queue.put(message)

    def describe_problem(self) -> str | None:
        if self._failure:
            return f"recording to {self.path} has stopped: {self._failure.strerror}"
        if self.lost_count:
            return f"the disk is too slow: messages are missing from {self.path}"
        if self._backlog_bytes > self._max_backlog_bytes / 2:
            return "the disk is falling behind the recording"
        return None

    def close(self) -> None:
        """Write out the backlog, and finish the bag."""
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        try:
            with closing(self._writer):
                while self._write_until(time.monotonic() + _FLUSH_INTERVAL_S):
                    self._writer.flush()
                    self._check_free_space()
                self._write_unstamped(0)
        except OSError as error:
            self._failure = error

    def _write_until(self, deadline: float) -> bool:
        """Returns False once the recorder has been closed."""
        while (timeout := deadline - time.monotonic()) > 0:
            try:
                message = self._queue.get(timeout=timeout)
            except queue.Empty:
                break
            if message is None:
                return False
            self._unstamped.append(message)
            if message.time or self._is_clock_overdue():
                self._write_unstamped(message.time)
        return True

    def _is_clock_overdue(self) -> bool:
        is_backlog_large = self._backlog_bytes > self._max_backlog_bytes / 4
        return is_backlog_large or len(self._unstamped) > _MAX_UNSTAMPED_MESSAGES

    def _write_unstamped(self, stamp: int) -> None:
        for message in self._unstamped:
            self._writer.write(message._replace(time=stamp))
            with self._lock:
                self._backlog_bytes -= len(message.data)
        self._unstamped.clear()

    def _check_free_space(self) -> None:
        if (free_bytes := shutil.disk_usage(self.path).free) < self._min_free_bytes:
            raise OSError(errno.ENOSPC, f"only {free_bytes / 1e6:,.0f} MB of the disk are free")
