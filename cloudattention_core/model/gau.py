"""The global attention unit: equation 2."""

from torch import Tensor, nn
from torch.nn import functional

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model import ops
from cloudattention_core.model.layers import FeedForward, Linear
from cloudattention_core.spec.architecture import Stage


class GlobalAttentionUnit(nn.Module):
    """GAU = C + FF(C), where C = T + MHA(T W_Q, P W_K, P W_V) over all the raw points P.

    A raw point has fewer channels than a head would, so nothing is lost by learning the products
    W_Q W_K' and W_V W_O directly. Every head then attends to P itself, which is never projected.
    P's coordinates are taken relative to the token.
    """

    def __init__(self, features: int, stage: Stage) -> None:
        super().__init__()
        self.per_unit = 1 / stage.radius
        self.channels = -(-(3 + features) // 8) * 8  # fused attention takes multiples of 8
        self.query = Linear(stage.width, stage.global_heads * self.channels)
        self.output = Linear(stage.global_heads * self.channels, stage.width)
        self.feed_forward = FeedForward(stage.width)

    def forward(self, tokens: Tensor, level: Level, xyz: Tensor, features: Tensor) -> Tensor:
        """Tokens [B, M, width] and raw points [B, N, 3], [B, N, features] to [B, M, width]."""
        queries = self.query(tokens).unflatten(2, (-1, self.channels))  # [B, M, heads, channels]
        attended = ops.attend_globally(queries.flatten(1, 2), xyz * self.per_unit, features)
        centers = functional.pad(level.xyz * self.per_unit, (0, self.channels - 3))
        relative = attended.reshape_as(queries) - centers.unsqueeze(2)
        return self.feed_forward(self.output(relative.flatten(2), residual=tokens))
