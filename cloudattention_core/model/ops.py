"""The operations that take the time: linear layers, attention, and reading neighbors by index.

Each is stated in stock PyTorch. In float32, a fused kernel computes the same values and gradients:
Numba's on the CPU, and for the gathers Triton's on a GPU.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cloudattention_core.geometry.pyramid import supports_triton
from cloudattention_core.kernels import gather_cpu, linear_cpu, softmax_cpu
from cloudattention_core.kernels.simd import LANES
from cloudattention_core.spec.architecture import HEAD_WIDTH


class _Fusion(threading.local):
    is_enabled = True


_FUSION = _Fusion()
_NO_BIAS = np.empty(0, np.float32)
_NO_ROWS = np.empty((0, 0, 0), np.float32)


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    xyz: Tensor | None = None,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """(xyz ⊕ x) W' + bias + residual, and then ReLU, for `x` [B, N, inputs]. `xyz` is constant."""
    if runs_on_numba(x) and weight.shape[0] % LANES == 0:
        return _LinearKernel.apply(x, weight, bias, xyz, residual, relu)
    y = functional.linear(x if xyz is None else torch.cat([xyz, x], dim=-1), weight, bias)
    if residual is not None:
        y = y + residual
    return y.relu() if relu else y


def pool(values: Tensor, index: Tensor, scales: tuple[int, ...]) -> Tensor:
    """Maxima of `values` [B, N, C] over the first K of `index` [B, M, *], for each scale K."""
    if kernels := _get_gather_kernels(values):
        sizes = torch.tensor(scales)
        return _call_fused(kernels.pool, kernels.pool_backward, values, index, sizes)
    grouped = _gather_rows(values, index)
    return torch.stack([grouped[:, :, :k].max(dim=2).values for k in scales], dim=2)  # [B, M, S, C]


def attend(query: Tensor, key_value: Tensor, index: Tensor) -> Tensor:
    """Multi-head attention from `query` [B, M, C] to rows `index` of `key_value` [B, M, 2C]."""
    if HEAD_WIDTH == LANES and (kernels := _get_gather_kernels(query)):  # a head is one vector
        return _call_fused(kernels.attend, kernels.attend_backward, query, key_value, index)
    keys, values = _gather_rows(key_value, index).unflatten(-1, (2, -1, HEAD_WIDTH)).unbind(-3)
    heads = query.unflatten(-1, (1, -1, HEAD_WIDTH))  # [B, M, 1, H, D] against [B, M, K, H, D]
    weights = ((heads * keys).sum(-1, keepdim=True) / HEAD_WIDTH**0.5).softmax(dim=2)
    return (weights * values).sum(dim=2).flatten(2)


