"""From a cloud's points to a network's inputs, by the path that the product itself takes."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.interop.network import Network
from cloudattention_core.preprocessing.ground_plane import fit_ground_plane
from cloudattention_core.preprocessing.network_input import (
    NetworkInput,
    build_scene_input,
    build_shape_input,
)
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.spec.card import ModelSpec


class Inputs(NamedTuple):
    """One cloud of P points, as B blocks of N."""

    tensors: tuple[Tensor, ...]  # the network's arguments, each with B rows
    point_index: Tensor  # [B, N] into the P points: whose label each block's point has
    output_index: Tensor  # [P] into the flattened B x N outputs; -1 for a point that has none


def prepare_inputs(
    network: Network,
    xyz: Any,
    intensity: Any = None,
    rgb: Any = None,
    normal: Any = None,
    *,
    category: str | None = None,
    up: Any = "z",
) -> Inputs:
    """For one scan or shape `xyz` [P, 3]. The arguments are those of the model's own call."""
    scan = Scan.from_arrays(xyz, intensity, rgb, normal)
    cloud, row_of_point = _build_input(scan, network.spec, Orientation.from_up(up), category)
    members, owned = cloud.blocks
    # Both tables have one more entry, which the row -1 selects.
    point_of_row = np.zeros(len(cloud.xyz) + 1, np.int64)
    point_of_row[row_of_point] = np.arange(len(scan))
    output_of_row = np.full(len(cloud.xyz) + 1, -1)
    is_owned = np.arange(members.shape[1]) < owned[:, None]
    output_of_row[members[is_owned]] = np.flatnonzero(is_owned)
    blocks = torch.from_numpy(cloud.gather_blocks(slice(None)))
    return Inputs(
        network.build_inputs(blocks[..., :3].contiguous(), blocks[..., 3:].contiguous()),
        torch.from_numpy(point_of_row[members]),
        torch.from_numpy(output_of_row[row_of_point]),
    )


def _build_input(
    scan: Scan, spec: ModelSpec, orientation: Orientation, category: str | None
) -> tuple[NetworkInput, np.ndarray]:
    """With each point's row in the input, or -1."""
    if spec.task != "scene":
        finite = scan.find_finite()
        row_of_point = np.full(len(scan), -1)
        row_of_point[finite] = np.arange(len(finite))
        index = spec.get_category_index(category) if spec.categories else 0
        return build_shape_input(scan.take(finite), orientation.rotation, spec, index), row_of_point
    voxels = voxelize(scan.xyz, fit_ground_plane(scan, orientation, spec.voxel).pose, spec.voxel)
    if not len(voxels.xyz):
        raise InputError("the scan has no usable point")
    cloud = build_scene_input(scan, voxels, spec)
    return cloud, cloud.find_point_rows(voxels)
