"""What a point file holds."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from cloudattention_core.formats import fields
from cloudattention_core.formats.fields import Columns

METERS_PER_UNIT = {
    "m": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
    "in": 0.0254,
}
_CLASSES_PREFIX = "cloudattention classes "
_CRS_PREFIX = "crs "


@dataclass(frozen=True)
class PointFile:
    columns: Columns
    height: int = 1  # rows of an organized cloud
    meters_per_unit: tuple[float, float, float] | None = None  # along x, y and z, if the file says
    crs: str = ""  # the coordinate system, as WKT
    class_names: tuple[str, ...] = ()  # of `class_id`, in the formats that have comments
    original: Any = None  # the codec's own data: what else an output of this format preserves

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def add_columns(self, added: Columns, class_names: tuple[str, ...]) -> "PointFile":
        """Append the fields `added`. An existing field of the same name is renamed, not lost."""
        names = fields.rename_conflicts(self.columns, added)
        columns = dict(zip(names, self.columns.values(), strict=True)) | added
        return replace(self, columns=columns, class_names=class_names)

    def format_comments(self) -> list[str]:
        """Header comments, each one line of ASCII."""
        comments = []
        if self.class_names:
            comments.append(_CLASSES_PREFIX + json.dumps(self.class_names))
        if self.crs:
            wkt = " ".join(self.crs.split()).encode("ascii", "replace").decode()
            comments.append(_CRS_PREFIX + wkt)
        return comments


def is_classes_comment(comment: str) -> bool:
    return comment.startswith(_CLASSES_PREFIX)


def parse_comments(comments: Iterable[str]) -> dict[str, Any]:
    """The inverse of `PointFile.format_comments`, as keyword arguments."""
    values: dict[str, Any] = {}
    for comment in comments:
        if comment.startswith(_CLASSES_PREFIX + "["):
            names = json.loads(comment.removeprefix(_CLASSES_PREFIX))
            values["class_names"] = tuple(map(str, names))
        elif comment.startswith(_CRS_PREFIX) and "[" in comment:
            values["crs"] = comment.removeprefix(_CRS_PREFIX)
    return values
