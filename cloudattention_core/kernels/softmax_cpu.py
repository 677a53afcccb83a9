"""Numba kernels for the two softmaxes that run over all points, for inference.

`model/ops.py` states what they compute.
"""

import math
from typing import Any

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.linear_cpu import accumulate_product
from cloudattention_core.kernels.simd import LANES, exp2, load, maximum, splat, store, where

_CHUNK = 96  # points whose attention weights are in the cache together


@inline
def _exp(difference: Any) -> Any:
    return exp2(maximum(difference * math.log2(math.e), -60))


@kernel
def attend_globally(queries: np.ndarray, xyz: np.ndarray, features: np.ndarray) -> np.ndarray:
    """A query to each lane, with a running maximum, so that no [N, Q] array is stored."""
    batch, count, channels = queries.shape
    used = 3 + features.shape[2]
    lanes = -(-count // LANES) * LANES
    out = np.zeros_like(queries)
    points = np.ones((_CHUNK, used + 1), np.float32)  # the last column sums the weights
    weights = np.empty((_CHUNK, lanes), np.float32)
    for b in range(batch):
        columns = np.zeros((used + 1, lanes), np.float32)
        columns[:used, :count] = queries[b, :, :used].T / math.sqrt(channels)
        sums = np.zeros((used + 1, lanes), np.float32)
        maxima = np.full(lanes, -1e30, np.float32)
        for first in range(0, xyz.shape[1], _CHUNK):
            size = min(_CHUNK, xyz.shape[1] - first)
            for i in range(np.uint64(size)):
                point = np.uint64(first) + i
                for axis in range(3):
                    points[i, axis] = xyz[b, point, axis]
                for channel in range(features.shape[2]):
                    points[i, 3 + channel] = features[b, point, channel]
            weights.fill(0)
            accumulate_product(points[:size], columns, weights)
            for lane in range(0, lanes, LANES):
                previous = top = load(maxima, (lane,))
                for i in range(size):
                    top = maximum(top, load(weights, (i, lane)))
                for i in range(size):
                    store(weights, (i, lane), _exp(load(weights, (i, lane)) - top))
                for channel in range(len(sums)):
                    store(sums, (channel, lane), load(sums, (channel, lane)) * _exp(previous - top))
                store(maxima, (lane,), top)
            accumulate_product(points[:size].T, weights, sums)
        for query, channel in np.ndindex(count, used):
            out[b, query, channel] = sums[channel, query] / sums[used, query]
    return out


@kernel
def summarize_logits(logits: np.ndarray, ground_mask: np.ndarray) -> np.ndarray:
    """`logits` is [classes, B, N], where N is whole vectors."""
    classes, batch, count = logits.shape
    out = np.empty((batch, 3, count), np.float32)
    totals = np.empty((batch, count), np.float32)
    for b in range(batch):
        for i in range(0, count, LANES):
            top = splat(-np.inf)
            class_id = splat(0)
            for c in range(classes):
                class_id = where(top < load(logits, (c, b, i)), c, class_id)
                top = maximum(top, load(logits, (c, b, i)))
            total = splat(0)
            ground = splat(0)
            for c in range(classes):
                weight = _exp(load(logits, (c, b, i)) - top)
                total = total + weight
                ground = ground + weight * ground_mask[c]
            store(out, (b, 0, i), class_id)
            store(out, (b, 2, i), ground)
            store(totals, (b, i), total)
        for i in range(count):
            out[b, 1, i] = np.float32(1) / totals[b, i]
            out[b, 2, i] *= out[b, 1, i]
    return out
