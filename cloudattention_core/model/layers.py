"""The small layers that the paper's units are made of."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from cloudattention_core.kernels.simd import LANES
from cloudattention_core.model import ops


class Linear(nn.Linear):
    _packed: ops.PackedWeights | None = None

    def forward(
        self,
        x: Tensor,
        xyz: Tensor | None = None,
        residual: Tensor | None = None,
        relu: bool = False,
    ) -> Tensor:
        if self._packed and ops.runs_on_numba(x):
            return ops.apply_packed(x, self._packed, xyz, residual, relu)
        return ops.linear(x, self.weight, self.bias, xyz, residual, relu)

    def pack_weights(self) -> None:
        """For inference: convert the weights for the CPU kernel once, and not in every call."""
        if self.out_features % LANES == 0:
            self._packed = ops.pack_weights(self.weight, self.bias)


class Dense(nn.Module):
    """Linear, batch norm, ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs, bias=False)
        self.norm: nn.BatchNorm1d | None = nn.BatchNorm1d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        if self.norm is None:
            return self.linear(x, relu=True)
        x = self.linear(x)
        return self.norm(x.flatten(0, -2)).relu_().view_as(x)

    def fold_norm(self) -> None:
        """Merge the norm into the linear layer, for inference."""
        if self.norm is not None:
            self.linear, self.norm = fuse_linear_bn_eval(self.linear, self.norm), None


class FeedForward(nn.Module):
    """x + FF(x), as equations 1 and 2 end."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = Dense(width, 2 * width)
        self.reduce = Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.reduce(self.expand(x), residual=x)


class OffsetLinear(nn.Module):
    """A linear layer over (p - c) ⊕ f: a point's offset from some center, and its features.

    Being linear, it splits into a term for each point and a term for each center, so it never
    runs on point-center pairs. The two terms are large and nearly cancel, so they need float32.
    """

    def __init__(self, features: int, outputs: int, radius: float, first_centered: int = 0) -> None:
        """The centers' term is for the outputs from `first_centered` on."""
        super().__init__()
        self.per_unit = 4 / radius  # brings typical offsets to about 1
        self.first_centered = first_centered
        self.linear = Linear(3 + features, outputs)
        self.center_linear: Linear | None = None  # in a frozen network
        nn.init.uniform_(self.linear.weight[:, :3], -0.5, 0.5)

    def forward(
        self, xyz: Tensor, features: Tensor, residual: Tensor | None = None, relu: bool = False
    ) -> Tensor:
        """The points' term."""
        scaled = xyz if self.per_unit == 1 else xyz * self.per_unit
        with _disable_autocast(xyz):
            return self.linear(features, scaled, residual, relu)

    def center(self, xyz: Tensor) -> Tensor:
        """The centers' term, which the caller subtracts."""
        if (center_linear := self.center_linear) is not None:
            return center_linear(xyz)
        with _disable_autocast(xyz):
            return ops.linear(xyz * self.per_unit, self.linear.weight[self.first_centered :, :3])

    def fold_scale(self) -> None:
        """Merge `per_unit` into the weights, for inference."""
        self.linear.weight.data[:, :3] *= self.per_unit
        self.per_unit = 1
        weight = self.linear.weight.data[self.first_centered :, :3]
        with torch.random.fork_rng(devices=[]):  # the meta device would import SymPy, for seconds
            self.center_linear = Linear(3, len(weight), bias=False)
        self.center_linear.weight = nn.Parameter(weight.clone())


def _disable_autocast(x: Tensor) -> AbstractContextManager:
    return torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext()
