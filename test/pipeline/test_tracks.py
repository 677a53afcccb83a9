"""Tracks of simulated objects, through `SceneStream`."""

import numpy as np
import pytest

from cloudattention_core import InputError
from cloudattention_core.pipeline.scene_stream import SceneStream
from cloudattention_core.simulation.scene import BOX, Material
from support.drives import Robot, create_stream, make_pose
from support.scenes import TARGET, WALL, add_block, create_floor


def create_yard(position, category=None, size=(0.8, 0.5, 0.7), yaw=0.0):
    """With a cart, or else one of the library's meshes."""
    scene = add_block(create_floor(), WALL, (25, 26), (-30, 30), (0, 4))
    mesh = scene.library.draw(np.random.default_rng(0), category) if category else BOX
    scene.stand(mesh, Material(TARGET, 0.3), (*position, 0), size, yaw)
    return scene


def find_track(tracks, position):
    distances = np.hypot(tracks["x"] - position[0], tracks["y"] - position[1])
    assert distances.min() < 2
    return tracks[distances.argmin()]


@pytest.mark.parametrize("turn_rate", [0, 25])
@pytest.mark.parametrize(("sensor", "height"), [("16 beams", 0.6), ("64 beams", 1.2)])
@pytest.mark.parametrize(
    ("start", "velocity", "shape", "tolerance"),
    [
        ((4, -1), (0.5, 0.866), {"yaw": 1.05}, 0.3),
        ((15, 4), (-8, 0), {"category": "car", "size": (4.4, 1.8, 1.5)}, 0.7),
    ],
    ids=["cart", "car"],
)
def test_velocity_converges(start, velocity, shape, tolerance, sensor, height, turn_rate):
    robot = Robot(sensor, height)
    for time in np.arange(15) / 10:
        position = start + time * np.array(velocity)
        odometry = make_pose(x=time * turn_rate / 50, yaw=turn_rate * time)
        tracks = robot.scan(create_yard(position, **shape), time, odometry).tracks
    track = find_track(tracks, position)
    assert track["moving"]
    assert np.hypot(track["vx"] - velocity[0], track["vy"] - velocity[1]) < tolerance


def test_a_parked_car_does_not_move_while_the_robot_passes_it():
    robot = Robot("32 beams", 1.2)
    scene = create_yard((8, 4), "car", (4.4, 1.8, 1.5))
    add_block(scene, WALL, (2, 5), (2, 2.2), (0, 2.6))
    for time in np.arange(25) / 10:
        tracks = robot.scan(scene, time, make_pose(x=5 * time)).tracks
        assert not tracks["moving"].any()
    assert find_track(tracks, (8, 4))["age"] > 1


def test_an_object_keeps_its_id_from_one_sensor_to_the_next():
    stream = create_stream("outdoor")
    sensors = [Robot("rosette", 0.8, yaw=yaw, stream=stream) for yaw in (0, 65)]
    track_ids = set()
    for time in np.arange(30) / 10:
        position = 5 * np.array([np.cos(0.35 * time), np.sin(0.35 * time)])
        scene = create_yard(position, "standing person", (0.5, 0.55, 1.75))
        for delay, sensor in zip((0, 0.02), sensors, strict=True):
            tracks = sensor.scan(scene, time + delay).tracks
        if time > 0.3:
            track_ids.add(find_track(tracks, position)["instance_id"])
    assert TARGET not in sensors[0].labels
    assert len(track_ids) == 1


def test_without_odometry_tracks_are_in_the_sensors_own_axes():
    robot = Robot("64 beams", 1.2)
    stream = SceneStream("outdoor", ["tracks"], device="cpu", up="-z")
    for time in np.arange(10) / 10:
        sweep = robot.sensor.capture(create_yard((5, time + 1)), robot.mount, robot.rng)
        result = stream(sweep.xyz * (1, -1, -1), time=time)
    track = find_track(result.tracks, (5, -1.9))
    assert track["vy"] == pytest.approx(-1, abs=0.3)
    assert track["z"] == pytest.approx(0.85, abs=0.2)
    assert result.costmap is None


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"time": float("nan")}, "time must be"),
        ({"time": 0, "odometry": np.eye(4)}, "needs mount"),
        ({"time": 0, "mount": np.eye(3)}, "4 x 4"),
        ({"time": 0, "mount": 2 * np.eye(4)}, "4 x 4"),
    ],
)
def test_invalid_arguments_are_named(sweep, arguments, reason):
    with pytest.raises(InputError, match=reason):
        create_stream("outdoor")(sweep.xyz, **arguments)
