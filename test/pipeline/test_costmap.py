"""The costmap of simulated terrain, through `SceneStream`."""

import numpy as np
import pytest

from cloudattention_core import InputError
from cloudattention_core.pipeline.scene_stream import SceneStream
from cloudattention_core.simulation.scene import Material
from support.drives import Robot, get_costs, make_pose
from support.scenes import TARGET, add_block, create_floor
from support.terrain import EDGE_X, create_terrain, list_visible_edge

MOUNTS = [
    ("16 beams", 0.7),
    ("32 beams", 0.4),
    ("64 beams", 1.0),
    ("rosette", 0.8),
    ("dome", 0.8),
    ("stereo", 0.8),
    ("time of flight", 1.4),
]
LETHAL, UNKNOWN = 100, -1


@pytest.mark.parametrize(("sensor", "height"), MOUNTS)
@pytest.mark.parametrize("terrain", ["dock", "stairs down", "curb up", "curb down"])
def test_an_edge_is_lethal(terrain, sensor, height):
    robot = Robot(sensor, height)
    grid = robot.scan(create_terrain(terrain), 0, make_pose(yaw=12)).costmap
    is_lethal = [(get_costs(grid, cells) == LETHAL).any() for cells in list_visible_edge(robot)]
    assert np.mean(is_lethal) >= 0.95


@pytest.mark.parametrize(("sensor", "height"), MOUNTS)
@pytest.mark.parametrize("terrain", ["flat", "ramp up", "ramp down"])
def test_a_floor_and_a_ramp_are_free(terrain, sensor, height):
    robot = Robot(sensor, height)
    grid = robot.scan(create_terrain(terrain), 0).costmap
    costs = get_costs(grid, robot.xyz[np.hypot(*robot.xyz.T[:2]) < 4])
    assert np.mean((costs >= 0) & (costs < LETHAL)) >= 0.95


@pytest.mark.parametrize(("sensor", "height"), [("rosette", 1.4), ("dome", 0.8)])
@pytest.mark.parametrize("terrain", ["dock", "stairs down", "ramp up"])
def test_the_floor_before_an_edge_is_free(terrain, sensor, height):
    robot = Robot(sensor, height)
    grid = robot.scan(create_terrain(terrain), 0, make_pose(yaw=12)).costmap
    floor = robot.xyz[(robot.xyz[:, 0] < EDGE_X - 0.3) & (np.hypot(*robot.xyz.T[:2]) < 4)]
    assert np.mean(get_costs(grid, floor) == LETHAL) < 0.05


def test_a_curb_under_max_step_is_free():
    stream = SceneStream("outdoor", device="cpu", costmap={"max_step": 0.19})
    robot = Robot("64 beams", 1.0, stream=stream)
    grid = robot.scan(create_terrain("curb down"), 0).costmap
    assert LETHAL not in get_costs(grid, [(EDGE_X + offset, 0) for offset in (-0.2, -0.1, 0, 0.1)])


def test_a_shadow_and_a_dark_patch_are_unknown():
    robot = Robot("64 beams", 0.8)
    scene = add_block(create_floor(), TARGET, (2, 2.4), (-0.5, 0.5), (0, 0.5))
    grid = robot.scan(
        scene, 0, is_dark=lambda xyz: np.hypot(xyz[:, 0], xyz[:, 1] - 3.5) < 1
    ).costmap
    assert get_costs(grid, (2.05, 0)) == LETHAL
    assert (get_costs(grid, [(x, 0) for x in np.arange(2.7, 6, 0.1)]) == UNKNOWN).all()
    assert (get_costs(grid, [(0, y) for y in np.arange(2.7, 4.3, 0.1)]) == UNKNOWN).all()


@pytest.mark.parametrize(("sensor", "height"), MOUNTS)
def test_a_person_leaves_no_trail(sensor, height):
    robot = Robot(sensor, height)
    for time in np.arange(22) / 10:
        scene = create_floor()
        person = scene.library.draw(np.random.default_rng(1), "standing person")
        scene.stand(
            person, Material(TARGET, 0.3), (5, 1.2 * time - 1.5, 0), (0.5, 0.55, 1.75), 1.57
        )
        grid = robot.scan(scene, time).costmap
    cells = np.mgrid[4.4:5.6:0.1, -2.2:1.5:0.1].reshape(2, -1).T
    lethal_y = cells[get_costs(grid, cells) == LETHAL, 1]
    assert lethal_y.max() > 0.8
    assert lethal_y.min() > -0.5  # where the person's back was a second ago


def test_a_low_box_stays_lethal_in_the_blind_zone_and_the_grid_follows_the_robot():
    robot = Robot("16 beams", 0.7)
    scene = add_block(create_floor(), TARGET, (6, 6.35), (-0.2, 0.2), (0, 0.25))
    for time in np.arange(26) / 10:
        grid = robot.scan(scene, time, make_pose(x=2 * time)).costmap
    assert TARGET not in robot.labels
    assert LETHAL in get_costs(grid, [(5.95, 0), (6.05, 0)])
    assert grid.origin[0, 3] == pytest.approx(5 - 15, abs=1)


@pytest.mark.parametrize(("max_height", "is_lethal"), [(1.0, False), (2.0, True)])
def test_the_robot_passes_under_what_is_above_max_height(max_height, is_lethal):
    robot = Robot(
        "64 beams", 1.0, stream=SceneStream("outdoor", costmap={"max_height": max_height})
    )
    grid = robot.scan(add_block(create_floor(), TARGET, (4, 5), (-2, 2), (1.3, 1.6)), 0).costmap
    assert (LETHAL in get_costs(grid, [(3.95, 0), (4.05, 0)])) == is_lethal


def test_each_ground_class_has_its_cost(sweep):
    costs = {"road": 7, "sidewalk": 30, "terrain": 99}
    stream = SceneStream(
        "outdoor", costmap={"costs": [f"{name} = {c}" for name, c in costs.items()]}
    )
    result = stream(sweep.xyz, sweep.intensity, time=0)
    is_near = np.hypot(*sweep.xyz.T[:2]) < 14
    for name in ("road", "sidewalk"):
        points = sweep.xyz[is_near & (result.class_id == stream.class_names.index(name))]
        assert np.median(get_costs(result.costmap, points)) == costs[name]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"costs": ["road"]}, "CLASS=COST"),
        ({"costs": ["road=101"]}, "from 0 to 100"),
        ({"costs": ["vehicle=5"]}, "no ground class"),
        ({"size": 400, "resolution": 0.01}, "2000 cells"),
    ],
)
def test_invalid_settings_are_named(settings, reason):
    with pytest.raises(InputError, match=reason):
        SceneStream("outdoor", costmap=settings)
