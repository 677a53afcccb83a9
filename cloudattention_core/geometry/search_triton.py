"""Farthest points and nearest neighbors on a GPU, with the contract of `CpuSearch`.

A block is small enough to sit in one program's registers, so the search is plain brute force.
Nothing here waits for the device, and so a CUDA graph can hold it.
"""

import math

import torch
import triton
import triton.language as tl

from cloudattention_core.geometry.search_cpu import MIN_SQUARED_DISTANCE

_TILE = 8192  # distances that one program holds


class TritonSearch:
    """Searches in each cloud of a batch [B, N, 3]."""

    def __init__(self, xyz: torch.Tensor) -> None:
        self._xyz = xyz.contiguous()
        self._batch, self._size, _ = xyz.shape
        self._padded = triton.next_power_of_2(self._size)

    def farthest(self, count: int) -> torch.Tensor:
        selected = self._xyz.new_zeros((self._batch, count), dtype=torch.int32)
        warps = min(max(self._padded // 512, 1), 16)
        _sample_farthest[(self._batch,)](
            self._xyz, selected, self._size, count, self._padded, num_warps=warps
        )
        return selected

    def nearest(
        self, queries: "TritonSearch", k: int, radius: float = math.inf
    ) -> tuple[torch.Tensor, torch.Tensor]:
        count = queries._size
        index = self._xyz.new_empty((self._batch, count, k), dtype=torch.int32)
        squared = self._xyz.new_empty((self._batch, count, k))
        if count:
            rows, limit = max(_TILE // self._padded, 1), min(radius**2, 1e30)
            _search_nearest[(triton.cdiv(count, rows), self._batch)](
                self._xyz,
                queries._xyz,
                index,
                squared,
                limit,
                self._size,
                count,
                k,
                rows,
                self._padded,
                num_warps=8,
            )
        return index, squared

    @staticmethod
    def weigh(squared: torch.Tensor) -> torch.Tensor:
        inverse = (squared + MIN_SQUARED_DISTANCE).reciprocal_()
        return inverse / inverse.sum(-1, keepdim=True)


@triton.jit
def _load_points(xyz: tl.tensor, offset: tl.tensor, mask: tl.tensor) -> tuple:
    pointer = xyz + 3 * offset
    return (
        tl.load(pointer, mask, 0.0),
        tl.load(pointer + 1, mask, 0.0),
        tl.load(pointer + 2, mask, 0.0),
    )


@triton.jit
def _sample_farthest(
    xyz: tl.tensor,
    selected: tl.tensor,
    size: tl.constexpr,
    count: tl.constexpr,
    padded: tl.constexpr,
) -> None:
    cloud = xyz + tl.program_id(0) * size * 3
    points = tl.arange(0, padded)
    x, y, z = _load_points(cloud, points, points < size)
    gaps = tl.where(points < size, float("inf"), -1.0)  # squared, to the points chosen so far
    last = tl.zeros((), tl.int32)
    for step in range(1, count):
        last_x, last_y, last_z = _load_points(cloud, last, last < size)
        dx, dy, dz = x - last_x, y - last_y, z - last_z
        gaps = tl.minimum(gaps, dx * dx + dy * dy + dz * dz)
        last = tl.argmax(gaps, 0).to(tl.int32)
        tl.store(selected + tl.program_id(0) * count + step, last)


@triton.jit
def _search_nearest(
    xyz: tl.tensor,
    queries: tl.tensor,
    index: tl.tensor,
    squared: tl.tensor,
    limit: tl.tensor,
    size: tl.constexpr,
    count: tl.constexpr,
    k: tl.constexpr,
    rows: tl.constexpr,
    padded: tl.constexpr,
) -> None:
    points, query_rows = tl.arange(0, padded), tl.program_id(0) * rows + tl.arange(0, rows)
    query_offsets = tl.program_id(1) * count + query_rows
    x, y, z = _load_points(xyz, tl.program_id(1) * size + points, points < size)
    from_x, from_y, from_z = _load_points(queries, query_offsets, query_rows < count)
    dx = x[None, :] - from_x[:, None]
    dy = y[None, :] - from_y[:, None]
    dz = z[None, :] - from_z[:, None]
    distances = dx * dx + dy * dy + dz * dz  # [rows, padded]
    # The sort keys of `nearest_neighbors.py`: a distance's high bits, and then the point's index.
    keys = distances.to(tl.int32, bitcast=True) & -padded | points[None, :]
    empty_key = tl.full((), limit, tl.float32).to(tl.int32, bitcast=True) & -padded
    keys = tl.where((keys < empty_key) & (points < size)[None, :], keys, empty_key)
    nearest = tl.min(keys, 1)
    key = nearest
    for j in range(k):
        is_filled = key < empty_key
        neighbor = tl.where(is_filled, key, nearest) & (padded - 1)
        distance = tl.where(is_filled, (key & -padded).to(tl.float32, bitcast=True), float("inf"))
        tl.store(index + query_offsets * k + j, neighbor, query_rows < count)
        tl.store(squared + query_offsets * k + j, distance, query_rows < count)
        key = tl.min(tl.where(keys > key[:, None], keys, empty_key), 1)
