"""KITTI's `.bin`: bare float32 rows of x, y, z and intensity. Labels go in a `.label` beside it."""

from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files.content import PointFile

_SAMPLE_VALUES = 8_400  # a multiple of every row width from 3 to 7
_MIN_SAMPLE_VALUES = 1000
_WIDTH_MARGIN = 0.05  # of explained variance, by which another row width must fit better


def read(path: Path) -> PointFile:
    if np.fromfile(path, "S4", 1).tolist() == [b"CCB2"]:
        raise InputError("it is CloudCompare's own format; save it as PLY, PCD or LAS")
    names = _get_field_names(path)
    row_bytes = 4 * len(names)
    size = path.stat().st_size
    fields.check_point_count(size // row_bytes)
    _check_row_width(np.fromfile(path, "<f4", min(size // 4, _SAMPLE_VALUES)), len(names))
    if size % row_bytes:
        raise InputError(
            f"it is truncated or not a KITTI scan: {size:,} bytes is no multiple of {row_bytes}"
        )
    return PointFile(fields.to_columns(np.fromfile(path, [(name, "<f4") for name in names])))


def write(path: Path, content: PointFile) -> None:
    names = _get_field_names(path)
    axes = dict(zip(fields.find_position_fields(content.columns), "xyz", strict=True))
    rows = np.zeros((len(content), len(names)), "<f4")
    unused_names = set(names)
    for name, values in content.columns.items():
        if name in fields.OUTPUTS:
            continue
        meaning = axes.get(name, fields.normalize_field_name(name))
        if meaning not in unused_names or values.ndim > 1 or not np.can_cast(values.dtype, "f4"):
            raise InputError(
                f"a .bin file cannot hold the field '{name}' ({values.dtype}); write .pcd or .label"
            )
        unused_names.remove(meaning)
        rows[:, names.index(meaning)] = values
    rows.tofile(path)


def read_labels(path: Path) -> np.ndarray:
    return np.fromfile(path, "<u4") & 0xFFFF


def write_labels(path: Path, label: np.ndarray, instance: np.ndarray) -> None:
    """SemanticKITTI's `.label`: the class in the low 16 bits, and the instance above."""
    if instance.max(initial=0) >= 2**16:
        raise InputError("a .label file cannot number more than 65,535 objects; write .pcd")
    (label.astype("<u4") | instance.astype("<u4") << 16).tofile(path)


def _get_field_names(path: Path) -> list[str]:
    """nuScenes calls its scans `.pcd.bin`, and adds the ring."""
    names = ["x", "y", "z", "intensity"]
    return [*names, "ring"] if path.name.lower().endswith(".pcd.bin") else names


def _check_row_width(values: np.ndarray, expected: int) -> None:
    """At the true row width, each column has a distribution of its own; at others they mix."""
    if len(values) < _MIN_SAMPLE_VALUES:
        return
    with np.errstate(invalid="ignore"):
        ranks = np.array([np.searchsorted(np.sort(v), v) for v in (values, np.abs(values))])
    scores = {}
    for width in range(3, 8):
        table = ranks[:, : len(values) // width * width].reshape(2, -1, width)
        scores[width] = table.mean(axis=1).var(axis=1).sum() / max(ranks.var(axis=1).sum(), 1)
    best = max(scores.values())
    if best > scores[expected] + _WIDTH_MARGIN:
        width = min(width for width in scores if scores[width] > best - _WIDTH_MARGIN / 2)
        raise InputError(
            f"it appears to have {width} columns, and its suffix implies {expected} (.bin is"
            " x y z intensity, and .pcd.bin adds the ring); rename it, or convert it to .npy"
        )
