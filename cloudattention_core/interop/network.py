"""A model as a plain PyTorch module, which takes and returns only tensors."""

from pathlib import Path

import torch
from torch import Tensor, nn

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model import ops
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.model.network import CloudAttention, build_network, load_weights
from cloudattention_core.spec.card import ModelSpec


class Network(nn.Module):
    """In stock PyTorch operations. The neighbor indices are inputs, which `build_inputs` gives."""

    def __init__(self, body: CloudAttention, spec: ModelSpec) -> None:
        super().__init__()
        self.body = body
        self.spec = spec
        # A classifier has no decoder, so it reads neither parents nor weights.
        self._level_fields = Level._fields if body.per_point else Level._fields[:3]

    @property
    def input_names(self) -> list[str]:
        stages = range(len(self.spec.architecture.stages))
        return ["xyz", "features", *(f"{name}_{i}" for i in stages for name in self._level_fields)]

    def build_inputs(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, ...]:
        """The arguments of `forward`, for `xyz` [B, N, 3] and `features` [B, N, channels]."""
        min_points = self.spec.architecture.stages[0].tokens
        if xyz.ndim != 3 or xyz.shape[2] != 3 or xyz.shape[1] < min_points or not len(xyz):
            raise InputError(f"xyz must be [B, {min_points} or more, 3], not {list(xyz.shape)}")
        if features.shape != (expected := (*xyz.shape[:2], self.spec.channels)):
            raise InputError(f"features must be {list(expected)}, not {list(features.shape)}")
        if not xyz.isfinite().all():
            raise InputError("xyz must be finite")
        levels = self.body.build_levels(xyz.detach().float().contiguous())
        parts = (getattr(level, name) for level in levels for name in self._level_fields)
        return xyz, features, *(p.to(xyz.dtype) if p.is_floating_point() else p for p in parts)

    def forward(self, xyz: Tensor, features: Tensor, *level_tensors: Tensor) -> Tensor:
        """Logits: [B, classes, N] for scenes and parts, and [B, classes] for shapes."""
        stride = len(self._level_fields)
        padding = [xyz] * (len(Level._fields) - stride)  # never read
        levels = [
            Level(*level_tensors[start : start + stride], *padding)
            for start in range(0, len(level_tensors), stride)
        ]
        with ops.disable_fused_kernels():
            logits = self.body(xyz, features, levels)
        return logits if self.body.per_point else logits.squeeze(2)


def load_network(
    model: str | Path, class_count: int | None = None, pretrained: bool = True
) -> Network:
    """A shipped model, a checkpoint or a run, on the CPU and in evaluation mode.

    With `class_count`, its last layer is new. Without `pretrained`, every weight is.
    """
    card, weights = read_checkpoint(model)
    spec = card.model
    body = load_weights(spec, weights) if pretrained else build_network(spec)
    if class_count is not None:
        body.head.classify = nn.Linear(body.head.classify.in_features, class_count)
        body.category_mask = body.added_head = None
    elif pretrained:
        with torch.no_grad():
            body.calibrate(spec)
    return Network(body, spec).eval()
