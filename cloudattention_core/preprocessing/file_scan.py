"""From a point file to a validated scan in meters. Every command that reads scenes uses it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files.content import METERS_PER_UNIT, PointFile
from cloudattention_core.preprocessing.orientation import Orientation, infer_orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.preprocessing.validation import (
    find_axis_problem,
    find_unit_problem,
    find_unusable_reason,
    mask_saturated_returns,
)

_MIN_SCENE_M = 0.4  # a smaller cloud is one object, which has no up


class FileScan(NamedTuple):
    scan: Scan
    orientation: Orientation
    meters_per_unit: np.ndarray  # [3]


def get_meters_per_unit(content: PointFile, units: str | None = None) -> np.ndarray:
    """Along x, y and z: as `units` says, or else as the file does, or else 1."""
    if units:
        return np.full(3, METERS_PER_UNIT[units])
    return np.array(content.meters_per_unit or (1.0, 1.0, 1.0))


def load_file_scan(
    content: PointFile, path: Path, up: str = "auto", units: str | None = None
) -> FileScan:
    """Raises InputError if the unit or the up axis is in doubt and was not given."""
    scan = Scan.from_columns(content.columns)
    scale = get_meters_per_unit(content, units)
    if (scale != 1).any():
        scan = replace(scan, xyz=scan.xyz * scale)
    scan = mask_saturated_returns(scan)
    if not (units or content.meters_per_unit) and (problem := find_unit_problem(scan)):
        raise InputError(f"{path}: {problem}; state the unit with --units")
    orientation = infer_orientation(scan, up, content.height)
    is_scene = (
        len(scan.sampled_returns) and np.ptp(scan.sampled_returns, axis=0).max() > _MIN_SCENE_M
    )
    if is_scene and (problem := find_axis_problem(scan, orientation)):
        raise InputError(f"{path}: {problem}; state the axis with --up")
    if reason := find_unusable_reason(scan, content.columns):
        logging.getLogger(__name__).warning("%s: do not trust its labels: %s", path, reason)
    return FileScan(scan, orientation, scale)
