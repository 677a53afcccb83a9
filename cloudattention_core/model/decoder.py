"""Inverse-distance interpolation from the tokens back to the points: equation 6."""

from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model import ops
from cloudattention_core.model.layers import Dense, Linear, OffsetLinear
from cloudattention_core.spec.architecture import Architecture


class Interpolation(nn.Module):
    """f_c = Σ w_i f_i / Σ w_i over the nearest tokens, with w_i = 1 / d(c, p_i)².

    The result joins the finer cloud's own features, and its offset from those tokens, in one
    linear layer. That layer's term for the tokens runs before the interpolation, on fewer rows.
    """

    def __init__(self, coarse: int, fine: int, outputs: int, radius: float) -> None:
        super().__init__()
        self.coarse = Linear(coarse, outputs, bias=False)
        self.fine = OffsetLinear(fine, outputs, radius)

    def forward(self, tokens: Tensor, level: Level, xyz: Tensor, features: Tensor) -> Tensor:
        """Tokens [B, M, coarse] and the finer [B, N, 3], [B, N, fine] to [B, N, outputs]."""
        projected = self.coarse(tokens) - self.fine.center(level.xyz)
        interpolated = ops.blend(projected, level.parents, level.weights)
        count = interpolated.shape[1]  # the other points are only context
        if count < xyz.shape[1]:
            xyz, features = xyz[:, :count], features[:, :count]
        return self.fine(xyz, features, residual=interpolated, relu=True)


class Decoder(nn.Module):
    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__()
        self.interpolations, self.refinements = nn.ModuleList(), nn.ModuleList()
        fine, outputs = features, architecture.head_width
        for stage in architecture.stages:
            self.interpolations.append(Interpolation(stage.width, fine, outputs, stage.radius))
            self.refinements.append(Dense(stage.width, stage.width))
            fine = outputs = stage.width

    def forward(self, clouds: list[tuple[Tensor, Tensor]], levels: list[Level]) -> Tensor:
        """The encoder's clouds to features of the raw points, [B, N, head_width]."""
        x = clouds[-1][1]
        stages = zip(self.refinements, self.interpolations, levels, clouds, strict=False)
        for refine, interpolate, level, finer in reversed(list(stages)):
            x = interpolate(refine(x), level, *finer)
        return x
