"""Detect a driver that publishes the same scan again and again."""

from typing import Any

from cloudattention_core.formats import messages

_MIN_REPEATS = 3
_SAMPLE_BYTES = 4096


class RepeatDetector:
    """This is state of one sensor."""

    def __init__(self) -> None:
        self._signature: tuple[int, bytes] | None = None
        self._repeat_count = 0

    def is_repeating(self, cloud: Any) -> bool:
        """Call once for each PointCloud2. Data counts too, since some drivers never stamp."""
        stride = len(cloud.data) // _SAMPLE_BYTES | 1
        signature = messages.get_stamp(cloud), cloud.data[::stride].tobytes()
        self._repeat_count = self._repeat_count + 1 if signature == self._signature else 0
        self._signature = signature
        return self._repeat_count >= _MIN_REPEATS
