"""One serialized PointCloud2 message, as a file."""

from pathlib import Path

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.formats.point_files.content import PointFile


def read(path: Path) -> PointFile:
    points = pointcloud2.decode(messages.deserialize(path.read_bytes(), messages.CLOUD))
    return PointFile(fields.to_columns(points.reshape(-1)), max(1, len(points)))
