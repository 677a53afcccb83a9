"""A row of the benchmark's table."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timing:
    seconds: list[float]  # of each repetition
    megabytes: float  # the process's peak
    note: str = ""


def read_memory_mb(process: int | str = "self", status_key: str = "VmHWM") -> float:
    """Resident memory: the peak, or with "VmRSS" the present."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{status_key}:\s*(\d+)", status)[0]) / 1024
