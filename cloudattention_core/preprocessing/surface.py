"""The local surface at each point of a shape, estimated from its neighbors.

A covariance holds what an estimated normal does, without the arbitrary sign, and tells an edge from
a face as well.
"""

import numpy as np
import torch

from cloudattention_core.geometry.search_cpu import CpuSearch
from cloudattention_core.kernels.jit import kernel

_NEIGHBOR_COUNT = 12
_ROWS, _COLUMNS = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)  # of the covariance's six entries


def estimate_surface(xyz: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Float32 [9, N] for the points `xyz`, from their nearest points among `sample`.

    Six channels are those points' covariance, and three the offset of their mean. All are relative
    to their spread, and so have no unit.
    """
    references, queries = (CpuSearch(torch.from_numpy(cloud)[None]) for cloud in (sample, xyz))
    neighbors, _ = references.nearest(queries, min(_NEIGHBOR_COUNT, len(sample)))
    return _compute_moments(xyz, sample, neighbors[0].numpy())


@kernel
def _compute_moments(xyz: np.ndarray, sample: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    count = neighbors.shape[1]
    features = np.empty((9, len(xyz)), np.float32)
    mean, covariance = np.empty(3), np.empty(6)
    for i in range(len(xyz)):
        mean[:] = 0
        covariance[:] = 0
        for j in neighbors[i]:
            for axis in range(3):
                mean[axis] += sample[j, axis] / count
        for j in neighbors[i]:
            for entry in range(6):
                row, column = _ROWS[entry], _COLUMNS[entry]
                product = (sample[j, row] - mean[row]) * (sample[j, column] - mean[column])
                covariance[entry] += product / count
        variance = covariance[:3].sum() + 1e-8
        for entry in range(6):
            features[entry, i] = 4 * (covariance[entry] / variance - (entry < 3) / 3)
        for axis in range(3):
            features[6 + axis, i] = np.tanh(2 * (mean[axis] - xyz[i, axis]) / np.sqrt(variance))
    return features
