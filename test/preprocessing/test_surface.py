import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cloudattention_core.preprocessing.network_input import build_shape_input
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.preprocessing.surface import estimate_surface
from cloudattention_core.training.recipe_file import load_recipe

SQUARE = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 0), (1000, 3))


@given(st.floats(0, 360), st.floats(0, 180), st.floats(0.1, 10))
def test_the_covariance_holds_a_planes_normal_at_any_scale(yaw, tilt, scale):
    rotation = Rotation.from_euler("xz", [tilt, yaw], degrees=True)
    xyz = (scale * rotation.apply(SQUARE)).astype(np.float32)
    xx, yy, zz, xy, xz, yz = estimate_surface(xyz, xyz)[:6] / 4
    covariances = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]).T + np.eye(3) / 3
    np.testing.assert_allclose(covariances @ rotation.apply((0, 0, 1)), 0, atol=1e-3)


def test_the_offset_points_inwards_from_an_edge():
    xyz = SQUARE.astype(np.float32)
    x_offset = estimate_surface(xyz, xyz)[6]
    assert x_offset[xyz[:, 0] > 0.97].mean() < -0.5
    assert abs(x_offset[np.abs(xyz[:, 0]) < 0.5].mean()) < 0.1


@pytest.mark.parametrize("recipe", ["shapes", "parts"])
@pytest.mark.parametrize("point_count", [2, 300, 20_000])
def test_a_shape_of_any_point_count_gets_the_surface(recipe, point_count):
    spec = load_recipe(recipe, ["model.features=[position, surface]"]).model
    xyz = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 0), (point_count, 3))
    blocks = build_shape_input(Scan.from_arrays(xyz), np.eye(3), spec).gather_blocks(slice(None))
    assert np.isfinite(blocks).all()
    np.testing.assert_allclose(blocks[..., 3 + 3 + 2], -4 / 3, atol=1e-4)  # no variance along z
