"""A user's labels for the points of one file: from one of its fields, or from cuboids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.cuboids import AnnotatedFrame
from cloudattention_core.formats.fields import Columns
from cloudattention_core.spec.card import NO_LABEL, LabelClass
from cloudattention_core.training.data.sample import UNLABELED
from cloudattention_core.training.recipe import Recipe


def read_label_field(
    columns: Columns, class_names: Sequence[str], path: Path, recipe: Recipe
) -> np.ndarray:
    """`class_names` is the table that `segment` labeled the file with, if that is known."""
    name = _select_label_field(columns, path, recipe.data.label_field)
    values = columns[name]
    if fields.is_numeric(values):
        values = np.where(np.isnan(values), UNLABELED, values.astype(np.float64))  # CloudCompare's
    if not fields.is_numeric(values) or (values != np.floor(values)).any():
        raise InputError(f"{path}: the labels in '{name}' are not all whole numbers")
    label = values.astype(np.int64)
    is_exported = class_names and fields.find_fields([name], "class_id")
    if not is_exported and not _is_segment_output(name, columns):
        return label
    # `segment` writes class ids, where the data set's own labels are expected.
    translated = np.where(label == NO_LABEL, UNLABELED, label)
    classes = {entry.name: entry for entry in recipe.model.classes}
    for class_id, entry in enumerate(recipe.model.classes):
        translated[label == class_id] = _get_label(entry)
    # Its table may be another one, such as that of `auto`. The names then decide.
    for class_id, name in enumerate(dict.fromkeys([*class_names, *classes])):
        if name in classes:
            translated[label == class_id] = _get_label(classes[name])
    return translated


def label_cuboids(columns: Columns, frame: AnnotatedFrame, recipe: Recipe) -> np.ndarray:
    """A point takes the class of the smallest cuboid around it, and outside all is unlabeled."""
    labels = {entry.name.lower(): _get_label(entry) for entry in recipe.model.classes}
    renamed = {name.lower(): new_name for name, new_name in recipe.data.cuboid_classes.items()}
    xyz = fields.get_positions(columns)
    label = np.full(len(xyz), UNLABELED)
    for cuboid in sorted(frame.cuboids, key=lambda cuboid: -abs(cuboid.size.prod())):
        name = renamed.get(cuboid.class_name.lower(), cuboid.class_name)
        if name is not None and name.lower() not in labels:
            raise InputError(
                f"{frame.source} has a cuboid of '{name}', which is no class of the recipe; add it"
                " to model.extra_classes, or give it a class under data.cuboid_classes"
            )
        label[cuboid.contains(xyz)] = UNLABELED if name is None else labels[name.lower()]
    return label


def _get_label(entry: LabelClass) -> int:
    return next(iter(entry.labels), UNLABELED)


def _select_label_field(columns: Columns, path: Path, label_field: str | None) -> str:
    """The user's field takes precedence over the `class_id` that `segment` has added."""
    if label_field in columns:
        return str(label_field)
    names = fields.find_fields(columns, label_field or "label")
    names += [] if label_field else fields.find_fields(columns, "original_class_id")
    if not names:
        raise InputError(
            f"{path} has no field '{label_field or 'label'}'; set data.label_field to one of"
            f" {', '.join(columns)}"
        )
    names = [name for name in names if columns[name].any()] or names[:1]  # LAS has unused fields
    names = [name for name in names if not _is_segment_output(name, columns)] or names
    if len(names) > 1:
        raise InputError(
            f"{path} has several label fields ({', '.join(names)}); set data.label_field"
        )
    return names[0]


def _is_segment_output(name: str, columns: Columns) -> bool:
    has_outputs = all(fields.find_fields(columns, output) for output in fields.OUTPUTS)
    return has_outputs and bool(fields.find_fields([name], "class_id"))
