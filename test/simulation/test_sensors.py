import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from cloudattention_core.simulation.library import load_library
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.scene import Material, Scene
from cloudattention_core.simulation.views import SENSOR_TYPES, draw_sensor, simulate_view
from support.commands import run_command
from support.drives import make_pose
from support.scenes import WALL, add_block


@given(st.sampled_from([1, 16, 17, 256, 300, 4200]), st.integers(0, 99))
def test_a_ray_meets_the_nearest_triangle_of_all(face_count, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-2, 2, (face_count, 1, 3)) + rng.normal(0, 0.4, (face_count, 3, 3))
    mesh = Mesh(corners.reshape(-1, 3), np.arange(3 * face_count).reshape(-1, 3))
    scene = Scene()
    scene.add(mesh, Material(1, 0.5), mesh.vertices.min(axis=0) + mesh.size / 2, mesh.size)
    origin = np.array([6.0, 1, 0])
    rays = trimesh.unitize(corners[rng.integers(face_count, size=20)].mean(axis=1) - origin)
    hits, sweep = cast_rays(scene, origin, rays, np.full(20, np.inf), 0, rng)
    assert len(hits) == 20
    for ray, xyz in zip(rays, sweep.xyz, strict=True):
        edges = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        matrices = np.stack([*edges, np.tile(-ray, (face_count, 1))], axis=2)
        u, v, distance = np.linalg.solve(matrices, (origin - corners[:, 0])[..., None])[..., 0].T
        expected = distance[(u >= 0) & (v >= 0) & (u + v <= 1)].min()
        assert np.linalg.norm(xyz) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("sensor_type", SENSOR_TYPES["indoor"])
def test_each_sensor_measures_a_wall_at_its_distance_with_noise(sensor_type):
    rng = np.random.default_rng(0)
    scene = add_block(Scene(), WALL, (-3, 3), (3, 4), (-3, 3))
    sweep = draw_sensor(rng, sensor_type).capture(scene, make_pose(yaw=90), rng)
    assert np.median(sweep.xyz[:, 0]) == pytest.approx(3, abs=0.02)
    assert 0.001 < sweep.xyz[:, 0].std() < 0.05


@pytest.mark.parametrize(
    ("domain", "labels"), [("indoor", {1, 2, 7, 8, 13}), ("outdoor", {10, 30, 40, 48, 72})]
)
def test_views_hold_the_main_classes_and_repeat(domain, labels):
    views = [simulate_view(domain, seed, load_library()) for seed in (*range(12), 0)]
    assert labels <= set(np.concatenate([label & 0xFFFF for _, label in views]).tolist())
    np.testing.assert_array_equal(views[0][0].xyz, views[-1][0].xyz)


def test_held_out_meshes_are_not_trained_on():
    train, held_out = (
        {
            asset.name
            for asset in load_library().select_split(flag).assets
            if asset.category == "standing person"
        }
        for flag in (False, True)
    )
    assert held_out
    assert train.isdisjoint(held_out)


def test_simulated_scans_can_be_scored(tmp_path, capsys):
    assert run_command(f"simulate indoor -o {tmp_path} --count 20") == 0
    assert len(list(tmp_path.glob("train/*.ply"))) == 19
    assert run_command(f"evaluate indoor --data {tmp_path} --set data.layout=simulated") == 0
    assert "wall" in capsys.readouterr().out
