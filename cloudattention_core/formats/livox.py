"""Livox's `CustomMsg`, which its drivers publish by default, as a PointCloud2."""

import struct

import numpy as np

from cloudattention_core.errors import translate_parse_errors
from cloudattention_core.formats import messages, pointcloud2

_POINT = np.dtype(
    {
        "names": ["offset_time", "x", "y", "z", "reflectivity", "tag", "line"],
        "formats": ["<u4", "<f4", "<f4", "<f4", "u1", "u1", "u1"],
        "itemsize": 20,
    }
)
_CDR_LITTLE_ENDIAN = b"\0\1"


def is_custom_message(message_type: str) -> bool:
    return message_type.startswith("livox") and message_type.endswith("/CustomMsg")


def convert_custom_message(data: bytes) -> bytes:
    """Both are serialized. The layout is header, timebase, point_num, lidar_id, rsvd and points."""
    with translate_parse_errors("the message", "Livox CustomMsg"):
        if data[:2] != _CDR_LITTLE_ENDIAN:
            raise ValueError("it is not little-endian CDR")
        body = memoryview(data)[4:]
        seconds, nanoseconds, frame_size = struct.unpack_from("<iII", body)
        frame = bytes(body[12 : 12 + frame_size]).rstrip(b"\0").decode()
        timebase_offset = -(-(12 + frame_size) // 8) * 8
        [count] = struct.unpack_from("<I", body, timebase_offset + 16)
        payload = bytes(body[timebase_offset + 20 :]) + b"\0"  # CDR does not pad the last point
        points = np.frombuffer(payload, _POINT, count)
        header = messages.make_header(seconds * messages.SECOND + nanoseconds, frame)
        return messages.serialize(pointcloud2.encode(points, header))
