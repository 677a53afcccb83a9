"""The PointCloud2 codec. A cloud is a structured array [height, width] over the message's bytes."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.messages import CLOUD, make_message

MAX_CLOUD_POINTS = 5_000_000
MAX_FIELDS = 256
MAX_POINT_BYTES = 2**16

_TYPES = dict(
    enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "b1"), start=1)
)
_DATATYPES = {code: datatype for datatype, code in _TYPES.items()}


def decode(message: Any) -> np.ndarray:
    """Check the message against its own data and view it. `is_dense` is not trusted."""
    height, width, step, size = message.height, message.width, message.point_step, len(message.data)
    if height * width > MAX_CLOUD_POINTS:
        raise InputError(
            f"the cloud has {height * width:,} points, and the limit is {MAX_CLOUD_POINTS:,}"
        )
    layout = _parse_layout(message)
    data = np.asarray(message.data, np.uint8)
    if height * width == 0:
        return np.zeros((min(height, 1), 0), layout)
    row_bytes = width * step
    if (
        size != height * row_bytes
    ):  # if it is, `row_step` is not needed, and some drivers get it wrong
        row_bytes = message.row_step
        if (
            row_bytes < width * step
            or not (height - 1) * row_bytes + width * step <= size <= height * row_bytes
        ):
            raise InputError(
                f"the cloud's {size:,} bytes of data do not fit {height} x {width} points"
                f" of {step} bytes in rows of {row_bytes:,}"
            )
        data = np.lib.stride_tricks.as_strided(data, (height, width * step), (row_bytes, 1)).ravel()
    return data.view(layout).reshape(height, width)


def encode(points: np.ndarray, header: Any, dense: bool = False) -> Any:
    """The message for a structured array [height, width] or [width]. Padding is kept."""
    points = np.atleast_2d(points)
    descriptions, big_endian = [], False
    for name, (dtype, offset, *_) in (points.dtype.fields or {}).items():
        if (datatype := _DATATYPES.get(dtype.base.str[1:])) is None:
            raise InputError(f"PointCloud2 has no type for the field '{name}' ({dtype.base})")
        count = dtype.itemsize // dtype.base.itemsize
        descriptions.append(
            make_message(
                "sensor_msgs/PointField", name=name, offset=offset, datatype=datatype, count=count
            )
        )
        big_endian |= dtype.base.byteorder == ">"
    height, width = points.shape
    return make_message(
        CLOUD,
        header=header,
        height=height,
        width=width,
        fields=descriptions,
        is_bigendian=big_endian,
        point_step=points.itemsize,
        row_step=points.itemsize * width,
        data=_view_bytes(points).ravel().view(np.uint8),
        is_dense=dense,
    )


def append_outputs(points: np.ndarray, outputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Append the output fields, each on a multiple of four bytes. Conflicting ones are renamed."""
    original = dict(points.dtype.fields or {})
    names = fields.rename_conflicts(original, fields.OUTPUTS)
    kept = {name: entry[:2] for name, entry in zip(names, original.values(), strict=True)}
    size = points.itemsize
    start = -(-size // 4) * 4
    order = ">" if any(dtype.base.byteorder == ">" for dtype, _ in kept.values()) else "<"
    added = {
        name: (np.dtype(order + code), start + 4 * i)
        for i, (name, code) in enumerate(fields.OUTPUTS.items())
    }
    labeled = np.zeros(points.shape, _build_dtype(kept | added, start + 4 * len(added)))
    _view_bytes(labeled, size)[...] = _view_bytes(points, size)
    for name in added:
        labeled[name] = outputs[name].reshape(points.shape)
    return labeled


def select_points(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The points with these flat indices, byte for byte."""
    return _view_bytes(points).ravel().take(indices).view(points.dtype)


def _view_bytes(points: np.ndarray, size: int | None = None) -> np.ndarray:
    """Each point's first `size` bytes as one item. NumPy copies fields one by one, and slowly."""
    return points.view(
        _build_dtype({"bytes": (np.dtype(f"V{size or points.itemsize}"), 0)}, points.itemsize)
    )["bytes"]


def _build_dtype(members: Mapping[str, tuple], size: int) -> np.dtype:
    dtypes, offsets = zip(*members.values(), strict=True)
    return np.dtype(
        {"names": list(members), "formats": dtypes, "offsets": offsets, "itemsize": size}
    )


def _parse_layout(message: Any) -> np.dtype:
    if len(message.fields) > MAX_FIELDS or message.point_step > MAX_POINT_BYTES:
        raise InputError(
            f"the cloud's points have over {MAX_FIELDS} fields or {MAX_POINT_BYTES:,} bytes"
        )
    members: dict[str, tuple[np.dtype, int]] = {}
    for field in message.fields:
        name, count = field.name, max(field.count, 1)  # some drivers leave the count at 0
        if name in ("", "_"):  # PCL's padding
            continue
        if name in members:
            raise InputError(f"the cloud has two fields called '{name}'")
        if field.datatype not in _TYPES:
            raise InputError(f"the field '{name}' has the unknown datatype {field.datatype}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
        if field.offset + count * dtype.itemsize > message.point_step:
            raise InputError(f"the field '{name}' ends past the point_step of {message.point_step}")
        members[name] = (dtype if count == 1 else np.dtype((dtype, (count,))), field.offset)
    axes = set(fields.find_position_fields(members))
    for (a, (dtype_a, offset_a)), (b, (dtype_b, offset_b)) in combinations(members.items(), 2):
        if (
            axes & {a, b}
            and offset_a < offset_b + dtype_b.itemsize
            and offset_b < offset_a + dtype_a.itemsize
        ):
            raise InputError(f"the fields '{a}' and '{b}' overlap")
    return _build_dtype(members, message.point_step)
