"""The metrics of the paper's section IV, as fractions."""

import numpy as np

from cloudattention_core.spec.card import NO_LABEL

_BINS = 15


def compute_confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts [true class, predicted class]. A last column counts points that got no label."""
    is_labeled = truth != NO_LABEL
    cells = truth[is_labeled].astype(np.int64) * (classes + 1) + np.minimum(
        predicted[is_labeled], classes
    )
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def compute_class_accuracies(matrix: np.ndarray) -> np.ndarray:
    """NaN for a class that is absent from the truth."""
    return _divide_by_class(matrix.diagonal(), matrix.sum(axis=1), matrix)


def compute_class_ious(matrix: np.ndarray) -> np.ndarray:
    """NaN for a class that is absent from the truth."""
    return _divide_by_class(matrix.diagonal(), _compute_unions(matrix), matrix)


def summarize(matrix: np.ndarray) -> dict[str, float]:
    """OA, mAcc and mIoU. The means are over the classes present."""
    return {
        "oa": float(matrix.trace() / matrix.sum()),
        "macc": float(np.nanmean(compute_class_accuracies(matrix))),
        "miou": float(np.nanmean(compute_class_ious(matrix))),
    }


def compute_shape_miou(matrix: np.ndarray, parts: list[int]) -> float:
    """One shape's mean IoU over its category's parts. A part absent from both sides scores 1."""
    unions = _compute_unions(matrix)[parts]
    return float(np.where(unions > 0, matrix.diagonal()[parts] / np.maximum(unions, 1), 1).mean())


def compute_confidence_gaps(
    truth: np.ndarray, predicted: np.ndarray, probability: np.ndarray
) -> np.ndarray:
    """The sum of probability less correctness, in each of 15 equal bins of probability."""
    is_labeled = truth != NO_LABEL
    bins = np.minimum(probability[is_labeled] * _BINS, _BINS - 1).astype(np.int64)
    return np.bincount(bins, (probability - (truth == predicted))[is_labeled], _BINS)


def compute_calibration_error(gaps: np.ndarray, matrix: np.ndarray) -> float:
    """ECE (Guo et al. 2017): by how much, on average, a probability misses the accuracy."""
    return float(np.abs(gaps).sum() / matrix.sum())


def _compute_unions(matrix: np.ndarray) -> np.ndarray:
    return matrix.sum(axis=1) + matrix.sum(axis=0)[:-1] - matrix.diagonal()


def _divide_by_class(
    numerators: np.ndarray, denominators: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    return np.where(matrix.any(axis=1), numerators / np.maximum(denominators, 1), np.nan)
