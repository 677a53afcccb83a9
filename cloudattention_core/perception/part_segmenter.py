"""Label the parts of a shape whose category is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cloudattention_core.preprocessing.network_input import build_shape_input
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.runtime.model_runner import ModelRunner
from cloudattention_core.spec.card import NO_LABEL


@dataclass(frozen=True)
class Parts:
    class_id: np.ndarray  # [N] uint8, in input order; 255 where the point is not finite
    probability: np.ndarray  # [N] float32


class PartSegmenter(ModelRunner):
    """`PartSegmenter.load("parts")(xyz, "car").class_id`"""

    task = "parts"

    def __call__(
        self, xyz: Any, category: str | None = None, normal: Any = None, *, up: Any = "z"
    ) -> Parts:
        """Label the shape `xyz` [N, 3]. Without `category`, it is the model's default: a car."""
        return self.segment([Scan.from_arrays(xyz, normal=normal)], category, get_up_rotation(up))[
            0
        ]

    def batch(
        self, shapes: Iterable[Any], category: str | None = None, *, up: Any = "z"
    ) -> list[Parts]:
        """Label several shapes of one category at once, on all cores."""
        return self.segment(
            [Scan.from_arrays(xyz) for xyz in shapes], category, get_up_rotation(up)
        )

    def segment(self, shapes: list[Scan], category: str | None, up: np.ndarray) -> list[Parts]:
        category_index = self.spec.get_category_index(category)
        finite = [shape.find_finite() for shape in shapes]
        inputs = [
            build_shape_input(shape.take(indices), up, self.spec, category_index)
            for shape, indices in zip(shapes, finite, strict=True)
        ]
        results = []
        for shape, indices, prediction in zip(shapes, finite, self._predict(inputs), strict=True):
            parts = Parts(np.full(len(shape), NO_LABEL, np.uint8), np.zeros(len(shape), np.float32))
            parts.class_id[indices] = prediction.class_id
            parts.probability[indices] = prediction.probability
            results.append(parts)
        return results
