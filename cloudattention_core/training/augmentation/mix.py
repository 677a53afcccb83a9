"""Swap wedges between two samples, so that nothing is learned only from what stands around it."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.preprocessing.network_input import NetworkInput, partition_points
from cloudattention_core.spec.card import ModelSpec

LabeledInput = tuple[NetworkInput, np.ndarray]  # with a class id for each point


def mix_samples(
    first: LabeledInput, second: LabeledInput, rng: Generator, spec: ModelSpec
) -> list[LabeledInput]:
    """Both samples, after up to three wedges about the vertical axis have been exchanged."""
    wedges, start, fraction = rng.integers(1, 4), rng.random(), rng.uniform(0.1, 0.5)
    (a, a_label), (b, b_label) = first, second
    xyz = np.concatenate([a.xyz, b.xyz])
    features = np.concatenate([a.features, b.features], axis=1)
    label = np.concatenate([a_label[: len(a.xyz)], b_label[: len(b.xyz)]])
    inside = (np.arctan2(xyz[:, 1], xyz[:, 0]) * wedges / (2 * math.pi) + start) % 1 < fraction
    side = inside ^ (np.arange(len(xyz)) < len(a.xyz))
    results = []
    for points in filter(len, (np.flatnonzero(side), np.flatnonzero(~side))):
        if spec.task == "shape":
            points = rng.permutation(points)[: spec.block_points]
        cloud = NetworkInput(
            xyz[points], features.take(points, 1), partition_points(xyz[points], spec)
        )
        results.append((cloud, label[points]))
    return results
