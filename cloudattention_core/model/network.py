"""The whole network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.pyramid import Level, build_pyramid
from cloudattention_core.model.encoder import Encoder
from cloudattention_core.model.heads import PointHead, ShapeHead
from cloudattention_core.model.layers import Dense, Linear, OffsetLinear
from cloudattention_core.spec.architecture import Architecture
from cloudattention_core.spec.card import ModelSpec

_MASKED_LOGIT = -1e4


class CloudAttention(nn.Module):
    """Labels each point of a block or, without `per_point`, the block as a whole.

    With `category_mask` [categories, classes], the last features are a one-hot category, and a
    block can only be given that category's parts. The classes `added_ids` have a second head, so
    that they can be learned while the rest is frozen.
    """

    category_mask: Tensor | None
    added_ids: Tensor

    def __init__(
        self,
        architecture: Architecture,
        features: int,
        classes: int,
        per_point: bool,
        category_mask: Tensor | None = None,
        added_ids: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.register_buffer("category_mask", category_mask, persistent=False)
        self.architecture = architecture
        self.per_point = per_point
        self.encoder = Encoder(architecture, features)
        self.head = (
            PointHead(architecture, features, classes)
            if per_point
            else ShapeHead(architecture, classes)
        )
        self.register_buffer("added_ids", torch.tensor(added_ids).long(), persistent=False)
        self.added_head = PointHead(architecture, features, len(added_ids)) if added_ids else None

    def build_levels(self, xyz: Tensor, output_count: int | None = None) -> list[Level]:
        """The indices for blocks [B, N, 3], to label their first `output_count` points or all."""
        architecture = self.architecture
        return build_pyramid(
            xyz,
            architecture.stages,
            architecture.scales[-1],
            architecture.neighbours,
            (output_count or xyz.shape[1]) if self.per_point else 0,
        )

    def forward(self, xyz: Tensor, features: Tensor, levels: list[Level]) -> Tensor:
        """[B, N, 3] and [B, N, features] to logits [B, classes, N or 1]."""
        clouds = self.encoder(xyz, features, levels)
        logits = self.head(clouds, levels)
        if self.added_head is not None:  # it gives their margin over the best other class
            logits = logits.contiguous()  # ONNX has no strided copy
            best = logits.index_fill(1, self.added_ids, _MASKED_LOGIT).amax(dim=1, keepdim=True)
            logits = logits.index_copy(1, self.added_ids, best + self.added_head(clouds, levels))
        if self.category_mask is not None:
            allowed = self.category_mask[features[:, 0, -len(self.category_mask) :].argmax(dim=-1)]
            logits = logits.masked_fill(~allowed.unsqueeze(-1), _MASKED_LOGIT)
        return logits

    def freeze(self) -> "CloudAttention":
        """Make this an inference-only network, with its norms folded away."""
        for module in list(self.eval().modules()):
            if isinstance(module, Dense):
                module.fold_norm()
            elif isinstance(module, OffsetLinear):
                module.fold_scale()
        for module in self.modules():
            if isinstance(module, Linear):
                module.pack_weights()
        return self.requires_grad_(False)

    def calibrate(self, spec: ModelSpec) -> None:
        """Make the output (logits + offsets) / temperature. Gradients must be off."""
        offsets, temperature = spec.calibration.offsets, spec.calibration.temperature
        for head, names in ((self.head, spec.class_names), (self.added_head, spec.added_names)):
            if head is not None:
                head.classify.bias.add_(torch.tensor([offsets.get(name, 0) for name in names]))
                head.classify.bias.div_(temperature)
                head.classify.weight.div_(temperature)


def build_network(spec: ModelSpec) -> CloudAttention:
    rows = [[entry.category == name for entry in spec.classes] for name in spec.categories]
    category_mask = torch.tensor(rows) if rows else None
    per_point = spec.task != "shape"
    return CloudAttention(
        spec.architecture,
        spec.channels,
        len(spec.classes),
        per_point,
        category_mask,
        spec.added_ids,
    )


def load_weights(spec: ModelSpec, weights: dict[str, np.ndarray]) -> CloudAttention:
    """The network of a checkpoint. It leaves the caller's random seed alone."""
    with torch.random.fork_rng(devices=[]):
        network = build_network(spec)
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError:
        raise InputError(f"the weights of '{spec.name}' do not match its card") from None
    return network
