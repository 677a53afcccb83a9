"""A thread that works on each sensor's newest scan in turn, so that the executor never waits."""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable

from cloudattention_core.state.sensors import MAX_SENSORS


class Worker:
    def __init__(self) -> None:
        self._commands: deque[Callable[[], None]] = deque()
        self._scan_tasks: dict[Hashable, Callable[[], None]] = {}  # the longest waiting first
        self._busy_since: float | None = None
        self._is_closed = False
        self._condition = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="pipeline")
        self._thread.start()

    def submit_command(self, command: Callable[[], None]) -> None:
        """Commands run before the next scan, in order, and are never dropped."""
        with self._condition:
            self._commands.append(command)
            self._condition.notify()

    def submit_scan(self, sensor: Hashable, task: Callable[[], None]) -> bool:
        """Returns whether an older scan, not yet started, was dropped for this one."""
        with self._condition:
            has_dropped = sensor in self._scan_tasks
            self._scan_tasks[sensor] = task
            if len(self._scan_tasks) > MAX_SENSORS:
                del self._scan_tasks[next(iter(self._scan_tasks))]
                has_dropped = True
            self._condition.notify()
        return has_dropped

    def get_busy_seconds(self) -> float:
        """For how long the current task has run."""
        busy_since = self._busy_since
        return time.monotonic() - busy_since if busy_since else 0.0

    def close(self) -> None:
        """Finish the tasks that have been accepted, and stop."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join()

    def _run(self) -> None:
        while task := self._take_task():
            self._busy_since = time.monotonic()
            task()
            self._busy_since = None

    def _take_task(self) -> Callable[[], None] | None:
        with self._condition:
            self._condition.wait_for(lambda: self._commands or self._scan_tasks or self._is_closed)
            if self._commands:
                return self._commands.popleft()
            return self._scan_tasks.pop(next(iter(self._scan_tasks), None), None)
