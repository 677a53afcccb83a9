"""Multi-scale tokenization: equation 3."""

from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model import ops
from cloudattention_core.model.layers import Dense, OffsetLinear
from cloudattention_core.spec.architecture import Stage


class MultiScaleTokenization(nn.Module):
    """MST = T_1 ⊕ T_2 ⊕ ..., where T_i is the maximum of δ((p_j - c) ⊕ f_j) over the K_i nearest.

    A dense layer then brings the joined scales to the stage's width.
    """

    def __init__(self, features: int, stage: Stage, scales: tuple[int, ...]) -> None:
        super().__init__()
        self.scales = scales
        self.delta = OffsetLinear(features, stage.pool_width, stage.radius)
        self.merge = Dense(len(scales) * stage.pool_width, stage.width)

    def forward(self, xyz: Tensor, features: Tensor, level: Level) -> Tensor:
        """[B, N, 3] and [B, N, features] to tokens [B, M, width]."""
        pooled = ops.pool(self.delta(xyz, features), level.ball, self.scales)
        relative = pooled.sub_(
            self.delta.center(level.xyz).unsqueeze(2)
        )  # [B, M, scales, pool_width]
        return self.merge(relative.flatten(2))
