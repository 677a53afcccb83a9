"""PLY. An output keeps a PLY input's encoding, comments, faces and other elements.

`plyfile` parses row by row, so plain vertices bypass it, and it handles the header and the rest.
"""

import io
import re
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files.content import (
    PointFile,
    is_classes_comment,
    parse_comments,
)
from cloudattention_core.formats.point_files.records import read_records, write_text_records

_MAX_HEADER_LINES = 10_000
_ELEMENT = re.compile(r"(?m)^element\s+(\S+)\s+(\d+)$")
_PLAIN_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")
_WIDER_TYPES = {"b": ["u1"], "f": ["f4"], "i": ["i4", "f8"], "u": ["u4", "f8"]}


def read(path: Path) -> PointFile:
    with path.open("rb") as file:
        header = _read_header(file)
        counts = {name: int(count) for name, count in _ELEMENT.findall(header)}
        if "vertex" not in counts:
            raise InputError("it has no vertex element")
        fields.check_point_count(counts["vertex"])
        if sum(counts.values()) > path.stat().st_size:
            raise InputError("it is truncated: its header declares more elements than it has bytes")
        schema = _parse(_ELEMENT.sub(r"element \1 0", header), b"")
        vertices = schema["vertex"]
        if schema.elements[0] is vertices and not _get_lists(schema):
            dtype = vertices.dtype(schema.byte_order)
            records = read_records(file, dtype, counts["vertex"], schema.text)
            data = _parse(_set_vertex_count(header, 0), file.read())
        else:
            data = _parse(header, file.read())
            records = data["vertex"].data
    height = _get_grid_height(data, len(records))
    return PointFile(
        fields.to_columns(records), height, original=data, **parse_comments(data.comments)
    )


def has_faces(content: PointFile) -> bool:
    data = content.original
    return isinstance(data, PlyData) and "face" in data and data["face"].count > 0


def write(path: Path, content: PointFile) -> None:
    source = content.original if isinstance(content.original, PlyData) else PlyData(byte_order="<")
    lists = _get_lists(source)
    columns = {
        name: values if name in lists else _widen(name, values)
        for name, values in fields.sanitize_names(fields.flatten_columns(content.columns)).items()
    }
    is_first = not source.elements or source.elements[0].name == "vertex"
    writes_rows = source.text and is_first and not lists
    records = fields.to_records(columns)
    vertices = PlyElement.describe(
        records[:0] if writes_rows else records,
        "vertex",
        {name: entry.len_dtype for name, entry in lists.items()},
        {name: entry.val_dtype for name, entry in lists.items()},
    )
    elements = [vertices if element.name == "vertex" else element for element in source]
    comments = [comment for comment in source.comments if not is_classes_comment(comment)]
    comments = list(dict.fromkeys(comments + content.format_comments()))
    data = PlyData(
        elements or [vertices], source.text, source.byte_order, comments, source.obj_info
    )
    with path.open("wb") as file:
        if not writes_rows:
            data.write(file)
            return
        data.write(rest := io.BytesIO())
        file.write(_set_vertex_count(data.header, len(records)).encode() + b"\n")
        write_text_records(file, columns)
        file.write(rest.getvalue()[len(data.header) + 1 :])


def _read_header(file: BinaryIO) -> str:
    """As ASCII, without blank lines or trailing spaces. Other characters become escapes."""
    lines = []
    for raw_line in islice(file, _MAX_HEADER_LINES):
        text = raw_line.decode("utf-8-sig", "backslashreplace").strip()
        lines.append(text.encode("ascii", "backslashreplace").decode())
        if text == "end_header":
            return "\n".join(filter(None, lines))
    raise InputError("its header has no end_header line, so it is truncated or not PLY")


def _parse(header: str, body: bytes) -> PlyData:
    return PlyData.read(io.BytesIO(header.encode() + b"\n" + body), mmap=False)


def _set_vertex_count(header: str, count: int) -> str:
    return re.sub(r"(?m)^element\s+vertex\s+\d+$", f"element vertex {count}", header)


def _get_lists(data: PlyData) -> dict[str, PlyListProperty]:
    properties = data["vertex"].properties if "vertex" in data else ()
    return {entry.name: entry for entry in properties if isinstance(entry, PlyListProperty)}


def _get_grid_height(data: PlyData, count: int) -> int:
    """PCL stores an organized cloud's shape in a `camera` element."""
    camera = fields.to_columns(data["camera"].data) if "camera" in data else {}
    shape = [camera.get(name, np.zeros(0)) for name in ("viewportx", "viewporty")]
    if all(side.shape == (1,) and side.dtype.kind in "iu" for side in shape):
        width, height = (int(side[0]) for side in shape)
        if width * height == count and count and height > 0:
            return height
    return 1


def _widen(name: str, values: np.ndarray) -> np.ndarray:
    """PLY has no booleans, half floats or 64-bit integers; they take a type that holds them."""
    if values.dtype.str[1:] in _PLAIN_TYPES:
        return values
    for code in _WIDER_TYPES.get(values.dtype.kind, []):
        with np.errstate(invalid="ignore"):
            if np.array_equal(values.astype(code).astype(values.dtype), values, equal_nan=True):
                return values.astype(code)
    raise InputError(f"PLY cannot hold the values of the field '{name}'; write .npy or .csv")
