"""Label every point of a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.geometry.voxels import Voxels, voxelize
from cloudattention_core.perception.objects import DetectedObject, detect_objects
from cloudattention_core.preprocessing.ground_plane import Ground, fit_ground_plane
from cloudattention_core.preprocessing.network_input import build_scene_input
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.runtime.model_runner import ModelRunner, Prediction
from cloudattention_core.runtime.stage_timer import StageTimer
from cloudattention_core.spec.card import NO_LABEL, LabelClass, ModelSpec


@dataclass(frozen=True)
class Segmentation:
    """A scene's labels. Each array of points is in input order."""

    spec: ModelSpec = field(repr=False)
    ground: Ground
    voxels: Voxels = field(repr=False)  # in the level frame of `ground.pose`
    voxel_prediction: Prediction = field(repr=False)
    class_id: np.ndarray  # [N] uint8; 255 where the point is not finite or is a missing return
    probability: np.ndarray  # [N] float32, of that class
    seconds: dict[str, float]  # by stage

    @property
    def objects(self) -> list[DetectedObject]:
        """The clusters of each object class, with boxes in the input's frame."""
        return self._instances[0]

    @cached_property
    def instance_id(self) -> np.ndarray:
        """[N] uint32: one more than the index of the point's object in `objects`, or 0."""
        return self.voxels.to_points(self.voxel_instance_id, 0)

    @property
    def voxel_instance_id(self) -> np.ndarray:
        return self._instances[1]

    def keep_points(self, indices: np.ndarray) -> "Segmentation":
        """With no label for any other point, and no object made of them."""
        voxel_of = np.full_like(self.voxels.voxel_of, -1)
        voxel_of[indices] = self.voxels.voxel_of[indices]
        sizes = np.bincount(voxel_of + 1, minlength=len(self.voxels.xyz) + 1)[1:].astype(np.int32)
        voxels = self.voxels._replace(voxel_of=voxel_of, sizes=sizes)
        class_id = voxels.to_points(self.voxel_prediction.class_id, NO_LABEL)
        probability = voxels.to_points(self.voxel_prediction.probability, 0)
        return replace(self, voxels=voxels, class_id=class_id, probability=probability)

    def extract_object_points(self, scan: Scan) -> list[np.ndarray]:
        """The points of each object, in the frame of its box."""
        groups = group_indices(self.instance_id)
        return [
            (scan.xyz[groups[instance_id]] - detection.box.center) @ detection.box.rotation
            for instance_id, detection in enumerate(self.objects, start=1)
        ]

    @cached_property
    def _instances(self) -> tuple[list[DetectedObject], np.ndarray]:
        return detect_objects(self.voxels, self.voxel_prediction, self.ground, self.spec)


class Segmenter(ModelRunner):
    """`Segmenter.load("outdoor")(xyz, intensity).class_id`"""

    task = "scene"
    _table_ids: np.ndarray | None = None  # of the network's classes, in an adopted table

    def adopt_class_table(self, classes: Sequence[LabelClass]) -> None:
        """Give ids in `classes`, which must name every class of this model."""
        own = {entry.name: entry for entry in self.card.model.classes}
        names = [entry.name for entry in classes]
        table = [
            own[entry.name].model_copy(update={"labels": entry.labels})
            if entry.name in own
            else entry.model_copy(update={"role": "other"})
            for entry in classes
        ]
        self.spec = self.card.model.model_copy(update={"classes": tuple(table)})
        self._table_ids = np.array([names.index(name) for name in own], np.uint8)

    def __call__(
        self, xyz: Any, intensity: Any = None, rgb: Any = None, *, up: Any = "z"
    ) -> Segmentation:
        """Label `xyz` [N, 3], in meters, with optional `intensity` [N] and `rgb` [N, 3].

        `up` is the axis that points up to within 30 degrees, or a rotation that makes z do so.
        """
        return self.segment(Scan.from_arrays(xyz, intensity, rgb), Orientation.from_up(up))

    def segment(self, scan: Scan, orientation: Orientation) -> Segmentation:
        timer = StageTimer()
        ground = fit_ground_plane(scan, orientation, self.spec.voxel)
        timer.end_stage("level")
        voxels = voxelize(scan.xyz, ground.pose, self.spec.voxel)
        timer.end_stage("voxels")
        prediction = Prediction(np.empty(0, np.uint8), *np.empty((2, 0), np.float32))
        if len(voxels.xyz):
            network_input = build_scene_input(scan, voxels, self.spec)
            timer.end_stage("blocks")
            [prediction] = self._predict([network_input])
            if self._table_ids is not None:
                prediction = prediction._replace(class_id=self._table_ids.take(prediction.class_id))
            if network_input.point_of_voxel is not None:
                prediction = prediction.take(network_input.point_of_voxel)
            timer.end_stage("network")
        class_id = voxels.to_points(prediction.class_id, NO_LABEL)
        probability = voxels.to_points(prediction.probability, 0)
        timer.end_stage("labels")
        return Segmentation(
            self.spec, ground, voxels, prediction, class_id, probability, timer.seconds
        )
