"""PCL's PCD, in its three encodings. An output keeps a PCD input's encoding and viewpoint."""

import math
import re
import struct
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lzf
import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.fields import Columns
from cloudattention_core.formats.point_files.content import PointFile, parse_comments
from cloudattention_core.formats.point_files.records import read_records, write_text_records

_MAX_HEADER_LINES = 200
_MAX_POINT_BYTES = 2**16
_MAX_LZF_RATIO = 100  # three bytes expand to at most 264
_PADDING = "_"
_TYPE_CODES = {"f": "F", "u": "U", "i": "I", "b": "U"}


class PcdOptions(NamedTuple):
    encoding: str = "binary"
    viewpoint: str = "0 0 0 1 0 0 0"


def read(path: Path) -> PointFile:
    with path.open("rb") as file:
        header, comments = _read_header(file)
        dtype = _build_dtype(header)
        height = int(header.get("HEIGHT", ["1"])[0])
        grid_size = int(header.get("WIDTH", ["0"])[0]) * height
        count = int(header["POINTS"][0]) if "POINTS" in header else grid_size
        if count < 0:
            raise InputError(f"its header gives {count} points")
        encoding = header["DATA"][0].lower()
        if encoding == "binary_compressed":
            columns = _read_compressed(file, dtype, count)
        elif encoding in ("ascii", "binary"):
            columns = fields.to_columns(read_records(file, dtype, count, encoding == "ascii"))
            if encoding == "ascii" and any(line.strip(b"\0 \t\r\n") for line in file):
                raise InputError(f"it has more rows than the {count:,} points of its header")
        else:
            raise InputError(f"its DATA is '{encoding}', not ascii, binary or binary_compressed")
    viewpoint = " ".join(header.get("VIEWPOINT", ())) or PcdOptions().viewpoint
    return PointFile(
        {name: values for name, values in columns.items() if not name.startswith(" ")},
        height if grid_size == count and count and height > 0 else 1,
        original=PcdOptions(encoding, viewpoint),
        **parse_comments(comments),
    )


def write(path: Path, content: PointFile) -> None:
    options = content.original if isinstance(content.original, PcdOptions) else PcdOptions()
    columns = fields.sanitize_names(content.columns)
    for name, values in columns.items():
        if values.dtype.kind not in _TYPE_CODES:
            raise InputError(f"PCD cannot hold the field '{name}', which is text; write .csv")
        is_packed_color = fields.find_fields([name], "rgb") and values.dtype == np.float32
        if options.encoding == "ascii" and is_packed_color:
            columns[name] = values.view("u4")  # as PCL does: some colors are NaN as floats
        elif values.dtype == np.float16:
            columns[name] = values.astype("f4")
        elif values.dtype == bool:
            columns[name] = values.astype("u1")
    header: dict[str, list] = {
        "VERSION": ["0.7"],
        "FIELDS": list(columns),
        "SIZE": [values.itemsize for values in columns.values()],
        "TYPE": [_TYPE_CODES[values.dtype.kind] for values in columns.values()],
        "COUNT": [math.prod(values.shape[1:]) for values in columns.values()],
        "WIDTH": [len(content) // content.height],
        "HEIGHT": [content.height],
        "VIEWPOINT": [options.viewpoint],
        "POINTS": [len(content)],
        "DATA": [options.encoding],
    }
    lines = [f"# {comment}" for comment in content.format_comments()]
    lines += [" ".join(map(str, [key, *values])) for key, values in header.items()]
    with path.open("wb") as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
        if options.encoding == "ascii":
            write_text_records(file, columns)
        elif options.encoding == "binary":
            fields.to_records(columns).tofile(file)
        else:
            _write_compressed(file, columns)


def _read_header(file: BinaryIO) -> tuple[dict[str, list[str]], list[str]]:
    """Each keyword's values, and the comments."""
    header: dict[str, list[str]] = {}
    comments = []
    for raw_line in islice(file, _MAX_HEADER_LINES):
        line = raw_line.decode("utf-8-sig", "replace").strip()
        if line.startswith("#"):
            comments.append(line.lstrip("# "))
        elif line:
            keyword, *values = line.split()
            header[keyword.upper()] = values
        if "DATA" in header:
            break
    for keyword in ("DATA", "FIELDS", "SIZE", "TYPE"):
        if not header.get(keyword):
            raise InputError(f"its header has no {keyword} line, so it is truncated or not PCD")
    return header, comments


def _build_dtype(header: dict[str, list[str]]) -> np.dtype:
    """Padding fields get names that begin with a space, which no other field can."""
    counts = header.get("COUNT", ["1"] * len(header["FIELDS"]))
    layout = []
    entries = zip(header["FIELDS"], header["TYPE"], header["SIZE"], map(int, counts), strict=True)
    for i, (name, type_code, size, count) in enumerate(entries):
        code = f"{type_code.lower()}{size}"
        if not re.fullmatch(r"[iu][1248]|f[248]", code) or not 0 <= count <= _MAX_POINT_BYTES:
            raise InputError(f"the field '{name}' has TYPE {type_code}, SIZE {size}, COUNT {count}")
        if count:
            layout.append(
                (f" {i}" if name == _PADDING else name, f"<{code}", (count,) * (count > 1))
            )
    dtype = np.dtype(layout)
    if not 0 < dtype.itemsize <= _MAX_POINT_BYTES:
        raise InputError(f"a point has {dtype.itemsize:,} bytes; the limit is {_MAX_POINT_BYTES:,}")
    return dtype


def _read_compressed(file: BinaryIO, dtype: np.dtype, count: int) -> Columns:
    """LZF over the fields, stored one after another."""
    fields.check_point_count(count)
    if not count:
        return fields.to_columns(np.zeros(0, dtype))
    compressed_size, size = struct.unpack("<II", file.read(8))
    compressed = file.read()[:compressed_size]
    if len(compressed) < compressed_size or size > _MAX_LZF_RATIO * compressed_size:
        raise InputError(f"it is truncated: {len(compressed):,} compressed bytes remain")
    data = lzf.decompress(compressed, size) or b""
    has_padding = size == count * dtype.itemsize  # PCL leaves it out, and other writers do not
    columns = {}
    offset = 0
    for name in dtype.names or ():
        if has_padding or not name.startswith(" "):
            columns[name] = np.frombuffer(data, dtype[name], count, offset)
            offset += columns[name].nbytes
    return columns


def _write_compressed(file: BinaryIO, columns: Columns) -> None:
    data = b"".join(
        values.astype(values.dtype.newbyteorder("<")).tobytes() for values in columns.values()
    )
    if len(data) >= 2**31:
        raise InputError("compressed PCD cannot hold more than 2 GB of points; write .ply")
    compressed = lzf.compress(data, len(data) + len(data) // 16 + 64) if data else b""
    file.write(struct.pack("<II", len(compressed), len(data)) + compressed)
