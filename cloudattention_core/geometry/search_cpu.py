"""Farthest points and nearest neighbors on the CPU.

Points are sorted along a Z-order curve into leaves of sixteen. One vector step measures a point
against the sixteen of a leaf, or against the boxes of sixteen leaves, and leaves beyond the search
radius are skipped.
"""

import math

import numpy as np
import torch

from cloudattention_core.geometry.farthest_points import sample_farthest
from cloudattention_core.geometry.leaves import build_leaves
from cloudattention_core.geometry.nearest_neighbors import search_nearest
from cloudattention_core.kernels.jit import kernel

MIN_SQUARED_DISTANCE = 1e-10


class CpuSearch:
    """Searches in each cloud of a batch [B, N, 3]."""

    def __init__(self, xyz: torch.Tensor) -> None:
        self._xyz = xyz.contiguous().numpy()
        self._leaves, self._boxes = build_leaves(self._xyz)

    def farthest(self, count: int) -> torch.Tensor:
        """Farthest-point order from point 0: int32 [B, count]."""
        return torch.from_numpy(sample_farthest(self._xyz, self._leaves, self._boxes, count))

    def nearest(
        self, queries: "CpuSearch", k: int, radius: float = math.inf
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The k points nearest each query, in order: indices and squared distances, [B, Q, k].

        Slots that `radius` leaves empty repeat the nearest index, at an infinite distance.
        """
        index_bits = (self._xyz.shape[1] - 1).bit_length()
        index, squared = search_nearest(
            (self._leaves, self._boxes),
            (queries._leaves, queries._boxes),
            queries._xyz.shape[1],
            k,
            radius**2,
            index_bits,
        )
        return torch.from_numpy(index), torch.from_numpy(squared)

    @staticmethod
    def weigh(squared: torch.Tensor) -> torch.Tensor:
        """Inverse squared distances [B, Q, k], normalized over k."""
        return torch.from_numpy(_weigh_neighbors(squared.numpy()))


@kernel
def _weigh_neighbors(squared: np.ndarray) -> np.ndarray:
    weights = np.float32(1) / (squared + np.float32(MIN_SQUARED_DISTANCE))
    for b in range(len(weights)):
        for i in range(weights.shape[1]):
            total = np.float32(0)
            for j in range(weights.shape[2]):
                total += weights[b, i, j]
            for j in range(weights.shape[2]):
                weights[b, i, j] /= total
    return weights
