"""`python -m benchmarks.depth_frames NYU [MODEL]`: score a model on the frames in `val/`."""

import sys
from pathlib import Path

import numpy as np

from cloudattention_core import Segmenter
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe_file import load_recipe

SCORED_CLASSES = ("wall", "floor", "ceiling", "table", "chair", "sofa", "person")


def compute_ious(segmenter: Segmenter, dataset: Dataset, has_color: bool) -> np.ndarray:
    """In percent. Every labeled point counts, whether or not its class is scored."""
    class_ids = np.array([segmenter.class_names.index(name) for name in SCORED_CLASSES])[:, None]
    intersections = np.zeros(len(class_ids))
    unions = np.zeros(len(class_ids))
    for index in range(len(dataset)):
        sample = dataset[index]
        result = segmenter(sample.scan.xyz, rgb=sample.scan.rgb if has_color else None)
        is_labeled = sample.label != NO_LABEL
        is_true = sample.label[is_labeled] == class_ids
        is_predicted = result.class_id[is_labeled] == class_ids
        intersections += (is_true & is_predicted).sum(axis=1)
        unions += (is_true | is_predicted).sum(axis=1)
    return 100 * intersections / unions


def main(root: str, model: str = "indoor") -> None:
    segmenter = Segmenter.load(model, "cpu")
    dataset = Dataset.open(Path(root), "test", load_recipe("indoor", ["data.layout=nyu"]))
    print(f"{'':12}", *(f"{name:>8}" for name in ("mIoU", *SCORED_CLASSES)))
    for title, has_color in (("with color", True), ("without", False)):
        ious = compute_ious(segmenter, dataset, has_color)
        print(f"{title:12}", *(f"{value:8.1f}" for value in (ious.mean(), *ious)))


if __name__ == "__main__":
    main(*sys.argv[1:])
