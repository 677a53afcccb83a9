"""The local attention unit: equation 1."""

from torch import Tensor, nn

from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model import ops
from cloudattention_core.model.layers import FeedForward, Linear, OffsetLinear
from cloudattention_core.spec.architecture import Stage


class LocalAttentionUnit(nn.Module):
    """LAU = S + FF(S), where S = X + MHA(X_i W_Q, X_j W_K, X_j W_V) over i's nearest tokens j.

    X_j includes its offset from token i. In the keys, the center's term is the same for every j
    and drops out of the softmax; in the values, it is subtracted after the weighted mean.
    """

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.query = Linear(stage.width, stage.width)
        self.key_value = OffsetLinear(stage.width, 2 * stage.width, 2 * stage.radius, stage.width)
        self.output = Linear(stage.width, stage.width)
        self.feed_forward = FeedForward(stage.width)

    def forward(self, tokens: Tensor, level: Level) -> Tensor:
        """[B, M, width] to the same."""
        key_value = self.key_value(level.xyz, tokens)
        attended = ops.attend(self.query(tokens), key_value, level.neighbors)
        relative = attended - self.key_value.center(level.xyz)
        return self.feed_forward(self.output(relative, residual=tokens))
