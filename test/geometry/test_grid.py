"""Voxels, blocks and clusters, against brute force."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from cloudattention_core.geometry.blocks import partition_by_column, partition_by_median
from cloudattention_core.geometry.clustering import label_clusters
from cloudattention_core.geometry.grid_hash import (
    STEP_X,
    STEP_Y,
    compute_column_extremes,
    compute_opened_floor,
    sort_cells,
)
from cloudattention_core.geometry.voxels import voxelize


@st.composite
def generate_clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    scale = draw(st.sampled_from([(3, 3, 1), (9, 0, 0), (0, 0, 0)]))
    return (0.05 + rng.normal(size=(draw(st.integers(1, 600)), 3)) * scale).astype(np.float32)


def have_same_groups(a, b):
    return np.array_equal(a[:, None] == a, b[:, None] == b)


@given(generate_clouds())
def test_a_voxel_is_the_centroid_of_its_cube(xyz):
    voxels = voxelize(xyz, np.eye(4), 0.5)
    cubes = np.unique(np.floor(xyz / 0.5 + (0, 0, 0.5)), axis=0, return_inverse=True)[1].ravel()
    assert have_same_groups(voxels.voxel_of, cubes)
    centroids = [xyz[voxels.voxel_of == i].mean(axis=0) for i in range(len(voxels.xyz))]
    np.testing.assert_allclose(voxels.xyz, centroids, atol=1e-4)


def test_a_cloud_of_many_cells_keeps_them_distinct():
    xyz = np.random.default_rng(0).integers(1, 70, (300_000, 3)) + 0.25
    voxels = voxelize(xyz, np.eye(4), 1)
    assert len(voxels.xyz) == len(np.unique(xyz, axis=0))
    assert (voxels.xyz[voxels.voxel_of] == xyz).all()


def test_misses_get_no_voxel():
    xyz = np.array([[1, 1, 1], [np.nan, 1, 1], [0, 0, 0], [1, -np.inf, 1], [1e30, 0, 0]])
    assert voxelize(xyz, np.eye(4), 0.2).voxel_of.tolist() == [0, -1, -1, -1, -1]


@given(generate_clouds(), st.sampled_from([16, 100]), st.booleans())
def test_every_point_belongs_to_exactly_one_full_block(xyz, size, columns):
    members, owned = (
        partition_by_column(xyz, size, 2.0) if columns else partition_by_median(xyz, size, 0.1)
    )
    assert members.shape == (len(owned), size)
    assert members.min() >= 0
    assert members.max() < len(xyz)
    own = np.concatenate([row[:count] for row, count in zip(members, owned, strict=True)])
    assert sorted(own) == list(range(len(xyz)))


def test_a_blocks_context_lies_next_to_it():
    xyz = np.zeros((200, 3), np.float32)
    xyz[:, 0] = np.arange(200)
    members, _ = partition_by_median(xyz, 120, 0.1)
    assert [sorted(row) for row in members] == [list(range(120)), list(range(80, 200))]


@given(generate_clouds())
def test_clusters_are_connected_components(xyz):
    steps = xyz[:, None].astype(float) - xyz
    linked = (np.hypot(steps[..., 0], steps[..., 1]) <= 0.4) & (abs(steps[..., 2]) <= 0.8)
    assert have_same_groups(label_clusters(xyz, 0.4, 0.8), connected_components(linked)[1])


@given(generate_clouds())
def test_column_extremes_and_the_opened_floor(xyz):
    column = np.floor(xyz[:, :2])
    cell_distance = abs(column[:, None] - column).max(axis=2)
    floor, top = compute_column_extremes(xyz, 1.0, np.zeros(len(xyz), bool))
    np.testing.assert_array_equal(
        floor, np.where(cell_distance <= 1, xyz[:, 2], np.inf).min(axis=1)
    )
    np.testing.assert_array_equal(top, np.where(cell_distance == 0, xyz[:, 2], -np.inf).max(axis=1))
    eroded = np.where(cell_distance <= 2, xyz[:, 2], np.inf).min(axis=1)
    np.testing.assert_array_equal(
        compute_opened_floor(xyz, 1.0), np.where(cell_distance <= 2, eroded, -np.inf).max(axis=1)
    )


@given(st.integers(0, 999), st.integers(0, 500), st.sampled_from([3, 300, 10**6]))
def test_cells_are_sorted_by_their_keys(seed, count, extent):
    cells = np.random.default_rng(seed).integers(-extent, extent, (count, 3)) + 2**20
    keys = np.unique(cells @ (STEP_X, STEP_Y, 1))[::-1].copy()
    np.testing.assert_array_equal(sort_cells(keys), np.argsort(keys))
