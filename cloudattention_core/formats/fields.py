"""A cloud as named columns, and which of them hold the network's input."""

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from cloudattention_core.errors import InputError

Columns = dict[str, np.ndarray]  # each [N], or [N, count]

MAX_POINTS = 200_000_000
MAX_FLOAT32_COORDINATE_M = 10_000.0  # beyond this, float32 resolves less than a millimeter
OUTPUTS = {"class_id": "u1", "probability": "f4", "instance_id": "u4"}

_SPELLINGS = {
    "x": "x posx positionx pointx points0 xcoord easting east",
    "y": "y posy positiony pointy points1 ycoord northing north",
    "z": "z posz positionz pointz points2 zcoord elevation elev height",
    **{color: f"{color} {color[0]} diffuse{color}" for color in ("red", "green", "blue")},
    **{f"n{axis}": f"n{axis} normal{axis}" for axis in "xyz"},
    "intensity": "intensity intensities i signal reflectivity reflectance remission"
    " originalintensity",
    "rgb": "rgb rgba",
    "label": "label class semantic semanticlabel classid classification",
}
_RGB = ["red", "green", "blue"]
_NORMAL = ["nx", "ny", "nz"]


def check_point_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are more than the limit of {MAX_POINTS:,}")


def normalize_field_name(name: str) -> str:
    """The name without its case, punctuation, unit in brackets or CloudCompare's prefix."""
    return re.sub(r"[(\[][^(\[]*[)\]]|[^a-z0-9]", "", name.lower()).removeprefix("scalar")


def find_fields(names: Iterable[str], meaning: str) -> list[str]:
    """The names that are a known spelling of `meaning`, the most common spelling first."""
    spellings = _SPELLINGS.get(meaning, normalize_field_name(meaning)).split()
    matches = [name for name in names if normalize_field_name(name) in spellings]
    return sorted(
        matches, key=lambda name: (spellings.index(normalize_field_name(name)), name != meaning)
    )


def find_position_fields(names: Iterable[str]) -> list[str]:
    names = list(names)
    matches = {axis: find_fields(names, axis) for axis in "xyz"}
    if missing := [axis for axis in "xyz" if not matches[axis]]:
        listed = ", ".join(names)[:200] or "none"
        raise InputError(f"the cloud has no {', '.join(missing)} field; its fields are: {listed}")
    return [matches[axis][0] for axis in "xyz"]


