"""Copy people and vehicles from one LiDAR scan into another, since streets show so few.

Poles, trunks and bushes are copied too, or anything that looks pasted would be taken for a person.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from cloudattention_core.geometry.clustering import cluster_points
from cloudattention_core.geometry.grid_hash import index_columns
from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.perception.objects import DEFAULT_GAP_VOXELS
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.spec.card import ModelSpec
from cloudattention_core.training.data.sample import Sample

_MAX_DECOY_WIDTH_M = 2.5
_MIN_OBJECT_VOXELS = 8


class ObjectBank:
    """Objects as their sensor saw them, with z up. A copy keeps its range and its aspect."""

    def __init__(
        self, samples: Iterable[tuple[str, Sample]], spec: ModelSpec, ground_ids: list[int]
    ) -> None:
        """`samples` pairs each scan with its source. Sources are drawn from equally."""
        self._ground = ground_ids
        banks: dict[int, dict[str, list[Scan]]] = defaultdict(lambda: defaultdict(list))
        object_ids, decoy_ids = spec.get_ids_with_role("object"), spec.get_ids_with_role("other")
        points: dict[int, int] = defaultdict(int)
        for source, sample in samples:
            ground = sample.scan.xyz[np.isin(sample.label, self._ground)][::8]
            mean_intensity = compute_mean_intensity(sample.scan)
            for class_id in object_ids + decoy_ids if len(ground) else ():
                of_class = sample.scan.take(np.flatnonzero(sample.label == class_id))
                of_class = of_class.take(np.flatnonzero(np.abs(of_class.xyz).max(axis=1) < 50))
                instances = _extract_instances(
                    of_class, spec.voxel, np.inf if class_id in object_ids else _MAX_DECOY_WIDTH_M
                )
                for instance in instances:
                    banks[class_id][source].append(
                        _normalize_instance(instance, ground, mean_intensity)
                    )
                    points[class_id] += len(instance)
        self._banks = {class_id: list(bank.values()) for class_id, bank in banks.items()}
        rarity = np.array([points[class_id] for class_id in self._banks]) ** -0.5
        is_object = np.isin(list(self._banks), object_ids)
        rarity[~is_object] = rarity[is_object].sum() / 2 if is_object.any() else 1
        self._probabilities = rarity / rarity.sum()

    def paste(self, sample: Sample, rng: Generator, count: int) -> Sample:
        sites, weights = find_placements(sample, self._ground)
        if not self._banks or not len(sites) or sample.scan.rgb is not None:
            return sample
        ranges = np.hypot(sites[:, 0], sites[:, 1])
        mean_intensity = compute_mean_intensity(sample.scan)
        parts = [(sample.scan.xyz, sample.scan.intensity, sample.label)]
        for class_id in rng.choice(list(self._banks), count, p=self._probabilities):
            bank = self._banks[class_id][rng.integers(len(self._banks[class_id]))]
            instance = bank[rng.integers(len(bank))]
            x, y, _ = instance.xyz.mean(axis=0)
            probabilities = weights * (np.abs(np.log((ranges + 1) / (math.hypot(x, y) + 1))) < 0.25)
            if probabilities.any():
                site = sites[rng.choice(len(sites), p=probabilities / probabilities.sum())]
                yaw = math.atan2(site[1], site[0]) - math.atan2(y, x) + rng.normal(0, 0.3)
                cos, sin = math.cos(yaw), math.sin(yaw)
                scale = rng.uniform(0.9, 1.1, (3, 1))
                matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * scale
                xyz = ((instance.xyz - (x, y, 0)) @ matrix + site).astype(sites.dtype)
                intensity = instance.intensity * np.float32(mean_intensity * rng.uniform(0.6, 1.4))  # type: ignore[operator]
                parts.append((xyz, intensity, np.full(len(xyz), class_id, np.uint8)))
        all_xyz, all_intensity, labels = zip(*parts, strict=True)
        joined = None if sample.scan.intensity is None else np.concatenate(all_intensity)
        return Sample(Scan(np.concatenate(all_xyz), joined), np.concatenate(labels))


def find_placements(sample: Sample, ground: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Some points [S, 3] of the `ground` classes, and a weight for placing a person at each."""
    indices = np.flatnonzero(np.isin(sample.label[::8], ground)) * 8
    sites, label = sample.scan.xyz[indices], sample.label[indices]
    if not len(sites):
        return sites, np.zeros(0)
    # Roads are most of the ground, and people mostly stand beside them.
    weights = 1 / np.bincount(label)[label] ** 0.5
    # The hard ones stand against a hedge, a wall or a car.
    others = sample.scan.xyz[::4][~np.isin(sample.label[::4], ground)]
    low = others[others[:, 2] < np.median(sites[:, 2]) + 1.5]
    column = index_columns(np.concatenate([sites, low]), 1.0)
    return sites, weights * (1 + 3 * np.isin(column[: len(sites)], column[len(sites) :]))


def _extract_instances(scan: Scan, voxel: float, max_width: float) -> list[Scan]:
    voxels = voxelize(scan.xyz, np.eye(4), voxel)
    groups = cluster_points(voxels.xyz, DEFAULT_GAP_VOXELS * voxel, _MIN_OBJECT_VOXELS)
    narrow = [group for group in groups if np.ptp(voxels.xyz[group, :2], axis=0).max() < max_width]
    return [scan.take(np.flatnonzero(np.isin(voxels.voxel_of, group))) for group in narrow[:16]]


def compute_mean_intensity(scan: Scan) -> float:
    return 1.0 if scan.intensity is None else float(np.nanmean(scan.intensity)) or 1.0


def _normalize_instance(instance: Scan, ground: np.ndarray, mean_intensity: float) -> Scan:
    """The object with z measured from the ground beside it, and intensity against its scan's."""
    nearest_ground = ground[
        np.argmin(((ground - instance.xyz.mean(axis=0))[:, :2] ** 2).sum(axis=1))
    ]
    intensity = (
        np.ones(len(instance), np.float32)
        if instance.intensity is None
        else instance.intensity / np.float32(mean_intensity)
    )
    return Scan(instance.xyz - (0, 0, min(nearest_ground[2], instance.xyz[:, 2].min())), intensity)
