"""From a scan to the network's input. Training, evaluation and the node all come through here."""

from dataclasses import dataclass

import numpy as np
import torch

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.blocks import (
    Blocks,
    partition_by_column,
    partition_by_median,
    partition_randomly,
)
from cloudattention_core.geometry.grid_hash import compute_column_extremes
from cloudattention_core.geometry.search_cpu import CpuSearch
from cloudattention_core.geometry.voxels import Voxels
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.preprocessing.coarsening import average_groups, group_voxels
from cloudattention_core.preprocessing.features import compute_scene_features, find_reflections
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.preprocessing.stories import separate_stories
from cloudattention_core.preprocessing.surface import estimate_surface
from cloudattention_core.preprocessing.terrain import flatten_terrain
from cloudattention_core.spec.card import FEATURE_CHANNELS, ModelSpec


@dataclass(frozen=True)
class NetworkInput:
    xyz: np.ndarray  # [V, 3] float32
    features: np.ndarray  # [channels, V] float32
    blocks: Blocks
    point_of_voxel: np.ndarray | None = None  # if voxels were merged, each one's index in `xyz`

    def gather_blocks(self, blocks: slice | np.ndarray) -> np.ndarray:
        """These blocks as [B, block_points, 3 + channels], each around its own origin."""
        return _gather(self.xyz, self.features, self.blocks.members[blocks])

    def find_point_rows(self, voxels: Voxels) -> np.ndarray:
        """For each point of the scan that `voxels` holds, its index in `xyz`, or -1."""
        if self.point_of_voxel is None:
            return voxels.voxel_of
        return voxels.to_points(self.point_of_voxel, -1)


def build_scene_input(scan: Scan, voxels: Voxels, spec: ModelSpec) -> NetworkInput:
    """The input for a scan that has at least one voxel."""
    voxels = voxels._replace(
        xyz=separate_stories(flatten_terrain(voxels.xyz, spec.voxel), spec.voxel)
    )
    is_reflection = find_reflections(voxels, spec.voxel)
    floor, top = compute_column_extremes(voxels.xyz, 4 * spec.voxel, is_reflection)
    # Farthest-point sampling would spend a token on each reflection, so lift them to the ground.
    voxels = voxels._replace(xyz=voxels.xyz.copy())
    voxels.xyz[is_reflection, 2] = floor[is_reflection]
    features = compute_scene_features(scan, voxels, floor, top, spec)
    if not (spec.scene and spec.scene.coarsen):
        return NetworkInput(voxels.xyz, features, partition_points(voxels.xyz, spec))
    groups = group_voxels(voxels.xyz, floor, top, spec.voxel)
    xyz = np.ascontiguousarray(average_groups(voxels.xyz.T, *groups).T)
    return NetworkInput(
        xyz, average_groups(features, *groups), partition_points(xyz, spec), groups[0]
    )


def build_shape_input(
    shape: Scan, up: np.ndarray, spec: ModelSpec, category: int = 0
) -> NetworkInput:
    """The input for one shape of finite points, rotated by `up` and scaled into the unit sphere.

    To be classified it becomes one block, sampled evenly. For its parts, every point is in a block.
    """
    xyz = shape.xyz @ up.T
    if not len(xyz) or not np.ptp(xyz, axis=0).any():
        raise InputError("a shape needs at least two different finite points")
    xyz -= (xyz.min(axis=0) + xyz.max(axis=0)) / 2
    xyz = (xyz / np.sqrt(np.einsum("ij,ij->i", xyz, xyz).max())).astype(np.float32)
    points = np.arange(len(xyz))
    if spec.task == "shape" and len(xyz) > spec.block_points:
        points = partition_randomly(points, 16 * spec.block_points).members[0, : len(xyz)]
        search = CpuSearch(torch.from_numpy(xyz[points])[None])
        points = points[search.farthest(spec.block_points)[0].numpy()]
    blocks = partition_randomly(points, spec.block_points)
    rows = []
    for name in spec.features:
        if name == "position":
            rows.append(2 * xyz.T)
        elif name == "surface":  # among one block's points, whatever the shape's point count
            rows.append(np.zeros((FEATURE_CHANNELS[name], len(xyz)), np.float32))
            sample = xyz[blocks.members[0, : len(points)]]
            rows[-1][:, points] = estimate_surface(xyz[points], sample)
        elif shape.normal is None:
            rows.append(np.zeros_like(xyz.T))
        else:
            rows.append(transform_normals(shape.normal, up).T)
    if spec.categories:
        rows.append(np.eye(len(spec.categories))[:, [category] * len(xyz)])
    return NetworkInput(xyz, np.ascontiguousarray(np.concatenate(rows), np.float32), blocks)


def transform_normals(normals: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Unit normals of a surface whose points are multiplied by `matrix`: the inverse transpose."""
    transformed = np.nan_to_num(normals) @ np.linalg.inv(matrix)
    return transformed / np.linalg.norm(transformed, axis=1, keepdims=True).clip(1e-12)


def partition_points(xyz: np.ndarray, spec: ModelSpec) -> Blocks:
    """Blocks that hold all of these points, cut as the model expects."""
    if spec.scene is None:
        return partition_randomly(np.arange(len(xyz)), spec.block_points)
    if spec.scene.column is None:
        return partition_by_median(xyz, spec.block_points, spec.scene.overlap)
    return partition_by_column(xyz, spec.block_points, spec.scene.column)


@kernel
def _gather(xyz: np.ndarray, features: np.ndarray, members: np.ndarray) -> np.ndarray:
    batch, size = members.shape
    out = np.empty((batch, size, 3 + len(features)), np.float32)
    for b in range(batch):
        origin = members[b, 0]
        for i in range(size):
            point = np.uint64(members[b, i])
            for axis in range(3):
                out[b, i, axis] = xyz[point, axis] - xyz[origin, axis]
            for channel in range(len(features)):
                out[b, i, 3 + channel] = features[channel, point]
    return out
