"""Time the stages of a job."""

import time


class StageTimer:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last_time = time.perf_counter()

    def end_stage(self, stage: str) -> None:
        """Add the time since the previous stage ended to `stage`."""
        now = time.perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._last_time
        self._last_time = now
