import pytest
import torch

from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.data.sample import TEACHER_ID, UNKNOWN_ID
from cloudattention_core.training.recipe_file import load_recipe
from cloudattention_core.training.rehearsal import needs_teacher
from cloudattention_core.training.teacher import Teacher


def compute_targets(classes, label):
    """For a student with equal logits: its targets, and the teacher's own probabilities."""
    card, weights = read_checkpoint("outdoor")
    student = load_recipe("outdoor", [f"model.classes={classes}"]).model
    teacher = Teacher(card.model, weights, student)
    xyz = 10 * torch.rand(1, 1024, 3, generator=torch.Generator().manual_seed(0))
    inputs = xyz, torch.zeros(1, 1024, student.channels), teacher.network.build_levels(xyz)
    logits = torch.zeros(1, len(student.classes), 1024)
    targets = teacher(*inputs, logits, torch.full((1, 1024), label))
    return targets[0], teacher.network(*inputs).softmax(dim=1)[0]


def test_shared_classes_are_matched_by_name_and_new_ones_take_the_rest():
    targets, probabilities = compute_targets("[person, other, road]", TEACHER_ID)
    torch.testing.assert_close(targets[[0, 2]], probabilities[[6, 0]])
    torch.testing.assert_close(targets[1], probabilities[1:6].sum(dim=0))


@pytest.mark.parametrize(("label", "expected"), [(TEACHER_ID, 0), (UNKNOWN_ID, 0.1)])
def test_an_unknown_point_hardly_counts_against_a_new_class(label, expected):
    classes = "[road, sidewalk, terrain, structure, vegetation, vehicle, person, pallet]"
    targets, _ = compute_targets(classes, label)
    assert targets[7].tolist() == pytest.approx([expected] * 1024, abs=1e-5)


@pytest.mark.parametrize("label", [0, NO_LABEL])
def test_other_points_get_no_target(label):
    assert not compute_targets("[person, other]", label)[0].any()


@pytest.mark.parametrize(("absent", "expected"), [([], False), (["cart"], False), (["road"], True)])
def test_only_a_class_of_the_starting_model_is_rehearsed(absent, expected):
    assert (
        needs_teacher(load_recipe("outdoor", ["training.start_from=outdoor"]), absent) == expected
    )
