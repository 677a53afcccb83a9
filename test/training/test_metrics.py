"""Each metric and loss, against an example worked by hand."""

import numpy as np
import pytest
import torch

from cloudattention_core.training import metrics
from cloudattention_core.training.data.sample import BACKGROUND_ID
from cloudattention_core.training.losses import compute_loss, compute_lovasz_loss
from cloudattention_core.training.recipe import Schedule

TRUTH = np.array([0, 0, 0, 0, 1, 1, 255])
PREDICTED = np.array([0, 0, 0, 1, 1, 255, 2])
MATRIX = metrics.compute_confusion(TRUTH, PREDICTED, 3)


def test_scene_metrics_count_unlabeled_points_as_wrong_and_skip_absent_classes():
    expected = {"oa": 4 / 6, "macc": (3 / 4 + 1 / 2) / 2, "miou": (3 / 4 + 1 / 3) / 2}
    assert metrics.summarize(MATRIX) == pytest.approx(expected)


def test_a_part_absent_from_both_sides_scores_one():
    assert metrics.compute_shape_miou(MATRIX, [0, 1, 2]) == pytest.approx((3 / 4 + 1 / 3 + 1) / 3)


def test_calibration_error():
    gaps = metrics.compute_confidence_gaps(
        TRUTH, PREDICTED, np.array([0.9, 0.9, 0.9, 0.9, 0.5, 0, 1])
    )
    assert metrics.compute_calibration_error(gaps, MATRIX) == pytest.approx((4 * 0.15 + 0.5) / 6)


def test_lovasz_of_certain_predictions_is_one_minus_the_miou():
    predictions = torch.eye(2)[[0, 0, 0, 1, 1, 1, 0]].T
    assert compute_lovasz_loss(predictions, torch.from_numpy(TRUTH)).item() == pytest.approx(
        1 - (3 / 4 + 2 / 3) / 2
    )


def test_every_point_of_a_rare_class_gets_the_lovasz_gradient():
    labels = torch.zeros(60_000, dtype=torch.long)
    labels[7:12] = 1
    probabilities = torch.tensor([[0.999], [0.001]]).repeat(1, len(labels)).requires_grad_()
    compute_lovasz_loss(probabilities, labels).backward()
    assert probabilities.grad[1, 7:12].tolist() == pytest.approx([-1 / 5 / 2] * 5)


def test_a_mixed_shape_counts_as_each_class_by_its_fraction_of_the_points():
    logits = torch.tensor([[[0.8], [0.2]]]).log()
    loss = compute_loss(logits, torch.tensor([[0, 0, 1, 0]]), Schedule(epochs=1))
    assert loss.item() == pytest.approx(-0.75 * np.log(0.8) - 0.25 * np.log(0.2))


def test_a_background_point_is_pushed_away_from_object_classes_only():
    torch.manual_seed(0)
    logits = torch.tensor([0.1, 0.3, 0.6]).log().requires_grad_()
    labels = torch.full((1, 50_000), BACKGROUND_ID)
    is_object = torch.tensor([False, False, True])
    compute_loss(
        logits[None, :, None].expand(1, 3, 50_000), labels, Schedule(epochs=1), is_object
    ).backward()
    assert logits.grad.tolist() == pytest.approx([0.1 - 0.25, 0.3 - 0.75, 0.6], abs=0.01)
