"""The part of inference that runs on the device: neighbor search, network and softmax."""

import numpy as np
import torch
from torch import Tensor, nn

from cloudattention_core.model import ops
from cloudattention_core.model.network import load_weights
from cloudattention_core.spec.card import ModelSpec


class InferenceModule(nn.Module):
    ground_mask: Tensor

    def __init__(self, spec: ModelSpec, weights: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.network = load_weights(spec, weights)
        self.network.freeze().calibrate(spec)
        is_ground = [float(entry.role == "ground") for entry in spec.classes]
        self.register_buffer("ground_mask", torch.tensor(is_ground))

    @torch.inference_mode()
    def forward(self, blocks: Tensor, output_count: int | None = None) -> Tensor:
        """[B, N, 3 + channels] to [B, (class id, probability, ground probability), outputs]."""
        xyz, features = blocks[..., :3].contiguous(), blocks[..., 3:].contiguous()
        logits = self.network(xyz, features, self.network.build_levels(xyz, output_count))
        return ops.summarize_logits(logits, self.ground_mask)
