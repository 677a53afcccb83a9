"""Classify a shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudattention_core.preprocessing.network_input import build_shape_input
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.runtime.model_runner import ModelRunner


@dataclass(frozen=True)
class Classification:
    class_id: int
    class_name: str
    probability: float


class Classifier(ModelRunner):
    """`Classifier.load("shapes")(xyz).class_name`"""

    task = "shape"

    def __call__(self, xyz: Any, normal: Any = None, *, up: Any = "z") -> Classification:
        """Classify the shape `xyz` [N, 3], which may have any scale, position and point count."""
        return self.classify([Scan.from_arrays(xyz, normal=normal)], get_up_rotation(up))[0]

    def batch(self, shapes: Iterable[Any], *, up: Any = "z") -> list[Classification]:
        """Classify several shapes at once, on all cores."""
        return self.classify([Scan.from_arrays(xyz) for xyz in shapes], get_up_rotation(up))

    def classify(self, shapes: list[Scan], up: np.ndarray) -> list[Classification]:
        inputs = [
            build_shape_input(shape.take(shape.find_finite()), up, self.spec) for shape in shapes
        ]
        return [
            Classification(int(ids[0]), self.class_names[ids[0]], float(probabilities[0]))
            for ids, probabilities, _ in self._predict(inputs)
        ]
