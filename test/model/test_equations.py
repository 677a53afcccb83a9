"""Each unit against a plain, slow transcription of its equation: values and gradients.

Float32 takes the fused Numba kernels, and float64 stock PyTorch.
"""

import copy

import pytest
import torch
from torch.nn.functional import linear

from cloudattention_core.geometry.pyramid import build_pyramid
from cloudattention_core.model.decoder import Interpolation
from cloudattention_core.model.gau import GlobalAttentionUnit
from cloudattention_core.model.lau import LocalAttentionUnit
from cloudattention_core.model.mst import MultiScaleTokenization
from cloudattention_core.spec.architecture import Stage

STAGE = Stage(tokens=13, width=32, pool_width=16, radius=1.5, global_heads=2)


class Block:
    def __init__(self, dtype):
        torch.manual_seed(0)
        xyz = torch.randn(2, 50, 3)
        [level] = build_pyramid(xyz, [STAGE], 8, 5, output_count=50)
        self.level = level._replace(xyz=level.xyz.to(dtype), weights=level.weights.to(dtype))
        self.xyz, self.dtype = xyz.to(dtype), dtype
        self.features = torch.randn(2, 50, 4, dtype=dtype, requires_grad=True)
        self.tokens = torch.randn(2, 13, 32, dtype=dtype, requires_grad=True)

    def check(self, unit, call, compute_reference):
        unit = unit.to(self.dtype)
        results = []
        for module, function in ((unit, call), (copy.deepcopy(unit), compute_reference)):
            output = function(module)
            weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
            inputs = [self.features, self.tokens, *module.parameters()]
            grads = torch.autograd.grad(
                (output * weights).sum(), inputs, materialize_grads=True, allow_unused=True
            )
            results.append([output, *grads])
        torch.testing.assert_close(*results, atol=5e-4, rtol=1e-3)


@pytest.fixture(params=[torch.float32, torch.float64])
def block(request):
    return Block(request.param)


def map_centers(centers, function):
    return torch.stack(
        [
            torch.stack([function(b, i, c) for i, c in enumerate(cloud)])
            for b, cloud in enumerate(centers)
        ]
    )


def find_nearest(points, center, k, radius=torch.inf):
    distances, order = (points - center).norm(dim=1).sort()
    return order[distances < radius][:k]


def apply_offset_linear(layer, offsets, features):
    return linear(
        torch.cat([offsets * layer.per_unit, features], -1), layer.linear.weight, layer.linear.bias
    )


def compute_attention(query, keys, values):
    return (keys @ query / len(query) ** 0.5).softmax(0) @ values


def apply_feed_forward(layer, x):
    hidden = linear(x, layer.expand.linear.weight)
    return x + linear(
        layer.expand.norm(hidden.flatten(0, 1)).view_as(hidden).relu(),
        layer.reduce.weight,
        layer.reduce.bias,
    )


@pytest.mark.parametrize("scales", [(1, 3, 8), (8,)])
def test_mst_is_equation_3(block, scales):
    def compute_reference(unit):
        def token(b, _, center):
            ball = find_nearest(block.xyz[b], center, scales[-1], STAGE.radius)
            delta = apply_offset_linear(
                unit.delta, block.xyz[b, ball] - center, block.features[b, ball]
            )
            return torch.cat([delta[:k].amax(0) for k in scales])

        return unit.merge(map_centers(block.level.xyz, token))

    unit = MultiScaleTokenization(4, STAGE, scales)
    block.check(unit, lambda unit: unit(block.xyz, block.features, block.level), compute_reference)


def test_lau_is_equation_1(block):
    def compute_reference(unit):
        def attend(b, i, center):
            neighbors = find_nearest(block.level.xyz[b], center, 5)
            key_value = apply_offset_linear(
                unit.key_value, block.level.xyz[b, neighbors] - center, block.tokens[b, neighbors]
            )
            query = linear(block.tokens[b, i], unit.query.weight, unit.query.bias)
            heads = zip(
                query.split(16),
                key_value[:, :32].split(16, 1),
                key_value[:, 32:].split(16, 1),
                strict=True,
            )
            return torch.cat([compute_attention(*head) for head in heads])

        attended = linear(
            map_centers(block.level.xyz, attend), unit.output.weight, unit.output.bias
        )
        return apply_feed_forward(unit.feed_forward, block.tokens + attended)

    block.check(
        LocalAttentionUnit(STAGE), lambda unit: unit(block.tokens, block.level), compute_reference
    )


def test_gau_is_equation_2(block):
    """Multi-head attention with separate W_Q, W_K, W_V and W_O, whose products the unit stores."""
    heads, width, channels = STAGE.global_heads, STAGE.width, 3 + 4
    w_q = torch.randn(heads, width, 16, dtype=block.dtype) / width**0.5
    w_k, w_v = torch.randn(2, heads, channels, 16, dtype=block.dtype) / channels**0.5
    w_o = torch.randn(heads, 16, width, dtype=block.dtype) / 4
    unit = GlobalAttentionUnit(4, STAGE).to(block.dtype).requires_grad_(False)
    unit.query.weight.zero_().view(heads, 8, width)[:, :channels] = w_k @ w_q.mT * (8 / 16) ** 0.5
    unit.output.weight.zero_().view(width, heads, 8)[..., :channels] = (w_v @ w_o).permute(2, 0, 1)
    unit.query.bias.zero_()
    unit.output.bias.zero_()

    def attend(b, i, center):
        points = torch.cat([(block.xyz[b] - center) / STAGE.radius, block.features[b]], dim=1)
        return sum(
            compute_attention(block.tokens[b, i] @ w_q[h], points @ w_k[h], points @ w_v[h])
            @ w_o[h]
            for h in range(heads)
        )

    expected = apply_feed_forward(
        unit.feed_forward, block.tokens + map_centers(block.level.xyz, attend)
    )
    actual = unit(block.tokens, block.level, block.xyz, block.features)
    grad = torch.randn_like(actual)
    inputs = [block.tokens, block.features]
    results = [
        [output, *torch.autograd.grad(output, inputs, grad)] for output in (actual, expected)
    ]
    torch.testing.assert_close(*results, atol=5e-4, rtol=1e-3)


def test_interpolation_is_equation_6(block):
    def compute_reference(unit):
        def interpolate(b, i, point):
            neighbors = find_nearest(block.level.xyz[b], point, 3)
            offsets = point - block.level.xyz[b, neighbors]
            weights = 1 / ((offsets**2).sum(1) + 1e-10)
            weights = weights / weights.sum()
            own = apply_offset_linear(unit.fine, weights @ offsets, block.features[b, i])
            return (linear(weights @ block.tokens[b, neighbors], unit.coarse.weight) + own).relu()

        return map_centers(block.xyz, interpolate)

    unit = Interpolation(32, 4, 16, STAGE.radius)
    block.check(
        unit,
        lambda unit: unit(block.tokens, block.level, block.xyz, block.features),
        compute_reference,
    )
