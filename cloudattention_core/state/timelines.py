"""The robot's tracks and costmap, kept apart for each frame and clock."""

import itertools
from dataclasses import dataclass, field

from cloudattention_core.state.costmap import Costmap
from cloudattention_core.state.motion_evidence import MotionEvidence
from cloudattention_core.state.tracking import Tracker

_MAX_TIMELINES = 8
_MAX_BACKWARD_JUMP_S = 0.5  # sensors' scans arrive out of order by less
_MAX_FORWARD_JUMP_S = 2.5


@dataclass(eq=False)
class Timeline:
    frame: str
    time: float  # of the latest scan
    tracker: Tracker
    costmap: Costmap | None = None
    evidence: dict[int, MotionEvidence] = field(default_factory=dict)  # by sensor slot


class Timelines:
    """A scan in another frame, or whose stamp jumps, starts a new timeline beside the others.

    A looping bag therefore starts again, and a stray stamp erases nothing.
    """

    def __init__(self) -> None:
        self._track_ids = itertools.count(1)
        self._timelines: list[Timeline] = []  # the most recently used first

    def reset(self) -> None:
        """Forget every track and costmap. Track ids are not reused."""
        self._timelines = []

    def select(self, frame: str, time: float) -> Timeline:
        current = (
            timeline
            for timeline in self._timelines
            if timeline.frame == frame
            and -_MAX_BACKWARD_JUMP_S <= time - timeline.time <= _MAX_FORWARD_JUMP_S
        )
        selected = next(current, None) or Timeline(frame, time, Tracker(self._track_ids))
        selected.time = time
        others = [timeline for timeline in self._timelines if timeline is not selected]
        self._timelines = [selected, *others][:_MAX_TIMELINES]
        return selected
