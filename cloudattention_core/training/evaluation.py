"""Score a model on every original point, through the interface that users and the node call."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from cloudattention_core.errors import InputError
from cloudattention_core.perception.classifier import Classification, Classifier
from cloudattention_core.perception.part_segmenter import Parts, PartSegmenter
from cloudattention_core.perception.segmenter import Segmentation, Segmenter
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.runtime.model_runner import ModelRunner
from cloudattention_core.spec.card import NO_LABEL, ModelCard, ModelSpec
from cloudattention_core.training import metrics
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.sample import Sample
from cloudattention_core.training.distributed import ProcessGroup

_RUNNERS: dict[str, type[ModelRunner]] = {
    "scene": Segmenter,
    "shape": Classifier,
    "parts": PartSegmenter,
}
HEADLINE_METRIC = {"scene": "miou", "shape": "oa", "parts": "instance_miou"}


@dataclass
class ScoreCounts:
    """What has been counted for one group, or for all."""

    samples: int = 0
    matrix: Any = 0  # see `metrics.compute_confusion`
    gaps: Any = 0  # see `metrics.confidence_gaps`
    shape_mious: list[float] = field(default_factory=list)

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        return ScoreCounts(*(value + vars(other)[name] for name, value in vars(self).items()))

    def compute_scores(self) -> dict[str, Any]:
        scores = {"samples": self.samples, **metrics.summarize(self.matrix)}
        scores["ece"] = metrics.compute_calibration_error(self.gaps, self.matrix)
        return scores | (
            {"instance_miou": float(np.mean(self.shape_mious))} if self.shape_mious else {}
        )


def evaluate(
    card: ModelCard,
    weights: dict[str, np.ndarray],
    dataset: Dataset,
    process_group: ProcessGroup,
    threads: int | None = None,
) -> dict[str, Any]:
    """The report that `cloudattention evaluate --json` prints. Each process scores a shard."""
    model = _RUNNERS[card.model.task](card, weights, str(process_group.device), threads)
    local_counts: dict[str, ScoreCounts] = defaultdict(ScoreCounts)
    shard = range(process_group.rank, len(dataset), process_group.size)
    for index in tqdm(
        shard, "scoring", leave=False, disable=None if process_group.is_main_process else True
    ):
        local_counts[dataset.items[index].group] += _score_sample(model, dataset[index])
    groups: dict[str, ScoreCounts] = defaultdict(ScoreCounts)
    for process_counts in process_group.gather(dict(local_counts)):
        for name, counts in process_counts.items():
            groups[name] += counts
    return _build_report(dict(sorted(groups.items())), card.model)


def _score_sample(model: ModelRunner, sample: Sample) -> ScoreCounts:
    spec = model.spec
    truth = np.where(sample.label < len(spec.classes), sample.label, NO_LABEL)  # partial labels
    result: Segmentation | Classification | Parts
    if isinstance(model, Segmenter):
        result = model.segment(sample.scan, Orientation(np.eye(3)))
    elif isinstance(model, Classifier):
        truth = truth[:1]
        [result] = model.classify([sample.scan], np.eye(3))
    else:
        assert isinstance(model, PartSegmenter)
        [result] = model.segment([sample.scan], spec.categories[sample.category], np.eye(3))
    predicted, probability = np.atleast_1d(result.class_id, result.probability)
    gaps = metrics.compute_confidence_gaps(truth, predicted, probability)
    matrix = metrics.compute_confusion(truth, predicted, len(spec.classes))
    if not spec.categories:
        return ScoreCounts(1, matrix, gaps)
    parts = [
        i
        for i, entry in enumerate(spec.classes)
        if entry.category == spec.categories[sample.category]
    ]
    return ScoreCounts(1, matrix, gaps, [metrics.compute_shape_miou(matrix, parts)])


def _build_report(groups: dict[str, ScoreCounts], spec: ModelSpec) -> dict[str, Any]:
    total = sum(groups.values(), ScoreCounts())
    if not total.matrix.any():
        raise InputError("no point of this data has one of the model's classes")
    report = total.compute_scores()
    per_group = {
        name: counts.compute_scores() for name, counts in groups.items() if counts.matrix.any()
    }
    if spec.task == "parts":
        report["category_miou"] = float(np.mean([g["instance_miou"] for g in per_group.values()]))
    per_class = (
        metrics.compute_class_accuracies if spec.task == "shape" else metrics.compute_class_ious
    )
    scores = zip(spec.class_names, per_class(total.matrix), strict=True)
    report["per_class"] = {name: float(score) for name, score in scores if not np.isnan(score)}
    if spec.task != "shape":
        report["per_group"] = per_group
    return report | {"confusion": total.matrix[:, :-1].tolist()}
