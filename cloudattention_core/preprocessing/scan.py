"""The arrays that describe a cloud, validated once on the way in."""

import dataclasses
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.fields import Columns
from cloudattention_core.geometry.kdtree import compute_bounding_box
from cloudattention_core.kernels.jit import inline, kernel

SAMPLE_SIZE = 1024
_HASH_CELLS_PER_METER = 200.0  # rounding errors rarely move a point to another cell
_MAX_COORDINATE = 1e9  # nothing on Earth is that far out, in meters or feet


@dataclass(frozen=True)
class Scan:
    xyz: np.ndarray  # [N, 3] float32 or float64
    intensity: np.ndarray | None = None  # [N] float32, on any scale
    rgb: np.ndarray | None = None  # [N, 3] float32, from 0 to 255
    normal: np.ndarray | None = None  # [N, 3] float32

    @classmethod
    def from_arrays(
        cls, xyz: Any, intensity: Any = None, rgb: Any = None, normal: Any = None
    ) -> "Scan":
        """Validate and convert a user's arrays. Colors may range to 1 (floats), 255 or 65,535."""
        xyz = _to_numeric_array("xyz", xyz)
        if xyz.ndim != 2 or xyz.shape[1] != 3:
            raise InputError(f"xyz must have shape (N, 3), not {xyz.shape}")
        fields.check_point_count(len(xyz))
        colors = _to_attribute("rgb", rgb, (len(xyz), 3))
        if colors is not None and np.asarray(rgb).dtype != np.uint8:
            maximum = np.fmax.reduce(colors, axis=None, initial=0)
            if maximum > 255:
                colors = colors / np.float32(257)
            elif maximum <= 1 and np.asarray(rgb).dtype.kind == "f":
                colors = colors * np.float32(255)
        return cls(
            _to_contiguous_rows(xyz, np.float32 if xyz.dtype == np.float32 else np.float64),
            _to_attribute("intensity", intensity, (len(xyz),)),
            colors,
            _to_attribute("normal", normal, (len(xyz), 3)),
        )

    @classmethod
    def from_columns(cls, columns: Columns) -> "Scan":
        """Select the fields of a file or message by their names."""
        return cls.from_arrays(
            fields.get_positions(columns),
            fields.get_intensity(columns),
            fields.get_colors(columns),
            fields.get_normals(columns),
        )

    def __len__(self) -> int:
        return len(self.xyz)

    def get_arrays(self) -> dict[str, np.ndarray]:
        """The attributes that are present, by name."""
        arrays = {entry.name: getattr(self, entry.name) for entry in dataclasses.fields(self)}
        return {name: values for name, values in arrays.items() if values is not None}

    def take(self, indices: np.ndarray) -> "Scan":
        return Scan(**{name: a.take(indices, axis=0) for name, a in self.get_arrays().items()})

    def rotate(self, rotation: np.ndarray) -> "Scan":
        matrix = rotation.T.astype(np.float32)
        normal = None if self.normal is None else self.normal @ matrix
        return replace(self, xyz=self.xyz @ matrix, normal=normal)

    def find_finite(self) -> np.ndarray:
        """Indices of the finite points."""
        return np.flatnonzero(np.isfinite(self.xyz).all(axis=1))

    @cached_property
    def return_indices(self) -> np.ndarray:
        """Indices of the real returns: finite, and not (0, 0, 0), as drivers send for a miss."""
        return _find_returns(self.xyz)

    @cached_property
    def sampled_returns(self) -> np.ndarray:
        """Up to SAMPLE_SIZE returns, as float64, whatever the order of the points."""
        if len(self.return_indices) > SAMPLE_SIZE:
            indices = _sample_by_hash(np.ascontiguousarray(self.xyz), self.return_indices)
            return self.xyz[indices].astype(np.float64)
        points = self.xyz[self.return_indices].astype(np.float64)
        return points[np.lexsort(points.T)]


