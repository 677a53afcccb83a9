import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.preprocessing.network_input import build_scene_input, transform_normals
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.street import generate_street
from cloudattention_core.spec.card import SceneRule
from cloudattention_core.training.augmentation.transforms import draw_linear_transform
from cloudattention_core.training.recipe import Augmentation
from support.pipelines import load_models
from support.scenes import GROUND, TARGET, WALL, add_block, create_floor, make_pose


def test_each_story_is_labeled_as_the_lowest_is():
    scene = create_floor()
    for side in (-1, 1):
        add_block(scene, WALL, sorted((3 * side, 4 * side)), (-4, 4), (0, 2.7))
        add_block(scene, WALL, (-4, 4), sorted((2.5 * side, 3.5 * side)), (0, 2.7))
    add_block(scene, TARGET, (-4, 4), (-4, 4), (2.7, 2.9))
    sweep = Lidar(200, 500, -85, 85, 1.3, noise=0.003).sweep(scene)
    xyz = np.concatenate([sweep.xyz + np.float32([0, 0, 3.1 * story]) for story in range(3)])
    class_id = load_models("indoor").segmenters[0](xyz).class_id.reshape(3, -1)
    assert (class_id[:, sweep.label == GROUND] == 1).mean(axis=1).min() > 0.95
    assert (class_id[:, sweep.label == TARGET] == 0).mean(axis=1).min() > 0.9


@given(st.integers(0, 99))
def test_normals_stay_perpendicular_to_a_scaled_surface(seed):
    rng = np.random.default_rng(seed)
    tangents = rng.normal(size=(2, 3))
    matrix = draw_linear_transform(rng, Augmentation(scale=0.5, tilt=30))
    [normal] = transform_normals(np.cross(*tangents)[None], matrix)
    np.testing.assert_allclose(tangents @ matrix.T @ normal, 0, atol=1e-9)
    assert np.linalg.norm(normal) == pytest.approx(1)


def test_coarsening_merges_flat_ground_and_keeps_people(outdoor):
    sweep = Lidar().sweep(generate_street(3))
    scan = Scan(sweep.xyz)
    voxels = voxelize(scan.xyz, make_pose(1.73), 0.2)
    spec = outdoor.spec.model_copy(update={"scene": SceneRule(voxel=0.2, coarsen=True)})
    merged = voxels.to_points(build_scene_input(scan, voxels, spec).point_of_voxel, -1)
    is_near = np.linalg.norm(sweep.xyz, axis=1) < 15

    def measure_ratio(label):
        selected = is_near & (sweep.label & 0xFFFF == label)
        return len(set(merged[selected])) / len(set(voxels.voxel_of[selected]))

    assert measure_ratio(40) < 0.5
    assert measure_ratio(30) > 0.95
