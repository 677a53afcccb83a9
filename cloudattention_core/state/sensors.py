"""The state of each sensor. Sensors are told apart by the frames of their clouds."""

import itertools
from dataclasses import dataclass, field

from cloudattention_core.state.model_selection import DomainFilter
from cloudattention_core.state.repeat_detector import RepeatDetector

MAX_SENSORS = 32  # the one that has been silent the longest then makes room
_MIN_SCANS = 2  # one cloud in another frame is no further sensor


@dataclass
class SensorState:
    index: int  # under MAX_SENSORS
    scan_count: int = 0
    domain_filter: DomainFilter = field(default_factory=DomainFilter)
    repeats: RepeatDetector = field(default_factory=RepeatDetector)


class SensorRegistry:
    def __init__(self) -> None:
        self._indices = itertools.cycle(range(MAX_SENSORS))
        self._states: dict[str, SensorState] = {}  # the most recently used last

    def get_state(self, frame: str) -> SensorState:
        """Call once for each scan."""
        state = self._states.pop(frame, None) or SensorState(next(self._indices))
        state.scan_count += 1
        self._states[frame] = state
        if len(self._states) > MAX_SENSORS:
            del self._states[next(iter(self._states))]
        return state

    def has_several(self) -> bool:
        return sum(state.scan_count >= _MIN_SCANS for state in self._states.values()) > 1
