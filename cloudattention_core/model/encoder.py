"""The stages that turn points into ever fewer tokens (the paper's figure 2)."""

from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model.gau import GlobalAttentionUnit
from cloudattention_core.model.lau import LocalAttentionUnit
from cloudattention_core.model.mst import MultiScaleTokenization
from cloudattention_core.spec.architecture import Architecture, Stage


class EncoderStage(nn.Module):
    def __init__(
        self, inputs: int, raw_features: int, stage: Stage, switches: Architecture
    ) -> None:
        super().__init__()
        scales = switches.scales if switches.mst else switches.scales[-1:]
        has_gau = switches.gau and stage.global_heads > 0
        self.mst = MultiScaleTokenization(inputs, stage, scales)
        self.lau = LocalAttentionUnit(stage) if switches.lau else None
        self.gau = GlobalAttentionUnit(raw_features, stage) if has_gau else None

    def forward(
        self, finer: tuple[Tensor, Tensor], raw: tuple[Tensor, Tensor], level: Level
    ) -> Tensor:
        tokens = self.mst(*finer, level)
        if self.lau is not None:
            tokens = self.lau(tokens, level)
        if self.gau is not None:
            tokens = self.gau(tokens, level, *raw)
        return tokens


class Encoder(nn.Module):
    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__()
        widths = [features, *(stage.width for stage in architecture.stages)]
        self.stages = nn.ModuleList(
            EncoderStage(inputs, features, stage, architecture)
            for inputs, stage in zip(widths, architecture.stages, strict=False)
        )

    def forward(
        self, xyz: Tensor, features: Tensor, levels: list[Level]
    ) -> list[tuple[Tensor, Tensor]]:
        """Positions and features: of the raw points, then of each stage's tokens."""
        clouds = [(xyz, features)]
        for stage, level in zip(self.stages, levels, strict=True):
            clouds.append((level.xyz, stage(clouds[-1], clouds[0], level)))
        return clouds
