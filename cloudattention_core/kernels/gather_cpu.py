"""Numba kernels for the three operations that read a token's neighbors, and for their gradients.

None builds the tokens x neighbors x channels tensor. `model/ops.py` states what they compute.
"""

import math
from typing import Any

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import (
    LANES,
    exp2,
    iota,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    splat,
    store,
    where,
)

_SCALE = 1 / math.sqrt(LANES)  # of attention's dot product; a head is one vector wide
_LOG2_E = math.log2(math.e)


@inline
def _accumulate(array: np.ndarray, index: tuple, vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@kernel
def pool(values: np.ndarray, index: np.ndarray, scales: np.ndarray) -> np.ndarray:
    batch, tokens, _ = index.shape
    out = np.empty((batch, tokens, len(scales), values.shape[2]), np.float32)
    for b in range(batch):
        for i in range(tokens):
            for c in range(0, values.shape[2], LANES):
                best, start = splat(-np.inf), 0
                for s in range(len(scales)):
                    for j in range(start, scales[s]):
                        best = maximum(best, load(values, (b, index[b, i, j], c)))
                    store(out, (b, i, s, c), best)
                    start = scales[s]
    return out


@kernel
def pool_backward(
    grad: np.ndarray, values: np.ndarray, index: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    batch, tokens, _ = index.shape
    grad_values = np.zeros_like(values)
    before = np.empty((LANES, LANES), np.float32)  # the running maximum before each neighbor
    for b in range(batch):
        for i in range(tokens):
            for c in range(0, values.shape[2], LANES):
                best = splat(-np.inf)
                for j in range(scales[-1]):
                    store(before, (j, 0), best)
                    best = maximum(best, load(values, (b, index[b, i, j], c)))
                # Walking inwards, a gradient is carried to the neighbor that set the maximum.
                carried = splat(0)
                for s in range(len(scales) - 1, -1, -1):
                    carried = carried + load(grad, (b, i, s, c))
                    for j in range(scales[s] - 1, scales[s - 1] - 1 if s else -1, -1):
                        position = (b, index[b, i, j], c)
                        is_maximum = load(before, (j, 0)) < load(values, position)
                        _accumulate(grad_values, position, where(is_maximum, carried, 0))
                        carried = where(is_maximum, 0, carried)
    return grad_values


@kernel
def _attention_weights(
    query: np.ndarray, key_value: np.ndarray, index: np.ndarray, b: int, weights: np.ndarray
) -> None:
    """Fill `weights` [M, heads, 16] for cloud b."""
    tokens, heads, _ = weights.shape
    k = index.shape[2]
    for i in range(tokens):
        for h in range(heads):
            q = load(query, (b, i, h * LANES)) * (_SCALE * _LOG2_E)
            for j in range(k):
                weights[i, h, j] = reduce_sum(q * load(key_value, (b, index[b, i, j], h * LANES)))
    for i in range(tokens):
        for h in range(heads):
            logits = where(iota() < k, load(weights, (i, h, 0)), -np.inf)
            powers = exp2(maximum(logits - reduce_max(logits), -60))
            store(weights, (i, h, 0), powers * (1 / reduce_sum(powers)))


@kernel
def attend(query: np.ndarray, key_value: np.ndarray, index: np.ndarray) -> np.ndarray:
    batch, tokens, width = query.shape
    out = np.empty_like(query)
    weights = np.empty((tokens, width // LANES, LANES), np.float32)
    for b in range(batch):
        _attention_weights(query, key_value, index, b, weights)
        for i in range(tokens):
            for h in range(width // LANES):
                weighted_sum = splat(0)
                for j in range(index.shape[2]):
                    value = load(key_value, (b, index[b, i, j], width + h * LANES))
                    weighted_sum = weighted_sum + value * weights[i, h, j]
                store(out, (b, i, h * LANES), weighted_sum)
    return out


@kernel
def attend_backward(
    grad: np.ndarray, query: np.ndarray, key_value: np.ndarray, index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    batch, tokens, width = query.shape
    grad_query, grad_key_value = np.empty_like(query), np.zeros_like(key_value)
    weights = np.empty((tokens, width // LANES, LANES), np.float32)
    grad_weights = np.zeros(LANES, np.float32)
    for b in range(batch):
        _attention_weights(query, key_value, index, b, weights)
        for i in range(tokens):
            for h in range(width // LANES):
                g, q = load(grad, (b, i, h * LANES)), load(query, (b, i, h * LANES))
                mean = np.float32(0)
                for j in range(index.shape[2]):
                    position = (b, index[b, i, j], width + h * LANES)
                    grad_weights[j] = reduce_sum(g * load(key_value, position))
                    mean += weights[i, h, j] * grad_weights[j]
                    _accumulate(grad_key_value, position, g * weights[i, h, j])
                grad_q = splat(0)
                for j in range(index.shape[2]):
                    position = (b, index[b, i, j], h * LANES)
                    grad_logit = weights[i, h, j] * (grad_weights[j] - mean) * np.float32(_SCALE)
                    grad_q = grad_q + load(key_value, position) * grad_logit
                    _accumulate(grad_key_value, position, q * grad_logit)
                store(grad_query, (b, i, h * LANES), grad_q)
    return grad_query, grad_key_value


@kernel
def blend(values: np.ndarray, index: np.ndarray, weights: np.ndarray) -> np.ndarray:
    batch, points, k = index.shape
    out = np.empty((batch, points, values.shape[2]), np.float32)
    for b in range(batch):
        for i in range(points):
            for c in range(0, values.shape[2], LANES):
                weighted_sum = splat(0)
                for j in range(k):
                    weighted_sum = (
                        weighted_sum + load(values, (b, index[b, i, j], c)) * weights[b, i, j]
                    )
                store(out, (b, i, c), weighted_sum)
    return out


@kernel
def blend_backward(
    grad: np.ndarray, values: np.ndarray, index: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    batch, points, k = index.shape
    grad_values = np.zeros_like(values)
    for b in range(batch):
        for i in range(points):
            for c in range(0, values.shape[2], LANES):
                g = load(grad, (b, i, c))
                for j in range(k):
                    _accumulate(grad_values, (b, index[b, i, j], c), g * weights[b, i, j])
    return grad_values
