import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.perception.boxes import fit_box, fit_object_box
from cloudattention_core.perception.instances import split_cluster
from cloudattention_core.perception.objects import detect_objects
from cloudattention_core.preprocessing.ground_plane import Ground
from cloudattention_core.runtime.model_runner import Prediction
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.scene import Material, Scene

CAR_FOOTPRINT = (4.0, 1.7)
ALONG = np.linspace(0, 1, 30)[:, None]


@given(st.floats(0, 360))
def test_a_box_follows_the_two_sides_that_a_lidar_sees(yaw):
    expected = Rotation.from_euler("z", yaw, degrees=True)
    xyz = expected.apply(np.concatenate([ALONG * (4.5, 0, 1.5), ALONG * (0, 1.8, 0)]))
    box = fit_box(xyz.astype(np.float32), 0.2)
    np.testing.assert_allclose(box.size, (4.6, 1.9, 1.6), atol=0.1)
    np.testing.assert_allclose(box.center, expected.apply((2.25, 0.9, 0.75)), atol=0.1)
    assert abs(box.rotation[:, 0] @ expected.apply((1, 0, 0))) > 0.999
    assert np.linalg.det(box.rotation) > 0


@pytest.mark.parametrize(
    ("face_width", "expected_x"), [(1.6, 11.95), (3.9, 10.8)], ids=["rear", "side"]
)
@given(st.floats(0, 360))
def test_a_cars_box_grows_behind_the_face_that_is_seen(face_width, expected_x, bearing):
    rotation = Rotation.from_euler("z", bearing, degrees=True)
    xyz = rotation.apply((ALONG - 0.5) * (0, face_width, 1.4) + (10, 0, 0.7)).astype(np.float32)
    box = fit_object_box(xyz, 0.2, CAR_FOOTPRINT, np.zeros(3))
    np.testing.assert_allclose(box.size[:2], CAR_FOOTPRINT, atol=0.05)
    np.testing.assert_allclose(rotation.inv().apply(box.center)[:2], (expected_x, 0), atol=0.1)


def detect_vehicles(xyz, probability=0.9):
    spec = read_checkpoint("outdoor")[0].model
    voxels = voxelize(xyz, np.eye(4), spec.voxel)
    values = spec.class_names.index("vehicle"), probability, 0.0
    prediction = Prediction(*(np.full(len(voxels.xyz), value) for value in values))
    return detect_objects(voxels, prediction, Ground(np.eye(4), found=True), spec)[0]


@pytest.mark.parametrize(("roof_x", "expected_count"), [(12, 1), (16, 2)])
def test_a_roof_seen_apart_from_the_rear_joins_its_car(roof_x, expected_count):
    rear = np.mgrid[10:10.1, -0.8:0.8:0.05, 0.3:1.1:0.05].reshape(3, -1).T
    roof = np.mgrid[0:0.6:0.05, -0.5:0.5:0.05, 1.5:1.6].reshape(3, -1).T + np.array([roof_x, 0, 0])
    vehicles = detect_vehicles(np.concatenate([rear, roof]))
    assert len(vehicles) == expected_count
    assert sum(vehicle.points for vehicle in vehicles) == len(rear) + len(roof)


@pytest.mark.parametrize(("points_per_voxel", "expected_count"), [(1, 0), (20, 1)])
def test_a_doubtful_cluster_needs_many_points(points_per_voxel, expected_count):
    xyz = np.mgrid[10:10.1, 0.1:1:0.2, 0.4:0.7:0.2].reshape(3, -1).T
    assert len(detect_vehicles(xyz.repeat(points_per_voxel, axis=0), 0.65)) == expected_count


@pytest.mark.parametrize("voxel", [0.06, 0.2])
@pytest.mark.parametrize(
    ("category", "count"), [("standing", 1), ("standing", 2), ("standing", 3), ("lying", 1)]
)
def test_people_side_by_side_come_apart_and_one_stays_whole(category, count, voxel):
    correct_count = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        scene = Scene()
        for i in range(count):
            scene.add_asset(rng, f"{category} person", Material(1, 0.3), (4, 0.65 * i, 0), np.pi)
        sweep = Lidar(64, 1024, -22, 22, 1.0).sweep(scene)
        correct_count += (
            len(set(split_cluster(voxelize(sweep.xyz, np.eye(4), voxel).xyz, 0.45))) == count
        )
    assert correct_count >= 8