def blend(values: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of rows `index` [B, N, K] of `values` [B, M, C]."""
    if kernels := _get_gather_kernels(values):
        return _call_fused(kernels.blend, kernels.blend_backward, values, index, weights)
    return (_gather_rows(values, index) * weights.unsqueeze(-1)).sum(dim=2)


def attend_globally(queries: Tensor, xyz: Tensor, features: Tensor) -> Tensor:
    """Attention from `queries` [B, Q, C] to the points xyz ⊕ features, zero-padded to C."""
    if runs_on_numba(queries) and torch.is_inference_mode_enabled():
        return _launch(softmax_cpu.attend_globally, queries, xyz, features)[0]
    padding = xyz.new_zeros(*xyz.shape[:2], queries.shape[2] - 3 - features.shape[2])
    points = torch.cat([xyz, features, padding], dim=-1).unsqueeze(1)
    return functional.scaled_dot_product_attention(queries.unsqueeze(1), points, points).squeeze(1)


def summarize_logits(logits: Tensor, ground_mask: Tensor) -> Tensor:
    """[B, classes, N] to [B, (class id, its probability, the ground classes' probability), N]."""
    if runs_on_numba(logits) and logits.shape[2] % LANES == 0:
        return _launch(softmax_cpu.summarize_logits, logits.transpose(0, 1), ground_mask)[0]
    probabilities = logits.softmax(dim=1)
    probability, class_id = probabilities.max(dim=1)
    ground_probability = (probabilities * ground_mask[:, None]).sum(dim=1)
    return torch.stack([class_id.to(logits.dtype), probability, ground_probability], dim=1)


def _gather_rows(values: Tensor, index: Tensor) -> Tensor:
    """values[b, index[b, i, j]], as [B, M, K, C]."""
    batch, size, channels = values.shape
    starts = torch.arange(batch, device=index.device).view(-1, 1, 1) * size
    rows = values.flatten(0, 1).index_select(0, (index + starts).flatten())
    return rows.view(*index.shape, channels)


@contextmanager
def disable_fused_kernels() -> Iterator[None]:
    """In this thread, use stock PyTorch alone, which can be traced and differentiated freely."""
    was_enabled, _FUSION.is_enabled = _FUSION.is_enabled, False
    try:
        yield
    finally:
        _FUSION.is_enabled = was_enabled


def runs_on_numba(values: Tensor) -> bool:
    return _FUSION.is_enabled and values.is_cpu and values.dtype == torch.float32


def _to_array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray((tensor.detach() if tensor.requires_grad else tensor).numpy())


class PackedWeights(NamedTuple):
    """A linear layer as the CPU kernel reads it."""

    weight: np.ndarray  # [inputs, outputs]
    bias: np.ndarray


def pack_weights(weight: Tensor, bias: Tensor | None) -> PackedWeights:
    return PackedWeights(_to_array(weight.T), _NO_BIAS if bias is None else _to_array(bias))


def apply_packed(
    x: Tensor, packed: PackedWeights, xyz: Tensor | None, residual: Tensor | None, relu: bool
) -> Tensor:
    """`linear` for float32 on the CPU, without gradients."""
    y = linear_cpu.linear(
        _to_array(x),
        *packed,
        _NO_ROWS if xyz is None else _to_array(xyz),
        _NO_ROWS if residual is None else _to_array(residual),
        relu,
    )
    return torch.from_numpy(y)


class _LinearKernel(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        x, weight, bias, xyz, residual, relu = inputs
        y = apply_packed(x, pack_weights(weight, bias), xyz, residual, relu)
        context.save_for_backward(x, weight, xyz, y if relu else None)
        return y

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, xyz, rectified = context.saved_tensors
        [grad] = grads
        if rectified is not None:
            grad = torch.ops.aten.threshold_backward(grad, rectified, 0)
        arrays = linear_cpu.linear_backward(
            _to_array(grad),
            _to_array(x),
            _to_array(weight.T),
            _NO_ROWS if xyz is None else _to_array(xyz),
            context.needs_input_grad[0],
        )
        grad_x, grad_weight, grad_bias = map(torch.from_numpy, arrays)
        results = zip(
            (grad_x, grad_weight.T, grad_bias, None, grad, None),
            context.needs_input_grad,
            strict=True,
        )
        return tuple(result if is_needed else None for result, is_needed in results)


def _get_gather_kernels(values: Tensor) -> ModuleType | None:
    if not _FUSION.is_enabled or values.dtype != torch.float32:
        return None
    if values.is_cpu:
        return gather_cpu
    if supports_triton(values.device) and not torch.is_autocast_enabled():
        from cloudattention_core.kernels import gather_triton

        return gather_triton
    return None


def _launch(kernel: Callable, *inputs: Tensor) -> tuple[Tensor, ...]:
    """Call a Triton kernel with tensors, or a Numba kernel with their arrays."""
    if inputs[0].is_cuda:
        with torch.cuda.device(inputs[0].device):
            result = kernel(*[tensor.contiguous() for tensor in inputs])
        return result if isinstance(result, tuple) else (result,)
    result = kernel(*map(_to_array, inputs))
    return tuple(map(torch.from_numpy, result if isinstance(result, tuple) else (result,)))


def _call_fused(forward: Callable, backward: Callable, *inputs: Tensor) -> Tensor:
    if torch.is_inference_mode_enabled():  # autograd's wrapper costs more than a small kernel
        return _launch(forward, *inputs)[0]
    return _Kernel.apply(forward, backward, *inputs)


class _Kernel(torch.autograd.Function):
    """Joins a pair of kernels to autograd. Only the leading inputs have gradients."""

    @staticmethod
    def forward(context: Any, forward: Callable, backward: Callable, *inputs: Tensor) -> Tensor:
        context.backward_kernel = backward
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        context.save_for_backward(*inputs)
        return _launch(forward, *inputs)[0]

    @staticmethod
    def backward(context: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs = context.saved_tensors
        grads = _launch(context.backward_kernel, *grad, *inputs)
        return None, None, *grads, *[None] * (len(inputs) - len(grads))
