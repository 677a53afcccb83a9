"""What ~/obstacles keeps, through the whole pipeline."""

import math

import numpy as np
import pytest

from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.scene import BOX, ELLIPSOID, Material, Scene
from cloudattention_core.simulation.street import generate_street
from support.pipelines import find_obstacles
from support.scenes import (
    GROUND,
    TARGET,
    WALL,
    add_block,
    create_floor,
    make_pose,
    render_depth_frame,
    scan_room,
)

SENSORS = {16: (1800, -15, 15), 32: (1100, -30, 10)}
GROUND_LABELS = (40, 44, 48, 72)


def add_low_object(scene, rng, label, distance, azimuth):
    """A 35 cm crate or a lying person, of torso, legs and head."""
    position = distance * np.array([math.cos(azimuth), math.sin(azimuth), 0])
    yaw = rng.uniform(0, 2 * math.pi)
    material = Material(label, rng.uniform(0.1, 0.4), 0.005)
    if label % 2:
        scene.add(BOX, material, np.add(position, (0, 0, 0.175)), (0.35, 0.35, 0.35), yaw)
        return
    for offset, size in (
        (0.3, (0.8, 0.48, 0.28)),
        (-0.45, (1.0, 0.36, 0.2)),
        (0.8, (0.24, 0.2, 0.22)),
    ):
        center = position + np.array([offset * math.cos(yaw), offset * math.sin(yaw), size[2] / 2])
        scene.add(ELLIPSOID, material, center, size, yaw)


@pytest.mark.parametrize("beams", SENSORS)
def test_lying_people_and_crates_are_kept(beams):
    visible_count = 0
    for seed in range(60):
        rng = np.random.default_rng([beams, seed])
        scene = generate_street(seed) if seed % 3 else create_floor()
        for i in range(4):
            azimuth = i // 2 * math.pi + (-1) ** i * rng.uniform(0.06, 0.12)
            add_low_object(scene, rng, 100 + i, rng.uniform(4, 14), azimuth)
        height = rng.choice([0.425, 0.7, 1.2, 1.8])
        sweep = Lidar(beams, *SENSORS[beams], height).sweep(scene, seed=seed)
        pose = make_pose(height) if seed % 2 else None
        is_kept, _ = find_obstacles(sweep.xyz, pose, sweep.intensity, model="outdoor")
        for label in range(100, 104):
            is_raised = (sweep.label == label) & (sweep.xyz[:, 2] + height > 0.12)
            if is_raised.sum() >= 5:
                visible_count += 1
                assert is_kept[is_raised].mean() >= 0.6, (seed, label)
    assert visible_count >= 100


@pytest.mark.parametrize("distance", [5, 8, 12])
def test_a_15_cm_box_on_the_road_is_kept(distance):
    scene = generate_street(5)
    scene.add(BOX, Material(99, 0.25), (distance, 0.2, 0.075), (0.3, 0.3, 0.15))
    sweep = Lidar().sweep(scene)
    is_kept, _ = find_obstacles(sweep.xyz, intensity=sweep.intensity)
    assert is_kept[(sweep.label == 99) & (sweep.xyz[:, 2] > 0.1 - 1.73)].mean() > 0.95


@pytest.mark.parametrize("is_wet", [False, True])
@pytest.mark.parametrize("lidar", [Lidar(), Lidar(16, 1800, -15, 15, 0.7)], ids=["64", "16"])
def test_a_streets_ground_is_removed(lidar, is_wet):
    kept_fractions = []
    for seed in range(4):
        sweep = lidar.sweep(generate_street(seed))
        rng = np.random.default_rng(seed)
        is_reflected = is_wet & (sweep.label == 40) & (rng.random(len(sweep.xyz)) < 0.02)
        xyz = sweep.xyz * np.where(is_reflected, rng.uniform(1.2, 2, len(sweep.xyz)), 1)[:, None]
        is_kept, _ = find_obstacles(xyz, make_pose(lidar.height), sweep.intensity)
        kept_fractions.append(is_kept[np.isin(sweep.label, GROUND_LABELS)].mean())
    assert np.mean(kept_fractions) <= 0.05


@pytest.mark.parametrize("height", [0.3, 0.425, 1.0])
def test_a_bare_floor_is_removed(height):
    sweep = Lidar(16, 1800, -15, 15, height).sweep(create_floor())
    assert find_obstacles(sweep.xyz)[0].mean() <= 0.05


