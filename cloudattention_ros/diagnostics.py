"""What the node has been doing lately, as a diagnostic status and as throttled log lines."""

import re
import statistics
import time
from collections import deque
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from cloudattention_core.pipeline.scan_result import ScanResult
from cloudattention_core.state.sensors import MAX_SENSORS

WARN, ERROR = DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_WINDOW_S = 3.0  # for which a scan counts towards rates, latencies and issues
_MAX_HISTORY = 200
_MAX_LOG_LINES_PER_WINDOW = 4
_MAX_ISSUES_SHOWN = 4
_COUNT_KEYS = (
    "received",
    "labelled",
    "dropped, busy",
    "dropped, too old",
    "dropped, malformed",
    "dropped, failed",
)


class Issue(NamedTuple):
    level: bytes
    text: str


class Diagnostics:
    """The executor and the worker each write their own counts; only the executor reads."""

    def __init__(self, logger: Any) -> None:
        self.counts = dict.fromkeys(_COUNT_KEYS, 0)
        self.facts = {"levelling": "no scan yet", "tracking frame": "no scan yet"}
        self._logger = logger
        self._models: dict[str, str] = {}  # by sensor frame
        self._scans: deque[tuple[float, dict[str, float]]] = deque(maxlen=_MAX_HISTORY)
        self._issues: deque[tuple[float, Issue]] = deque(maxlen=_MAX_HISTORY)
        self._logged: deque[tuple[float, Issue]] = deque(maxlen=_MAX_HISTORY)

    def set_models(self, description: str, device: str) -> None:
        # rclpy's first log call from a file indexes every module, which would stall a scan 0.1 s.
        self._logger.info(f"model: {description}; device: {device}")
        self._models = {}
        self.facts |= {"model": description, "device": device}

    def record_result(self, result: ScanResult, arrival_time: float) -> None:
        now = time.monotonic()
        self._scans.append((now, {"total": now - arrival_time, **result.seconds}))
        self.facts["levelling"] = result.orientation_source
        self.facts["tracking frame"] = result.tracking_frame
        if result.model_name and self._models.get(result.sensor_frame) != result.model_name:
            self._record_model(result.sensor_frame, result.model_name)
        if result.unusable_reason:
            self.report_issue(ERROR, f"no labels: {result.unusable_reason}")
        else:
            self.counts["labelled"] += 1
        for warning in result.warnings:
            self.report_issue(WARN, warning)

    def _record_model(self, frame: str, name: str) -> None:
        self._logger.info(f"labeling '{frame}' with the {name} model", throttle_duration_sec=1)
        self._models = dict([*self._models.items(), (frame, name)][-MAX_SENSORS:])
        self.facts["model"] = ", ".join(sorted(set(self._models.values())))

    def report_issue(self, level: bytes, text: str) -> None:
        """Logged unless the same text, numbers aside, or too many others were reported lately."""
        recent = {_strip_numbers(issue.text) for issue in _select_recent(self._issues)}
        self._issues.append((time.monotonic(), Issue(level, text)))
        is_throttled = len(_select_recent(self._logged)) >= _MAX_LOG_LINES_PER_WINDOW
        if is_throttled or _strip_numbers(text) in recent:
            return
        self._logged.append((time.monotonic(), Issue(level, text)))
        if level == ERROR:  # rclpy ties a severity to each call site
            self._logger.error(text)
        else:
            self._logger.warning(text)

    def build_status(self, current_issues: list[Issue]) -> DiagnosticStatus:
        start = time.monotonic() - _WINDOW_S
        scans = {when: seconds for when, seconds in self._scans.copy() if when > start}
        rate = (len(scans) - 1) / (max(scans) - min(scans)) if len(scans) > 1 else 0
        values = {**self.facts, "rate (Hz)": f"{rate:.1f}", **self.counts}
        for stage in dict.fromkeys(stage for seconds in scans.values() for stage in seconds):
            median = statistics.median(seconds.get(stage, 0) for seconds in scans.values())
            values[f"latency, {stage} (ms)"] = f"{1000 * median:.1f}"
        distinct = {
            _strip_numbers(i.text): i for i in _select_recent(self._issues) + current_issues
        }
        issues = sorted(distinct.values(), reverse=True)
        summary = f"labeling at {rate:.1f} Hz" if scans else "waiting for a scan"
        if scans and "no odometry" in self.facts["tracking frame"]:
            summary += f"; tracking in {self.facts['tracking frame']}"
        return DiagnosticStatus(
            level=issues[0].level if issues else DiagnosticStatus.OK,
            message="; ".join(issue.text for issue in issues[:_MAX_ISSUES_SHOWN]) or summary,
            hardware_id=self.facts.get("device", ""),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )


def _select_recent(history: deque[tuple[float, Issue]]) -> list[Issue]:
    start = time.monotonic() - _WINDOW_S
    return [issue for when, issue in history.copy() if when > start]


def _strip_numbers(text: str) -> str:
    return re.sub(r"[\d,.]+", "", text)
