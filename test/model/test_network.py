import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cloudattention_core.model import ops
from cloudattention_core.model.network import CloudAttention
from cloudattention_core.spec.architecture import Architecture
from cloudattention_core.training.recipe_file import load_recipe
from support.datasets import STAGES


def build_small_network(per_point=True, category_mask=None, **switches):
    torch.manual_seed(0)
    network = CloudAttention(
        Architecture(stages=STAGES, **switches), 2, 4, per_point, category_mask
    )
    xyz = torch.rand(3, 100, 3)
    return network, (
        xyz,
        torch.eye(2)[[0, 1, 1], None].expand(3, 100, 2),
        network.build_levels(xyz),
    )


@given(st.integers(1, 300), st.integers(1, 70), st.sampled_from([16, 48]), st.booleans())
def test_the_linear_kernel_is_pytorchs(rows, inputs, outputs, is_fused):
    torch.manual_seed(0)
    shapes = (2, rows, inputs), (outputs, inputs + 3 * is_fused), outputs, (2, rows, outputs)
    x, weight, bias, residual = leaves = [
        torch.randn(shape, requires_grad=True) for shape in shapes
    ]
    if is_fused:
        xyz = torch.randn(2, rows, 3)
        actual = ops.linear(x, weight, bias, xyz, residual, relu=True)
        expected = (torch.cat([xyz, x], dim=-1) @ weight.T + bias + residual).relu()
    else:
        actual, expected = ops.linear(x, weight, bias), x @ weight.T + bias
    grad = torch.randn_like(actual) * (expected.abs() > 1e-4)  # ReLU's kink may round either way
    results = (
        [out, *torch.autograd.grad(out, leaves[: 3 + is_fused], grad)] for out in (actual, expected)
    )
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


@given(st.integers(1, 40), st.integers(1, 20), st.integers(2, 20))
def test_the_softmax_kernels_are_pytorchs(query_count, vector_count, class_count):
    torch.manual_seed(0)
    xyz, features = torch.randn(2, 16 * vector_count, 3), torch.randn(2, 16 * vector_count, 8)
    for operation, arguments in (
        (ops.attend_globally, (9 * torch.randn(2, query_count, 16), xyz, features)),
        (
            ops.summarize_logits,
            (9 * torch.randn(2, class_count, 16 * vector_count), torch.rand(class_count).round()),
        ),
    ):
        with torch.inference_mode():
            expected = operation(*(argument.double() for argument in arguments)).float()
            torch.testing.assert_close(operation(*arguments), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("mst", "lau", "gau"), list(itertools.product([True, False], repeat=3)))
def test_each_unit_can_be_switched_off_and_every_weight_left_is_used(mst, lau, gau):
    network, inputs = build_small_network(mst=mst, lau=lau, gau=gau)
    network(*inputs).square().sum().backward()
    last = network.encoder.stages[-1]
    assert (len(last.mst.scales) > 1, last.lau is not None, last.gau is not None) == (mst, lau, gau)
    assert all(weight.grad.any() for weight in network.parameters())


@pytest.mark.parametrize("per_point", [True, False])
def test_inference_computes_what_training_does(per_point):
    network, inputs = build_small_network(per_point)
    network(*inputs)  # moves the norms' statistics
    expected = network.eval()(*inputs)
    offsets = torch.tensor([0, 1.0, 0, -2])
    calibration = "model.calibration={temperature: 2, offsets: {b: 1, d: -2}}"
    network.freeze().calibrate(
        load_recipe("shapes", ["model.classes=[a, b, c, d]", calibration]).model
    )
    with torch.inference_mode():
        torch.testing.assert_close(
            network(*inputs), (expected + offsets[:, None]) / 2, atol=1e-5, rtol=1e-4
        )


def test_a_shape_only_gets_parts_of_its_category():
    network, inputs = build_small_network(
        category_mask=torch.tensor([[True, True, False, False], [False, False, True, True]])
    )
    assert (network(*inputs).argmax(dim=1) // 2 == torch.tensor([[0], [1], [1]])).all()
