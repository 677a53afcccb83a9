"""Results to draw: the labels that a file or bag already has, or else new ones, on level points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.bags.discovery import is_bag
from cloudattention_core.formats.fields import Columns
from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.model.checkpoint import list_shipped_models, read_checkpoint
from cloudattention_core.offline.view_frames import Frame, read_bag_frames, read_file_frames
from cloudattention_core.perception.boxes import Box, fit_object_box
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.ground_plane import fit_ground_plane
from cloudattention_core.spec.card import NO_LABEL, LabelClass, generate_color
from cloudattention_core.state.costmap import CostGrid
from cloudattention_core.state.model_selection import SceneModels


@dataclass(frozen=True)
class View:
    title: str
    seconds: float
    xyz: np.ndarray  # [N, 3] float32, with the ground at z = 0
    class_id: np.ndarray
    classes: Sequence[LabelClass]
    objects: list[tuple[int, int, Box]]  # instance id, class id and box
    arrows: np.ndarray  # [moving tracks, (now, in a second), 3]
    costmap: CostGrid | None


def generate_views(
    path: Path,
    settings: StreamSettings,
    topic_names: Sequence[str] = (),
    units: str | None = None,
    first_index: int = 0,
) -> Iterator[View]:
    configuration = Configuration.load(settings)
    if is_bag(path):
        frames = read_bag_frames(path, configuration, topic_names, first_index)
    else:
        frames = read_file_frames(path, settings.up, units, first_index)
    return (_build_view(frame, configuration.models) for frame in frames)


def _build_view(frame: Frame, models: SceneModels) -> View:
    scan = frame.scan
    segmenter = models.select(scan, frame.orientation)
    classes: Sequence[LabelClass] = segmenter.spec.classes
    if (class_id := _get_stored_ids(frame.columns, "class_id")) is not None:
        instance_id = _get_stored_ids(frame.columns, "instance_id")
        ground = fit_ground_plane(scan, frame.orientation, segmenter.spec.voxel)
        if frame.class_names not in ((), segmenter.class_names):
            classes = _describe_classes(frame.class_names)
    else:
        result = segmenter.segment(scan, frame.orientation)
        class_id, instance_id, ground = result.class_id, result.instance_id, result.ground
    shown = scan.return_indices
    class_id = class_id[shown]
    if ((class_id != NO_LABEL) & ((class_id < 0) | (class_id >= len(classes)))).any():
        raise InputError(
            f"{frame.title} has classes that the {segmenter.spec.name} model lacks;"
            " give its own with --model"
        )
    rotation = ground.pose[:3, :3]
    sensor = ground.pose[:3, 3]
    xyz = (scan.xyz[shown] @ rotation.T + sensor).astype(np.float32)
    objects = []
    for instance, members in (
        group_indices(instance_id[shown]) if instance_id is not None else {}
    ).items():
        if instance and (object_class := int(class_id[members[0]])) != NO_LABEL:
            footprint = classes[object_class].footprint
            box = fit_object_box(xyz[members], segmenter.spec.voxel, footprint, sensor)
            objects.append((instance, object_class, box))
    costmap = frame.costmap and replace(frame.costmap, origin=ground.pose @ frame.costmap.origin)
    arrows = frame.arrows @ rotation.T + sensor
    class_id = class_id.astype(np.uint8)
    return View(frame.title, frame.seconds, xyz, class_id, classes, objects, arrows, costmap)


def _get_stored_ids(columns: Columns, meaning: str) -> np.ndarray | None:
    """Under any spelling, such as the float `scalar_class_id` that CloudCompare saves."""
    names = [
        name for name in fields.find_fields(columns, meaning) if fields.is_numeric(columns[name])
    ]
    return np.nan_to_num(columns[names[0]], nan=NO_LABEL).astype(np.int64) if names else None


def _describe_classes(names: Sequence[str]) -> Sequence[LabelClass]:
    """With the shipped models' colors where they have the class."""
    shipped = [read_checkpoint(model)[0].model for model in list_shipped_models()]
    colors = {entry.name: entry.color for spec in shipped[::-1] for entry in spec.classes}
    return [
        LabelClass(name=name, color=colors.get(name) or generate_color(index), labels=(index,))
        for index, name in enumerate(names)
    ]
