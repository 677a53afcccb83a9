"""Distillation from the starting model, so that fine-tuning keeps what the new data lacks."""

import numpy as np
import torch
from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model.network import load_weights
from cloudattention_core.spec.card import ModelSpec
from cloudattention_core.training.data.sample import TEACHER_ID, UNKNOWN_ID

# An unknown point may be of a new class, so it counts against one only by this fraction.
_UNKNOWN_PENALTY = 0.2


class Teacher(nn.Module):
    """Gives class probabilities as targets for the points with TEACHER_ID or UNKNOWN_ID."""

    same_class: Tensor  # [student's classes, teacher's classes], 1 where the names are equal

    def __init__(self, spec: ModelSpec, weights: dict[str, np.ndarray], student: ModelSpec) -> None:
        super().__init__()
        resized = spec.model_copy(update={"architecture": student.architecture})
        self.network = load_weights(resized, weights).freeze()
        same_class = np.equal.outer(student.class_names, spec.class_names)
        self.register_buffer("same_class", torch.tensor(same_class).float())

    @torch.no_grad()
    def forward(
        self, xyz: Tensor, features: Tensor, levels: list[Level], logits: Tensor, labels: Tensor
    ) -> Tensor:
        """Targets for the student's `logits` [B, classes, N]. They are 0 at the other points."""
        shared = self.same_class @ self.network(xyz, features, levels).softmax(dim=1)
        is_new = 1 - self.same_class.sum(dim=1, keepdim=True)
        own = logits.softmax(dim=1) * is_new
        own_total = own.sum(dim=1, keepdim=True)
        # What the teacher gives to classes that the student lacks goes to the student's new ones.
        targets = shared + (1 - shared.sum(dim=1, keepdim=True)) * own / own_total.clamp(min=1e-20)
        is_unknown = (labels == UNKNOWN_ID).unsqueeze(1)
        tolerance = is_unknown * (1 - _UNKNOWN_PENALTY)
        targets = targets * (1 - tolerance * own_total) + tolerance * own
        return targets * (is_unknown | (labels == TEACHER_ID).unsqueeze(1))
