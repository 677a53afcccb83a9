"""The Triton gathers against the Numba ones: on a GPU, or else in Triton's interpreter."""

import pytest
import torch

from cloudattention_core.kernels import gather_cpu

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def generate_inputs(name):
    torch.manual_seed(0)
    values = torch.randn(2, 50, 48)
    index = torch.randint(50, (2, 50, 16), dtype=torch.int32)
    if name == "pool":
        return values, index[:, :21].contiguous(), torch.tensor([1, 6, 16])
    if name == "attend":
        return values, torch.randn(2, 50, 96), index[..., :11].contiguous()
    return values, index[:, :21, :3].contiguous(), torch.rand(2, 21, 3)


def assert_kernels_match(name, inputs):
    gather_triton = pytest.importorskip("cloudattention_core.kernels.gather_triton")
    expected = getattr(gather_cpu, name)(*[tensor.numpy() for tensor in inputs])
    actual = getattr(gather_triton, name)(*[tensor.to(DEVICE) for tensor in inputs])
    for actual_part, expected_part in zip(actual, expected, strict=True):
        torch.testing.assert_close(actual_part.cpu(), torch.from_numpy(expected_part))
    return expected


@pytest.mark.parametrize("name", ["pool", "attend", "blend"])
def test_values_and_gradients_match_the_cpu(name):
    inputs = generate_inputs(name)
    output = assert_kernels_match(name, inputs)
    assert_kernels_match(f"{name}_backward", [torch.randn(output.shape), *inputs])
