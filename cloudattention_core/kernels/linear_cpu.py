"""Numba kernels for a linear layer of many rows and few channels, and for its gradients.

PyTorch's BLAS is tuned for large matrices and one maker's processors. On these thin ones, keeping
a tile of 6 x 16 sums in registers is up to three times as fast.
"""

from typing import Any

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import LANES, load, maximum, splat, store

_TILE_ROWS = 6
_CHUNK = 128  # rows of a weight's gradient that are summed while they are in the cache


@inline
def _select_rows(first: int, array: np.ndarray) -> tuple:
    """Six row indices, clamped to the last. Unsigned, which spares Numba's check for negatives."""
    last = len(array) - 1
    return (
        np.uint64(min(first, last)),
        np.uint64(min(first + 1, last)),
        np.uint64(min(first + 2, last)),
        np.uint64(min(first + 3, last)),
        np.uint64(min(first + 4, last)),
        np.uint64(min(first + 5, last)),
    )


@inline
def _add_tile(tile: tuple, array: np.ndarray, rows: tuple, column: int) -> tuple:
    return (
        tile[0] + load(array, (rows[0], column)),
        tile[1] + load(array, (rows[1], column)),
        tile[2] + load(array, (rows[2], column)),
        tile[3] + load(array, (rows[3], column)),
        tile[4] + load(array, (rows[4], column)),
        tile[5] + load(array, (rows[5], column)),
    )


@inline
def _add_product(tile: tuple, a: np.ndarray, rows: tuple, b: np.ndarray, column: int) -> tuple:
    s0, s1, s2, s3, s4, s5 = tile
    r0, r1, r2, r3, r4, r5 = rows
    for k in range(np.uint64(a.shape[1])):
        w = load(b, (k, column))
        s0, s1, s2 = s0 + w * a[r0, k], s1 + w * a[r1, k], s2 + w * a[r2, k]
        s3, s4, s5 = s3 + w * a[r3, k], s4 + w * a[r4, k], s5 + w * a[r5, k]
    return s0, s1, s2, s3, s4, s5


@inline
def _store_tile(tile: tuple, floor: float, out: np.ndarray, rows: tuple, column: int) -> None:
    store(out, (rows[0], column), maximum(floor, tile[0]))
    store(out, (rows[1], column), maximum(floor, tile[1]))
    store(out, (rows[2], column), maximum(floor, tile[2]))
    store(out, (rows[3], column), maximum(floor, tile[3]))
    store(out, (rows[4], column), maximum(floor, tile[4]))
    store(out, (rows[5], column), maximum(floor, tile[5]))


@inline
def _fill_tile(row: Any) -> tuple:
    return row, row, row, row, row, row


@kernel
def accumulate_product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out += a @ b, where b is whole vectors wide."""
    for first in range(0, len(a), _TILE_ROWS):
        rows = _select_rows(first, a)
        for column in range(0, b.shape[1], LANES):
            tile = _add_tile(_fill_tile(splat(0)), out, rows, column)
            _store_tile(_add_product(tile, a, rows, b, column), -np.inf, out, rows, column)


@kernel
def linear(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    xyz: np.ndarray,
    residual: np.ndarray,
    relu: bool,
) -> np.ndarray:
    """(xyz ⊕ x) @ weight + bias + residual, from [B, N, inputs] to [B, N, outputs].

    `bias`, `xyz` and `residual` may each be empty.
    """
    batch, count, inputs = x.shape
    outputs = weight.shape[1]
    out = np.empty((batch * count, outputs), np.float32)
    x_rows = x.reshape(-1, inputs)
    x_weight = weight[len(weight) - inputs :]
    xyz_rows = xyz.reshape(-1, 3)
    residual_rows = residual.reshape(-1, outputs)
    floor = np.float32(0 if relu else -np.inf)
    for first in range(0, len(out), _TILE_ROWS):
        rows = _select_rows(first, out)
        for column in range(0, outputs, LANES):
            tile = _fill_tile(load(bias, (column,)) if len(bias) else splat(0))
            if len(residual):
                tile = _add_tile(tile, residual_rows, rows, column)
            if len(xyz):
                tile = _add_product(tile, xyz_rows, rows, weight, column)
            tile = _add_product(tile, x_rows, rows, x_weight, column)
            _store_tile(tile, floor, out, rows, column)
    return out.reshape(batch, count, outputs)


@kernel
def linear_backward(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, xyz: np.ndarray, needs_grad_x: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients of `x` (empty unless `needs_grad_x`), of `weight` and of the bias."""
    batch, count, inputs = x.shape
    outputs = weight.shape[1]
    first_x = len(weight) - inputs
    grad_x = np.empty((0, 0, 0), np.float32)
    if needs_grad_x:
        transposed = np.zeros((outputs, -(-inputs // LANES) * LANES), np.float32)
        transposed[:, :inputs] = weight[first_x:].T
        grad_x = linear(grad, transposed, np.empty(0, np.float32), grad_x, grad_x, False)
    grad_weight, grad_bias = np.zeros_like(weight), np.zeros(outputs, np.float32)
    x_rows, xyz_rows, grads = x.reshape(-1, inputs), xyz.reshape(-1, 3), grad.reshape(-1, outputs)
    for first in range(0, batch * count, _CHUNK):
        chunk = grads[first : first + _CHUNK]
        accumulate_product(x_rows[first : first + _CHUNK].T, chunk, grad_weight[first_x:])
        if len(xyz):
            accumulate_product(xyz_rows[first : first + _CHUNK].T, chunk, grad_weight[:first_x])
        for column in range(0, outputs, LANES):
            total = load(grad_bias, (column,))
            for i in range(len(chunk)):
                total = total + load(chunk, (i, column))
            store(grad_bias, (column,), total)
    return grad_x[:, :, :inputs], grad_weight, grad_bias
