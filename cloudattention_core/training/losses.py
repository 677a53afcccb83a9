"""Cross-entropy (the paper's equations 4 and 5), and optionally a loss that follows IoU."""

import torch
from torch import Tensor
from torch.nn import functional

from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.data.sample import BACKGROUND_ID, LOW_BACKGROUND_ID
from cloudattention_core.training.recipe import Schedule

_ERROR_BINS = 128
_SHAPE_POINTS = 64  # in random order, so they give the fractions of a shape's classes


def compute_loss(
    logits: Tensor,
    labels: Tensor,
    schedule: Schedule,
    is_object: Tensor | None = None,
    targets: Tensor | None = None,
) -> Tensor:
    """Logits [B, classes, N or 1] against class ids [B, N]. A mixed shape is partly each class.

    With `is_object` [classes], the labels may include the background ids. With a teacher's
    `targets`, shaped like the logits, they may include the teacher's ids.
    """
    if logits.shape[2] == 1:
        labels = labels[:, :_SHAPE_POINTS]
    logits = logits.float().expand(-1, -1, labels.shape[1])
    if is_object is not None:
        labels = _resolve_background(logits.detach(), labels, is_object)
    is_taught = (labels >= logits.shape[1]) & (labels != NO_LABEL)
    total = functional.cross_entropy(
        logits,
        labels.masked_fill(is_taught, NO_LABEL),
        ignore_index=NO_LABEL,
        reduction="sum",
        label_smoothing=schedule.label_smoothing,
    )
    if targets is not None:
        total = total - (targets * logits.log_softmax(dim=1)).sum()
    loss = total / (labels != NO_LABEL).sum().clamp(min=1)
    if schedule.lovasz:
        probabilities = logits.softmax(dim=1)
        if targets is not None:  # there, only what exceeds the target is an error
            probabilities = (probabilities - targets).relu()
        loss = loss + schedule.lovasz * compute_lovasz_loss(
            probabilities.transpose(0, 1).flatten(1), labels.flatten()
        )
    return loss


def _resolve_background(logits: Tensor, labels: Tensor, is_object: Tensor) -> Tensor:
    """Give each background point a non-object class, drawn from the network's own distribution.

    In expectation, the gradient is then that of -log P(any non-object class).
    """
    gumbel = -torch.empty_like(logits).exponential_().clamp(min=1e-20).log()
    drawn = (logits + gumbel).masked_fill(is_object[:, None], -torch.inf).argmax(dim=1)
    return torch.where((labels == BACKGROUND_ID) | (labels == LOW_BACKGROUND_ID), drawn, labels)


def compute_lovasz_loss(probabilities: Tensor, labels: Tensor) -> Tensor:
    """Lovász-softmax (Berman et al. 2018) of [classes, N], averaged over the classes present.

    For probabilities of 0 or 1 it equals 1 - mIoU. Errors are ranked by a histogram and not by a
    sort, so that every point of a rare class can count.
    """
    class_count = len(probabilities)
    truth = labels == torch.arange(class_count, device=labels.device)[:, None]
    errors = (truth.float() - probabilities).abs()
    is_labeled = (labels != NO_LABEL).float().expand_as(errors)
    ranks = ((1 - errors.detach().nan_to_num()) * (_ERROR_BINS - 1)).long()  # the worst come first
    bins = ranks.add_(truth, alpha=_ERROR_BINS)
    empty = errors.new_zeros(class_count, 2 * _ERROR_BINS)
    others, members = empty.scatter_add(1, bins, is_labeled).chunk(2, dim=1)
    sizes = members.sum(dim=1, keepdim=True)
    # A class's IoU is intersection / union, if the points up to a bin were the wrong ones.
    intersection = sizes - members.cumsum(1) + members
    union = (sizes + others.cumsum(1)).clamp(min=1)
    slopes = torch.cat([intersection / (union * (union - others).clamp(min=1)), 1 / union], dim=1)
    per_class = (errors * (slopes.gather(1, bins) * is_labeled)).sum(dim=1)
    present = sizes[:, 0] > 0
    return (per_class * present).sum() / present.sum().clamp(min=1)
