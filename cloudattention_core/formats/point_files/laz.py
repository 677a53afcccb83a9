"""Validate the sizes in a LAZ file. lazrs allocates what they claim, and aborts if it cannot."""

import os
import struct
from pathlib import Path

from cloudattention_core.errors import InputError
from cloudattention_core.formats.bounded_file import BoundedFile

_POINTWISE_COMPRESSOR = 1  # of LASzip before 2.0
_VARIABLE_CHUNK_SIZE = 2**32 - 1
_LAYER_COUNTS = {10: 9, 11: 1, 12: 2, 13: 1}  # by LAS 1.4's item type: point, RGB, RGB-NIR, wave
_EXTRA_BYTES_ITEM = 14  # has a layer for each byte


def check_compressed_sizes(
    path: Path, laszip_record: bytes, point_offset: int, point_count: int
) -> None:
    compressor, chunk_size, item_count = struct.unpack_from("<H10xI16xH", laszip_record)
    if compressor == _POINTWISE_COMPRESSOR:
        raise InputError("it was compressed by LASzip 1; decompress it with laszip first")
    items = [struct.unpack_from("<HH", laszip_record, 34 + 6 * i) for i in range(item_count)]
    layer_count = sum(
        size if item_type == _EXTRA_BYTES_ITEM else _LAYER_COUNTS.get(item_type, 0)
        for item_type, size in items
    )
    with BoundedFile(path) as file:
        _check_chunk_table(file, point_offset)
        if layer_count:
            file.seek(point_offset + 8)
            point_bytes = sum(size for _, size in items)
            _check_layers(file, point_bytes, layer_count, chunk_size, point_count)


def _check_chunk_table(file: BoundedFile, point_offset: int) -> None:
    file.seek(point_offset)
    [table_offset] = struct.unpack("<q", file.read(8))
    if table_offset <= point_offset:  # a streaming writer puts it at the end
        file.seek(-8, os.SEEK_END)
        [table_offset] = struct.unpack("<q", file.read(8))
    file.seek(min(max(table_offset, 0) + 4, file.size))
    if int.from_bytes(file.read(4), "little") > file.size:
        raise InputError("it is truncated or corrupt: its chunk table is larger than the file")


def _check_layers(
    file: BoundedFile, point_bytes: int, layer_count: int, chunk_size: int, point_count: int
) -> None:
    """A chunk is one raw point, its point count, the size of each layer, and the layers."""
    chunk_header = struct.Struct(f"<{point_bytes}xI{layer_count}I")
    while point_count > 0:
        count, *layer_sizes = chunk_header.unpack(file.read(chunk_header.size))
        if file.seek(sum(layer_sizes), os.SEEK_CUR) > file.size:
            raise InputError("it is truncated or corrupt: a chunk is larger than the file")
        point_count -= count if chunk_size == _VARIABLE_CHUNK_SIZE else chunk_size