@inline
def _is_return(x: float, y: float, z: float) -> Any:
    size = abs(x) + abs(y) + abs(z)
    return (size > 0) & (size < np.float32(_MAX_COORDINATE))


@inline
def _hash_offset(offset: float) -> np.uint32:
    cell = np.float32(np.floor(abs(offset) * _HASH_CELLS_PER_METER + 0.382))
    code = np.uint32(cell.view(np.uint32) * np.uint32(0x9E3779B1))
    code = np.uint32((code ^ code >> np.uint32(15)) * np.uint32(0x85EBCA6B))
    return np.uint32(code ^ code >> np.uint32(13))


@inline
def _measure_offset(xyz: np.ndarray, i: int, center: tuple) -> float:
    return abs(xyz[i, 0] - center[0]) + abs(xyz[i, 1] - center[1]) + abs(xyz[i, 2] - center[2])


@kernel
def _sample_by_hash(xyz: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """One-permutation MinHash: each slot keeps the return whose position has the lowest hash.

    The hash is of the distances from the bounding box's center along each axis, in any order. So
    the sample also stays the same when the cloud is translated, or its axes are swapped.
    """
    x0, y0, z0, x1, y1, z1 = compute_bounding_box(xyz, returns, 0, len(returns))
    center = (np.float64(x0) + x1) / 2, (np.float64(y0) + y1) / 2, (np.float64(z0) + z1) / 2
    flat = xyz.reshape(-1)
    no_return = np.uint32(2**32 - 1)
    codes = np.empty(len(xyz), np.uint32)
    for i in range(len(xyz)):
        x, y, z = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        code = (
            _hash_offset(x - center[0]) + _hash_offset(y - center[1]) + _hash_offset(z - center[2])
        )
        codes[i] = code if _is_return(x, y, z) else no_return
    lowest = np.full(SAMPLE_SIZE, no_return - 1, np.uint32)
    selected = np.full(SAMPLE_SIZE, -1, np.int32)
    for i in range(len(xyz)):
        slot = np.uint32(codes[i] % SAMPLE_SIZE)
        if codes[i] <= lowest[slot]:
            j = selected[slot]
            rank = _measure_offset(xyz, i, center), xyz[i, 0], xyz[i, 1], xyz[i, 2]
            other_rank = _measure_offset(xyz, j, center), xyz[j, 0], xyz[j, 1], xyz[j, 2]
            if codes[i] < lowest[slot] or rank < other_rank:
                lowest[slot] = codes[i]
                selected[slot] = i
    return selected[selected >= 0]


@kernel
def _copy_rows(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i, 0], target[i, 1], target[i, 2] = source[i, 0], source[i, 1], source[i, 2]


def _to_contiguous_rows(values: np.ndarray, dtype: type) -> np.ndarray:
    """NumPy copies [N, 3] columns of a wider array, as in `cloud[:, :3]`, five times slower."""
    if values.dtype == np.float32 and values.flags.behaved and not values.flags.forc:
        rows = np.empty(values.shape, np.float32)
        _copy_rows(values, rows)
        return rows
    return np.require(values, dtype, ["C", "A", "W"])


@kernel
def _find_returns(xyz: np.ndarray) -> np.ndarray:
    indices = np.empty(len(xyz), np.int32)
    count = np.uint64(0)
    for i in range(len(xyz)):
        indices[count] = i
        count += np.uint64(_is_return(xyz[i, 0], xyz[i, 1], xyz[i, 2]))
    return indices[:count]


def _to_numeric_array(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    return array


def _to_attribute(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    if values is None:
        return None
    array = _to_numeric_array(name, values)
    if array.shape not in (shape, (*shape, 1)):
        raise InputError(f"{name} must have shape {shape} to match xyz, not {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):  # what float32 cannot hold is skipped later
        return np.require(array.reshape(shape), np.float32, ["C", "A", "W"])
