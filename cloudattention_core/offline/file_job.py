"""Write one point file's labels and objects."""

import json
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.fields import Columns
from cloudattention_core.formats.point_files import WRITABLE_SUFFIXES, can_write, write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.formats.point_files.kitti import write_labels
from cloudattention_core.perception.objects import DetectedObject
from cloudattention_core.spec.card import ModelSpec

LABEL_SUFFIX = ".label"
OBJECTS_SUFFIX = ".json"


def list_point_outputs(target: Path) -> list[Path]:
    """The files that hold the labeled points. Raises InputError for an unknown format."""
    suffix = target.suffix.lower()
    if suffix != LABEL_SUFFIX and not can_write(target):
        raise InputError(
            f"{target} must end in one of {' '.join(WRITABLE_SUFFIXES)} {LABEL_SUFFIX}"
        )
    return [target, target.with_suffix(LABEL_SUFFIX)] if suffix == ".bin" else [target]


def write_labeled_points(path: Path, content: PointFile, added: Columns, spec: ModelSpec) -> None:
    """Write the input with the fields `added`, or those alone as a `.label` file."""
    if path.suffix.lower() != LABEL_SUFFIX:
        write_points(path, content.add_columns(added, spec.class_names))
        return
    raw_ids = np.zeros(256, np.uint32)  # the training data's ids, which its tools expect
    for class_id, entry in enumerate(spec.classes):
        raw_ids[class_id] = entry.labels[0] if entry.labels else 0
    instance_id = added.get("instance_id", np.zeros(len(content), np.uint32))
    write_labels(path, raw_ids[added["class_id"]], instance_id)


def write_objects(path: Path, objects: list[DetectedObject], meters_per_unit: np.ndarray) -> None:
    """JSON, with boxes in the input's own coordinates and units."""
    lines = []
    for instance_id, detection in enumerate(objects, start=1):
        entry = {
            "instance_id": instance_id,
            "class_id": detection.class_id,
            "class_name": detection.class_name,
            "score": round(detection.score, 4),
            "center": (detection.box.center / meters_per_unit).round(6).tolist(),
            "size": (detection.box.size / meters_per_unit).round(6).tolist(),
            "rotation": detection.box.rotation.round(6).tolist(),
        }
        lines.append(json.dumps(entry))
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")
