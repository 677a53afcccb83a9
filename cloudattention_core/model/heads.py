"""What turns the encoder's tokens into logits (section III-E)."""

import torch
from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model.decoder import Decoder
from cloudattention_core.model.layers import Dense
from cloudattention_core.spec.architecture import Architecture


class PointHead(nn.Module):
    """Logits for every point, [B, classes, N]."""

    def __init__(self, architecture: Architecture, features: int, classes: int) -> None:
        super().__init__()
        self.decoder = Decoder(architecture, features)
        self.classify = nn.Linear(architecture.head_width, classes)

    def forward(self, clouds: list[tuple[Tensor, Tensor]], levels: list[Level]) -> Tensor:
        hidden = self.decoder(clouds, levels)
        # Classes first: this product and the softmax after it then run along the long axis.
        logits = torch.addmm(
            self.classify.bias[:, None], self.classify.weight, hidden.flatten(0, 1).T
        )
        return logits.unflatten(1, hidden.shape[:2]).transpose(0, 1)


class ShapeHead(nn.Module):
    """Logits for the whole block, [B, classes, 1], from the last tokens pooled to one vector."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.lift = Dense(architecture.stages[-1].width, architecture.head_width)
        self.dropout = nn.Dropout(0.3)
        self.classify = nn.Linear(2 * architecture.head_width, classes)

    def forward(self, clouds: list[tuple[Tensor, Tensor]], _: list[Level]) -> Tensor:
        tokens = self.lift(clouds[-1][1])
        pooled = torch.cat([tokens.amax(dim=1), tokens.mean(dim=1)], dim=-1)
        return self.classify(self.dropout(pooled)).unsqueeze(-1)
