"""Triton kernels for the three neighbor gathers and their gradients.

The functions have the contract of those in `gather_cpu.py`, on contiguous float32 tensors. None
synchronizes with the host, so a CUDA graph can capture them.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from cloudattention_core.spec.architecture import HEAD_WIDTH

_ELEMENTS_PER_PROGRAM = 512
_HEADS_PER_PROGRAM = 8


def pool(values: Tensor, index: Tensor, scales: Tensor) -> Tensor:
    pooled = values.new_empty(*index.shape[:2], len(scales), values.shape[2])
    _launch_pool(values, index, scales, pooled, None)
    return pooled


def pool_backward(grad: Tensor, values: Tensor, index: Tensor, scales: Tensor) -> Tensor:
    grad_values = torch.zeros_like(values)
    _launch_pool(values, index, scales, grad, grad_values)
    return grad_values


def attend(query: Tensor, key_value: Tensor, index: Tensor) -> Tensor:
    attended = torch.empty_like(query)
    _launch_attend(query, key_value, index, attended, None, None)
    return attended


def attend_backward(
    grad: Tensor, query: Tensor, key_value: Tensor, index: Tensor
) -> tuple[Tensor, Tensor]:
    grad_query = torch.empty_like(query)
    grad_key_value = torch.zeros_like(key_value)
    _launch_attend(query, key_value, index, grad, grad_query, grad_key_value)
    return grad_query, grad_key_value


def blend(values: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    blended = values.new_empty(*index.shape[:2], values.shape[2])
    _launch_blend(values, index, weights, blended, backward=False)
    return blended


def blend_backward(grad: Tensor, values: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    grad_values = torch.zeros_like(values)
    _launch_blend(grad_values, index, weights, grad, backward=True)
    return grad_values


def _launch_pool(
    values: Tensor, index: Tensor, scales: Tensor, output: Tensor, grad_values: Tensor | None
) -> None:
    batch, tokens, k = index.shape
    _, points, channels = values.shape
    scale_bits = sum(1 << (scale - 1) for scale in scales.tolist())
    grid = triton.cdiv(tokens * channels, _ELEMENTS_PER_PROGRAM), batch
    sizes = points, tokens, channels, k, len(scales), scale_bits, _ELEMENTS_PER_PROGRAM
    _pool[grid](values, index, output, grad_values, *sizes)


def _launch_attend(
    query: Tensor,
    key_value: Tensor,
    index: Tensor,
    output: Tensor,
    grad_query: Tensor | None,
    grad_key_value: Tensor | None,
) -> None:
    batch, tokens, k = index.shape
    heads = query.shape[2] // HEAD_WIDTH
    grid = triton.cdiv(tokens * heads, _HEADS_PER_PROGRAM), batch
    sizes = tokens, heads, HEAD_WIDTH, k, triton.next_power_of_2(k), _HEADS_PER_PROGRAM
    _attend[grid](query, key_value, index, output, grad_query, grad_key_value, *sizes)


def _launch_blend(
    values: Tensor, index: Tensor, weights: Tensor, output: Tensor, backward: bool
) -> None:
    batch, points, k = index.shape
    _, tokens, channels = values.shape
    grid = triton.cdiv(points * channels, _ELEMENTS_PER_PROGRAM), batch
    sizes = points, tokens, channels, k, _ELEMENTS_PER_PROGRAM
    _blend[grid](values, index, weights, output, backward, *sizes)


@triton.jit
def _pool(
    values: tl.tensor,
    index: tl.tensor,
    output: tl.tensor,
    grad_values: tl.tensor,
    points: tl.constexpr,
    tokens: tl.constexpr,
    channels: tl.constexpr,
    k: tl.constexpr,
    scale_count: tl.constexpr,
    scale_bits: tl.constexpr,  # bit j is set if j + 1 is a scale
    tile: tl.constexpr,
) -> None:
    """Write the maxima to `output` or, given `grad_values`, scatter `output` to their sources."""
    element = tl.program_id(0) * tile + tl.arange(0, tile)
    valid = element < tokens * channels
    token = tl.program_id(1) * tokens + element // channels
    channel = element % channels
    target = output + token * scale_count * channels + channel
    maximum = tl.full((tile,), float("-inf"), tl.float32)
    maximum_offset = tl.zeros((tile,), tl.int32)
    for j in tl.static_range(k):
        point = tl.program_id(1) * points + tl.load(index + token * k + j, valid, 0)
        offset = point * channels + channel
        value = tl.load(values + offset, valid, 0.0)
        maximum_offset = tl.where(value > maximum, offset, maximum_offset)
        maximum = tl.maximum(maximum, value)
        if (scale_bits >> j) & 1:
            if grad_values is None:
                tl.store(target, maximum, valid)
            else:
                grad = tl.load(target, valid, 0.0)
                tl.atomic_add(grad_values + maximum_offset, grad, valid, sem="relaxed")
            target += channels


@triton.jit
def _attend(
    query: tl.tensor,
    key_value: tl.tensor,
    index: tl.tensor,
    output: tl.tensor,
    grad_query: tl.tensor,
    grad_key_value: tl.tensor,
    tokens: tl.constexpr,
    heads: tl.constexpr,
    head_width: tl.constexpr,
    k: tl.constexpr,
    padded_k: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    """Write the attention to `output` or, given `grad_query`, backpropagate `output`.

    Tiles are [head of a token, neighbor, channel].
    """
    width: tl.constexpr = heads * head_width
    scale: tl.constexpr = head_width**-0.5
    row = (tl.program_id(0) * tile + tl.arange(0, tile))[:, None, None]
    slot = tl.arange(0, padded_k)[None, :, None]
    channel = row % heads * head_width + tl.arange(0, head_width)[None, None, :]
    valid_row = row < tokens * heads
    valid = valid_row & (slot < k)
    token = tl.program_id(1) * tokens + row // heads
    neighbor = tl.program_id(1) * tokens + tl.load(index + token * k + slot, valid, 0)
    query_offset = token * width + channel
    key_offset = neighbor * 2 * width + channel
    queries = tl.load(query + query_offset, valid_row, 0.0)
    keys = tl.load(key_value + key_offset, valid, 0.0)
    values = tl.load(key_value + key_offset + width, valid, 0.0)
    logits = tl.where(slot < k, tl.sum(queries * keys, 2, keep_dims=True) * scale, float("-inf"))
    weights = tl.exp(logits - tl.max(logits, 1, keep_dims=True))
    weights /= tl.sum(weights, 1, keep_dims=True)
    if grad_query is None:
        tl.store(output + query_offset, tl.sum(weights * values, 1, keep_dims=True), valid_row)
    else:
        grad = tl.load(output + query_offset, valid_row, 0.0)
        grad_weights = tl.sum(grad * values, 2, keep_dims=True)
        mean = tl.sum(weights * grad_weights, 1, keep_dims=True)
        grad_logits = weights * (grad_weights - mean) * scale
        grad_queries = tl.sum(grad_logits * keys, 1, keep_dims=True)
        tl.store(grad_query + query_offset, grad_queries, valid_row)
        tl.atomic_add(grad_key_value + key_offset, grad_logits * queries, valid, sem="relaxed")
        tl.atomic_add(grad_key_value + key_offset + width, weights * grad, valid, sem="relaxed")


@triton.jit
def _blend(
    values: tl.tensor,
    index: tl.tensor,
    weights: tl.tensor,
    output: tl.tensor,
    backward: tl.constexpr,
    points: tl.constexpr,
    tokens: tl.constexpr,
    channels: tl.constexpr,
    k: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    """Write the weighted sums to `output` or, if `backward`, scatter `output` into `values`."""
    element = tl.program_id(0) * tile + tl.arange(0, tile)
    valid = element < points * channels
    point = tl.program_id(1) * points + element // channels
    target = output + tl.program_id(1) * points * channels + element
    total = tl.load(target, valid, 0.0) if backward else tl.zeros((tile,), tl.float32)
    for j in tl.static_range(k):
        token = tl.program_id(1) * tokens + tl.load(index + point * k + j, valid, 0)
        source = values + token * channels + element % channels
        weight = tl.load(weights + point * k + j, valid, 0.0)
        if backward:
            tl.atomic_add(source, weight * total, valid, sem="relaxed")
        else:
            total += weight * tl.load(source, valid, 0.0)
    if not backward:
        tl.store(target, total, valid)
