"""Scans with 3D boxes: `sequences/NAME/velodyne/*.bin` beside `boxes/*.txt`.

A row is `x y z length width height yaw class track`. Points inside a box get SemanticKITTI's label
for its class. The others are known only to belong to no object. In sequences named `kitti_*` only
the camera's field of view has boxes.
"""

import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.geometry.grid_hash import compute_opened_floor
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.sample import (
    BACKGROUND,
    LOW_BACKGROUND,
    UNLABELED,
    Item,
    Sample,
    Split,
)
from cloudattention_core.training.data.splits import glob_directories, select_groups
from cloudattention_core.training.recipe import Recipe

MAX_RANGE_M = 40.0  # annotators omit many objects beyond this
_CAMERA_HALF_VIEW = math.radians(40)
_CONTEXT = math.radians(12)  # kept on either side of the annotated view
_BOX_MARGIN_M = 0.2  # points this close to a box's sides or bottom may or may not be the object
_LABELS = {"car": 10, "bike": 11, "truck": 18, "person": 30, "rider": 31, "other": UNLABELED}


class AnnotatedBox(NamedTuple):
    center: np.ndarray
    size: np.ndarray
    yaw: float
    class_name: str

    def to_local(self, xyz: np.ndarray) -> np.ndarray:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return (xyz - self.center) @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    items = []
    for sequence in select_groups(
        root, split, recipe.data.test_groups, glob_directories("**/sequences/*")
    ):
        for boxes_path in sorted(sequence.glob("boxes/*.txt")):
            files = sequence / "velodyne" / f"{boxes_path.stem}.bin", boxes_path
            read = partial(_read_sample, *files, get_half_view(sequence.name))
            items.append(Item(f"{sequence.name}/{boxes_path.stem}", sequence.name, files, read))
    return items


def get_half_view(sequence_name: str) -> float:
    """Radians on either side of +x within which objects are annotated."""
    return _CAMERA_HALF_VIEW if sequence_name.startswith("kitti_") else math.pi


def read_boxes(path: Path) -> list[AnnotatedBox]:
    boxes = []
    for line in filter(str.strip, path.read_text().splitlines()):
        try:
            *numbers, class_name, _ = line.split()
            x, y, z, length, width, height, yaw = map(float, numbers)
        except ValueError:
            raise InputError(f"{path}: '{line}' is not 7 numbers, a class and a track") from None
        if class_name not in _LABELS:
            raise InputError(f"{path}: class '{class_name}' is not one of {', '.join(_LABELS)}")
        size = np.array([length, width, height])
        boxes.append(AnnotatedBox(np.array([x, y, z]), size, yaw, class_name))
    return boxes


def _read_sample(scan_path: Path, boxes_path: Path, half_view: float) -> Sample:
    scan = Scan.from_columns(read_points(scan_path).columns)
    scan = scan.take(scan.return_indices)
    x, y, z = scan.xyz.T
    azimuth = np.abs(np.arctan2(y, x))
    is_low = z - compute_opened_floor(scan.xyz, 0.6) < 0.08
    label = np.where(is_low, LOW_BACKGROUND, BACKGROUND)
    label[(azimuth > half_view) | (np.hypot(x, y) > MAX_RANGE_M)] = UNLABELED
    boxes = read_boxes(boxes_path)
    for box in boxes:
        nearby = (np.abs(box.to_local(scan.xyz)) < box.size / 2 + _BOX_MARGIN_M).all(axis=1)
        label[nearby & ~is_low] = UNLABELED
    for box in boxes:
        local = box.to_local(scan.xyz)
        inside = (np.abs(local) < box.size / 2 + 0.05).all(axis=1)
        is_raised = local[:, 2] > _BOX_MARGIN_M - box.size[2] / 2
        label[inside] = np.where(is_raised[inside], _LABELS[box.class_name], UNLABELED)
    return Sample(scan, label).take(np.flatnonzero(azimuth <= half_view + _CONTEXT))
