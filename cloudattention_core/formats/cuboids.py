"""Cuboids as annotation tools save them: SUSTechPOINTS's labels, and CVAT's three 3D exports.

All give a center, a size, and intrinsic x-y-z Euler angles in radians, in the point file's frame.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.errors import translate_parse_errors

_OUT_OF_VIEW = "2"  # a tracklet's `truncation` in the frames that its object skips


class Cuboid(NamedTuple):
    class_name: str
    center: np.ndarray
    size: np.ndarray
    rotation: np.ndarray  # 3 x 3, from the cuboid's axes to the file's

    def contains(self, xyz: np.ndarray) -> np.ndarray:
        return (np.abs((xyz - self.center) @ self.rotation) <= np.abs(self.size) / 2).all(axis=1)


class AnnotatedFrame(NamedTuple):
    source: Path  # the annotation file
    points: Path  # where that tool keeps the frame's point file, which is a PCD
    cuboids: list[Cuboid]


def find_annotated_frames(root: Path) -> list[AnnotatedFrame]:
    """Every frame that an annotation file under `root` lists, with or without cuboids."""
    frames: list[AnnotatedFrame] = []
    for pattern, read in _READERS.items():
        for path in sorted(root.rglob(pattern)):
            if not path.name.startswith("."):
                with translate_parse_errors(path, "annotation file"):
                    try:
                        frames += read(path)
                    except (TypeError, AttributeError) as error:  # JSON of another structure
                        raise ValueError(error) from None
    return frames


def _create_cuboid(class_name: str, center: Any, size: Any, angles: Any) -> Cuboid:
    """Each vector is a list, or a mapping with x, y and z."""
    vectors = [[v[a] for a in "xyz"] if isinstance(v, dict) else v for v in (center, size, angles)]
    center, size, angles = values = np.array(vectors, float).reshape(3, 3)
    if not np.isfinite(values).all():
        raise ValueError(f"a cuboid of '{class_name}' has a missing or infinite number")
    return Cuboid(str(class_name), center, size, Rotation.from_euler("XYZ", angles).as_matrix())


def _read_sustech(path: Path) -> Iterator[AnnotatedFrame]:
    cuboids = [
        _create_cuboid(box["obj_type"], *map(box["psr"].get, ("position", "scale", "rotation")))
        for box in json.loads(path.read_bytes())
    ]
    yield AnnotatedFrame(path, path.parents[1] / "lidar" / f"{path.stem}.pcd", cuboids)


def _read_supervisely(path: Path) -> Iterator[AnnotatedFrame]:
    content = json.loads(path.read_bytes())
    names = {entry["key"]: entry["classTitle"] for entry in content["objects"]}
    cuboids = [
        _create_cuboid(
            names[figure["objectKey"]],
            *map(figure["geometry"].get, ("position", "dimensions", "rotation")),
        )
        for figure in content["figures"]
        if figure["geometryType"] == "cuboid_3d"
    ]
    yield AnnotatedFrame(path, path.parents[1] / "pointcloud" / path.stem, cuboids)


def _read_datumaro(path: Path) -> Iterator[AnnotatedFrame]:
    content = json.loads(path.read_bytes())
    names = [label["name"] for label in content["categories"]["label"]["labels"]]
    for item in content["items"]:
        cuboids = [
            _create_cuboid(names[box["label_id"]], box["position"], box["scale"], box["rotation"])
            for box in item["annotations"]
            if box["type"] == "cuboid_3d"
        ]
        points = path.parents[1] / "point_clouds" / path.stem / f"{item['id']}.pcd"
        yield AnnotatedFrame(path, points, cuboids)


def _read_tracklets(path: Path) -> Iterator[AnnotatedFrame]:
    """CVAT's "Kitti Raw Format", whose w, h and l lie along the cuboid's x, y and z."""
    rows = path.with_name("frame_list.txt").read_text("utf-8").splitlines()
    names = dict(row.split(maxsplit=1) for row in rows if row.strip())
    cuboids: dict[int, list[Cuboid]] = {int(number): [] for number in names}
    for track in ElementTree.parse(path).iterfind("tracklets/item"):
        size = [track.findtext(key) for key in "whl"]
        first_frame = int(track.findtext("first_frame", ""))
        for number, pose in enumerate(track.iterfind("poses/item"), first_frame):
            if pose.findtext("truncation") != _OUT_OF_VIEW:
                center, angles = ([pose.findtext(key + axis) for axis in "xyz"] for key in "tr")
                class_name = track.findtext("objectType", "")
                cuboids[number].append(_create_cuboid(class_name, center, size, angles))
    for key, name in names.items():
        points = path.parent / "velodyne_points" / "data" / f"{name}.pcd"
        yield AnnotatedFrame(path, points, cuboids[int(key)])


_READERS: dict[str, Callable[[Path], Iterator[AnnotatedFrame]]] = {
    "label/*.json": _read_sustech,
    "ann/*.pcd.json": _read_supervisely,
    "annotations/*.json": _read_datumaro,
    "tracklet_labels.xml": _read_tracklets,
}
