"""Which input topics, and which sensors on them, have fallen silent."""

import time
from collections.abc import Iterable, Iterator

from cloudattention_core.state.sensors import MAX_SENSORS

_SILENCE_TIMEOUT_S = 3.0  # longer than a slow sensor's period
_MIN_SCANS = 3  # a frame with fewer was a stray cloud, and is not missed


class LivenessMonitor:
    def __init__(self, topics: Iterable[str]) -> None:
        self._topic_times = dict.fromkeys(topics, time.monotonic())
        self._frames: dict[tuple[str, str], tuple[float, int]] = {}  # last arrival, and scan count

    def record_input(self, topic: str, frame: str) -> None:
        self._topic_times[topic] = time.monotonic()
        _, count = self._frames.pop((topic, frame), (0, 0))
        self._frames[topic, frame] = time.monotonic(), count + 1
        if len(self._frames) > MAX_SENSORS:
            del self._frames[next(iter(self._frames))]

    def list_silences(self) -> Iterator[tuple[str, str | None, float]]:
        """Each silent topic, and each silent frame on a topic that is not; with the seconds."""
        now = time.monotonic()
        for topic, last_time in self._topic_times.items():
            if now - last_time > _SILENCE_TIMEOUT_S:
                yield topic, None, now - last_time
        for (topic, frame), (last_time, count) in self._frames.items():
            is_topic_live = now - self._topic_times[topic] <= _SILENCE_TIMEOUT_S
            if is_topic_live and count >= _MIN_SCANS and now - last_time > _SILENCE_TIMEOUT_S:
                yield topic, frame, now - last_time
