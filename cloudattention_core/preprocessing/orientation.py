"""Which way is up in a scan, and where the robot stands in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.preprocessing.scan import Scan

# Rotations that take each axis to +z. That of -y also takes an optical frame to REP 103's.
UP_AXES = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[0, 0, 1], [-1, 0, 0], [0, -1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}
_PIXEL_SAMPLE = 509  # prime, so that the stride does not follow one image column
_MIN_PIXEL_CORRELATION = 0.99


@dataclass(frozen=True)
class Orientation:
    rotation: np.ndarray  # 3 x 3; makes z point up, approximately unless `base` is known
    base: np.ndarray | None = None  # the origin of the robot's base in the scan's frame, from TF
    source: str = "z is up (as set)"  # for diagnostics
    is_assumed: bool = False  # z is up only for lack of any evidence

    @classmethod
    def from_up(cls, up: Any) -> "Orientation":
        return cls(get_up_rotation(up))


def get_up_rotation(up: Any) -> np.ndarray:
    """The 3 x 3 rotation for `up`: an axis such as "z" or "-y", or such a rotation already."""
    if isinstance(up, str):
        up = UP_AXES.get(up.lower().lstrip("+"), ())
    rotation = np.asarray(up, np.float64)
    if rotation.shape != (3, 3) or not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3):
        raise InputError(f"up must be one of {', '.join(UP_AXES)}, or a 3 x 3 rotation")
    return rotation


def infer_orientation(scan: Scan, up: str, height: int, frame: str = "") -> Orientation:
    """Without TF: the axis `up` or, for "auto", what the frame's name or the pixel grid shows."""
    axis = _infer_up_axis(scan, height, frame) if up == "auto" else up
    description = "optical frame" if axis == "-y" else f"{axis} is up"
    return Orientation(get_up_rotation(axis), None, description, up == "auto" and axis == "z")


def _infer_up_axis(scan: Scan, height: int, frame: str) -> str:
    """Up is -y in an optical frame (REP 103), and otherwise z."""
    if height < 2 and "optical" not in frame:
        return "z"
    indices = scan.return_indices[:: len(scan.return_indices) // _PIXEL_SAMPLE + 1]
    x, y, z = scan.xyz[indices].astype(np.float64).T
    if not len(indices) or (z <= 0).any():  # simulators put x forward even under an optical name
        return "z"
    if "optical" in frame:
        return "-y"
    row, column = np.divmod(indices, len(scan) // height)
    horizontal = _correlate(x / z, column)  # a pinhole's pixels are linear in x / z and y / z
    vertical = _correlate(y / z, row)
    if min(abs(horizontal), abs(vertical)) < _MIN_PIXEL_CORRELATION:
        return "z"
    return "-y" if vertical > 0 else "y"


def _correlate(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