def test_a_can_is_kept_and_the_floor_around_it_is_removed():
    sweep = scan_room()
    is_kept, _ = find_obstacles(sweep.xyz)
    assert is_kept[(sweep.label == TARGET) & (sweep.xyz[:, 2] > 0.05 - 1.2)].all()
    assert is_kept[sweep.label == GROUND].mean() < 0.05


def test_everything_is_kept_without_ground_in_view():
    assert find_obstacles(scan_room(lowest=-12).xyz)[0].all()


@pytest.mark.parametrize("top", [0.3, 0.5, 0.75])
def test_a_table_or_bed_that_fills_the_view_is_kept(top):
    scene = add_block(create_floor(), TARGET, (0.1, 4), (-3, 3), (0, top))
    xyz, labels, pose = render_depth_frame(scene, 1.3, 50)
    assert find_obstacles(xyz, pose)[0][labels == TARGET].all()


def test_a_steep_bank_that_fills_the_view_is_kept():
    scene = Scene()
    scene.add(BOX, Material(TARGET, 0.3), (0.6, 0, -0.01), (12, 12, 0.02), pitch=math.radians(-30))
    xyz, labels, pose = render_depth_frame(scene, 1.0, 10)
    assert find_obstacles(xyz, pose)[0][labels == TARGET].mean() > 0.99


def test_a_gentle_ramp_is_removed():
    scene = create_floor()
    scene.add(BOX, Material(TARGET, 0.25), (4, 0, -0.01), (20, 8, 0.02), pitch=math.radians(-5))
    sweep = Lidar(64, 1024, -25, 5, 1.2).sweep(scene)
    is_kept, _ = find_obstacles(sweep.xyz, make_pose(1.2), sweep.intensity)
    assert is_kept[sweep.label == TARGET].mean() < 0.05


@pytest.mark.parametrize("has_tf", [True, False])
@pytest.mark.parametrize("edge", [3, 5])
def test_the_ground_under_a_dock_is_kept(edge, has_tf):
    scene = add_block(Scene(), GROUND, (-30, edge), (-30, 30), (-1.2, 0))
    add_block(scene, TARGET, (edge, 60), (-30, 30), (-2, -1.2))
    sweep = Lidar(32, 1100, -30, 10, 1.0).sweep(scene)
    is_kept, _ = find_obstacles(sweep.xyz, make_pose(1.0) if has_tf else None)
    assert is_kept[sweep.label == TARGET].mean() > 0.99
    assert is_kept[sweep.label == GROUND].mean() < 0.05


@pytest.mark.parametrize("edge", [0.0, 0.2, 0.4, 0.7, 1.0])
def test_stairs_going_down_are_kept(edge):
    scene = add_block(Scene(), GROUND, (-5, edge), (-3, 3), (-3, 0))
    for step in range(1, 9):
        end = edge + 0.3 * step if step < 8 else 9
        add_block(scene, TARGET if step > 1 else WALL, (edge, end), (-3, 3), (-3, -0.17 * step))
    xyz, labels, pose = render_depth_frame(scene, 1.4, 45)
    assert find_obstacles(xyz, pose)[0][labels == TARGET].mean() > 0.99


def test_the_floor_is_removed_under_a_legged_robots_base():
    sweep = scan_room()
    is_kept, _ = find_obstacles(sweep.xyz, make_pose(1.2 - 0.45))
    assert is_kept[sweep.label == GROUND].mean() < 0.05


def test_a_wall_before_a_camera_without_tf_is_kept_and_the_cause_is_named():
    scene = add_block(create_floor(), WALL, (0.5, 1), (-5, 5), (0, 3))
    xyz, _, _ = render_depth_frame(scene, 1.0, 0)
    is_kept, result = find_obstacles(xyz)
    assert is_kept.all()
    assert "optical frame" in result.warnings[-1]


@pytest.mark.parametrize("lidar", [Lidar(), Lidar(16, 1800, -15, 15, 0.7)], ids=["64", "16"])
@pytest.mark.parametrize("seed", range(3))
def test_an_inverted_lidar_without_tf_keeps_everything_and_the_cause_is_named(lidar, seed):
    is_kept, result = find_obstacles(lidar.sweep(generate_street(seed)).xyz * (1, -1, -1))
    assert is_kept.all()
    assert "upside down" in result.warnings[-1]