def get_positions(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """[N, 3]: float32 if the fields are, and otherwise float64."""
    axes = [_get_scalars(columns, name) for name in find_position_fields(columns)]
    is_single = all(axis.dtype.kind == "f" and axis.itemsize <= 4 for axis in axes)
    with np.errstate(invalid="ignore"):  # a signaling NaN is a value too
        return np.stack(axes, axis=1, dtype=np.float32 if is_single else np.float64)


def get_intensity(columns: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The first intensity field that is not all zero, as drivers and LAS leave unused ones."""
    for name in find_fields(columns, "intensity"):
        with np.errstate(invalid="ignore"):
            if is_numeric(columns[name]) and columns[name].any():
                return columns[name]
    return None


def get_colors(columns: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """[N, 3], from separate channels or from one field that packs them as 0xAARRGGBB."""
    for name in find_fields(columns, "rgb"):
        if (packed := view_packed_color(columns[name])) is not None:
            return packed.astype("<u4").view("u1").reshape(-1, 4)[:, 2::-1]
    return _get_triple(columns, _RGB)


def view_packed_color(values: np.ndarray) -> np.ndarray | None:
    """The field as uint32, whether it was declared an integer or, as PCL does, a float."""
    if values.ndim == 1 and values.dtype.kind == "f" and values.itemsize == 4:
        return values.view(np.dtype("u4").newbyteorder(values.dtype.byteorder))
    return values.astype("u4") if values.ndim == 1 and values.dtype.kind in "iu" else None


def get_normals(columns: Mapping[str, np.ndarray]) -> np.ndarray | None:
    return _get_triple(columns, _NORMAL)


def is_numeric(values: np.ndarray) -> bool:
    """Whether the field holds one number for each point."""
    return values.ndim == 1 and values.dtype.kind in "fiu"


def make_unique_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else the first of `name_2`, `name_3`... that is not taken."""
    candidates = itertools.chain([name], (f"{name}_{i}" for i in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def rename_conflicts(names: Collection[str], added: Collection[str]) -> list[str]:
    """`names`, with the prefix `original_` on those that the fields `added` would replace."""
    return [
        make_unique_name(f"original_{name}", names) if name in added else name for name in names
    ]


def sanitize_names(columns: Mapping[str, np.ndarray]) -> Columns:
    """Distinct ASCII names without spaces or brackets, as PCD and PLY headers need."""
    sanitized: Columns = {}
    for name, values in columns.items():
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        token = "_".join(re.findall(r"[\w.\-]+", ascii_name)).strip("_") or "field"
        if token != name:
            token = make_unique_name(token, {*columns, *sanitized})
        sanitized[token] = values
    return sanitized


def flatten_columns(columns: Mapping[str, np.ndarray]) -> Columns:
    """A column for each value, for formats without counts: `name` becomes `name_0`, `name_1`..."""
    flat: Columns = {}
    for name, values in columns.items():
        if values.ndim == 1:
            flat[name] = values
            continue
        for i, column in enumerate(values.reshape(len(values), math.prod(values.shape[1:])).T):
            flat[make_unique_name(f"{name}_{i}", columns)] = column
    return flat


def to_records(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """A packed structured array, in this machine's byte order."""
    layout = [
        (name, values.dtype.newbyteorder("="), values.shape[1:]) for name, values in columns.items()
    ]
    records = np.empty(len(next(iter(columns.values()))), layout)
    for name, values in columns.items():
        records[name] = values
    return records


def to_columns(records: np.ndarray) -> Columns:
    return {name: records[name] for name in records.dtype.names or ()}


def infer_column_names(columns: list[np.ndarray]) -> list[str]:
    """Names for a table without a header. What follows x y z is named only if it is unambiguous."""
    if len(columns) < 3:
        raise InputError(f"the table has {len(columns)} columns, and x, y and z need three")
    if len(columns) > 3 and _is_point_number(columns[0], columns[1]):
        raise InputError(
            "it has no header, and its first column looks like a point number rather than x;"
            " add a header such as 'id x y z' or 'id north east height'"
        )
    rest = columns[3:]
    names = [f"column_{i}" for i in range(4, len(columns) + 1)]
    if all(map(is_numeric, rest)):
        is_byte = [bool(((c >= 0) & (c <= 255) & (c == c.round())).all()) for c in rest]
        if len(rest) == 1:
            names = ["intensity"]
        elif len(rest) == 3 and np.allclose(np.linalg.norm(rest, axis=0), 1, atol=0.02):
            names = _NORMAL
        elif len(rest) == 3 and all(is_byte):
            names = _RGB
        elif len(rest) == 4 and all(is_byte[1:]):  # the order of Leica's .pts
            names = ["intensity", *_RGB]
        elif len(rest) == 4 and all(is_byte[:3]):
            names = [*_RGB, "intensity"]
    return ["x", "y", "z", *names]


def _is_point_number(first: np.ndarray, second: np.ndarray) -> bool:
    """Distinct integers that either count up or stand beside fractional coordinates."""
    if len(first) < 3 or not (is_numeric(first) and is_numeric(second)):
        return False
    if (first != first.round()).any() or len(np.unique(first)) < len(first):
        return False
    return bool((first[1:] > first[:-1]).all() or (second != second.round()).any())


def _get_triple(columns: Mapping[str, np.ndarray], meanings: list[str]) -> np.ndarray | None:
    matches = [find_fields(columns, meaning) for meaning in meanings]
    if not all(names and is_numeric(columns[names[0]]) for names in matches):
        return None
    with np.errstate(invalid="ignore"):
        return np.stack([columns[names[0]] for names in matches], axis=1)


def _get_scalars(columns: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if not is_numeric(columns[name]):
        raise InputError(f"the field '{name}' must hold one number for each point")
    return columns[name]
