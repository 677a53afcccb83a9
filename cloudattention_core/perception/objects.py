"""Cluster the voxels of each object class, and put an upright box around each cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cloudattention_core.geometry.clustering import cluster_points
from cloudattention_core.geometry.voxels import Voxels
from cloudattention_core.perception.boxes import Box, fit_box, fit_object_box
from cloudattention_core.perception.instances import split_cluster
from cloudattention_core.preprocessing.ground_plane import Ground
from cloudattention_core.runtime.model_runner import Prediction
from cloudattention_core.spec.card import LabelClass, ModelSpec

DEFAULT_GAP_VOXELS = 2.5
_PRIOR_POINTS = 8  # of probability 0, so that a cluster of few points needs a higher score
_FRAGMENT_MARGIN_VOXELS = 1.5
_MAX_LENGTHS_APART = 2.5  # of the footprint, between two clusters of one object, such as a bus


@dataclass(frozen=True)
class DetectedObject:
    class_id: int
    class_name: str
    score: float  # the mean probability of its voxels
    box: Box
    points: int  # of the input


def detect_objects(
    voxels: Voxels, prediction: Prediction, ground: Ground, spec: ModelSpec
) -> tuple[list[DetectedObject], np.ndarray]:
    """The objects, and for each voxel one more than its object's index in the list, or 0."""
    objects: list[DetectedObject] = []
    instance_id = np.zeros(len(voxels.xyz), np.uint32)
    to_input = ground.pose[:3, :3].T
    sensor = ground.pose[:3, 3]
    for class_id in spec.get_ids_with_role("object"):
        entry = spec.classes[class_id]
        indices = np.flatnonzero((prediction.class_id == class_id) & (voxels.sizes > 0))
        clusters = list(_find_instances(voxels.xyz, indices, entry, spec.voxel))
        instances: Sequence[tuple[np.ndarray, Box | None]] = [(c, None) for c in clusters]
        if entry.footprint and clusters:
            instances = _join_fragments(voxels.xyz, clusters, entry.footprint, spec.voxel, sensor)
        for members, joined_box in instances:
            score = float(prediction.probability[members].mean())
            point_count = int(voxels.sizes[members].sum())
            if score * point_count / (point_count + _PRIOR_POINTS) < entry.min_score:
                continue
            box = joined_box or fit_box(voxels.xyz[members], spec.voxel)
            if sorted(box.size)[1] < entry.min_size:
                continue
            box = Box(to_input @ (box.center - sensor), box.size, to_input @ box.rotation)
            objects.append(DetectedObject(class_id, entry.name, score, box, point_count))
            instance_id[members] = len(objects)
    return objects, instance_id


def _join_fragments(
    xyz: np.ndarray,
    clusters: list[np.ndarray],
    footprint: tuple[float, float],
    voxel: float,
    sensor: np.ndarray,
) -> list[tuple[np.ndarray, Box]]:
    """Each object's voxels and level box, which takes in smaller clusters such as a car's roof."""
    clusters = sorted(clusters, key=len, reverse=True)
    centers = np.array([xyz[members].mean(axis=0) for members in clusters])
    neighbors = KDTree(centers).query_ball_point(centers, _MAX_LENGTHS_APART * footprint[0])
    margin = _FRAGMENT_MARGIN_VOXELS * voxel
    objects: dict[int, tuple[np.ndarray, Box]] = {}  # by the index of the largest cluster
    for index, cluster in enumerate(clusters):
        larger = (other for other in neighbors[index] if other in objects)
        owner = next((i for i in larger if objects[i][1].covers(xyz[cluster], margin)), index)
        members = cluster if owner == index else np.concatenate([objects[owner][0], cluster])
        objects[owner] = members, fit_object_box(xyz[members], voxel, footprint, sensor)
    return list(objects.values())


def _find_instances(
    xyz: np.ndarray, indices: np.ndarray, entry: LabelClass, voxel: float
) -> Iterator[np.ndarray]:
    """Each object's part of `indices`, which are the voxels of one class."""
    if len(indices) < entry.min_voxels:
        return
    for cluster in cluster_points(
        xyz[indices], entry.gap or DEFAULT_GAP_VOXELS * voxel, entry.min_voxels
    ):
        members = indices[cluster]
        if entry.spacing:
            part_of = split_cluster(xyz[members], entry.spacing)
            yield from (members[part_of == part] for part in set(part_of.tolist()))
        else:
            yield members
