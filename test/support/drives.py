"""A robot that carries simulated sensors through a changing scene, into a `SceneStream`."""

import copy
import functools

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.topic import TF_STATIC_TOPIC, Message, Topic
from cloudattention_core.pipeline.scene_stream import SceneStream
from cloudattention_core.simulation.depth_camera import DepthCamera
from cloudattention_core.simulation.lidar import DomeLidar, Lidar, RosetteLidar
from cloudattention_core.simulation.scene import Material
from cloudattention_core.state.transform_history import TransformHistory
from support.clouds import serialize_points
from support.pipelines import create_pipeline
from support.scenes import TARGET, create_floor

WALK_SCANS = 35

# Each with the degrees by which it looks down.
SENSORS = {
    "16 beams": (Lidar(16, 1800, -15, 15, noise=0.01), 0),
    "32 beams": (Lidar(32, 1100, -30, 10, noise=0.01), 0),
    "64 beams": (Lidar(64, 1024, -22, 22, noise=0.01), 0),
    "rosette": (RosetteLidar(noise=0.01), 10),
    "dome": (DomeLidar(noise=0.01), 20),
    "stereo": (DepthCamera(320, 200, 85, 0.095, noise=0.001), 15),
    "time of flight": (DepthCamera(256, 224, 75), 15),
}


def make_pose(x=0.0, y=0.0, z=0.0, yaw=0.0, pitch=0.0):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZY", [yaw, pitch], degrees=True).as_matrix()
    pose[:3, 3] = x, y, z
    return pose


@functools.cache
def _load_stream(model):
    return SceneStream(model, device="cpu")


class Robot:
    def __init__(self, sensor_name, height, model="outdoor", yaw=0.0, stream=None):
        self.sensor, pitch = SENSORS[sensor_name]
        self.mount = make_pose(z=height, yaw=yaw, pitch=pitch)
        self.stream = stream or create_stream(model)
        self.frame = f"{sensor_name} at {yaw}"
        self.rng = np.random.default_rng(0)

    def scan(self, scene, time, odometry=None, is_dark=None):
        """Returns the result. `xyz` and `labels` then hold the scan, in the scene's frame."""
        odometry = np.eye(4) if odometry is None else odometry
        pose = odometry @ self.mount
        sweep = self.sensor.capture(scene, pose, self.rng)
        if is_dark:
            sweep = sweep.take(np.flatnonzero(~is_dark(sweep.xyz @ pose[:3, :3].T + pose[:3, 3])))
        self.xyz, self.labels = sweep.xyz @ pose[:3, :3].T + pose[:3, 3], sweep.label
        return self.stream(
            sweep.xyz, time=time, mount=self.mount, odometry=odometry, sensor=self.frame
        )


def create_stream(model):
    """A new stream over models that are already loaded."""
    stream = copy.copy(_load_stream(model))
    stream._transforms = TransformHistory()
    stream._pipeline = create_pipeline(transforms=stream._transforms, model=model)
    return stream


def get_costs(grid, xy):
    """Of the cells that hold these points."""
    column, row = ((np.atleast_2d(xy)[:, :2] - grid.origin[:2, 3]) / grid.resolution).astype(int).T
    return grid.costs[row, column]


def generate_three_sensor_messages():
    """A person walks past, from a front LiDAR's half of the view into a rear one's."""
    rng = np.random.default_rng(0)
    rig = {
        "front": (SENSORS["32 beams"][0], make_pose(x=0.1, z=0.8)),
        "rear": (SENSORS["32 beams"][0], make_pose(x=-0.1, z=0.8, yaw=180)),
        "camera": (SENSORS["stereo"][0], make_pose(x=0.3, z=0.6, yaw=20, pitch=10)),
    }
    links = [("odom", "base_link", np.eye(4))]
    links += [("base_link", name, mount) for name, (_, mount) in rig.items()]
    transform = messages.make_transform(0, *links[0])
    transform.transforms += [messages.make_transform(0, *link).transforms[0] for link in links[1:]]
    yield Message(TF_STATIC_TOPIC, messages.SECOND, messages.serialize(transform))
    for i, (name, (sensor, mount)) in enumerate(list(rig.items()) * WALK_SCANS):
        scene = create_floor()
        person = scene.library.draw(np.random.default_rng(1), "standing person")
        scene.stand(person, Material(TARGET, 0.3), (2.6 - i / 20, 3, 0), (0.5, 0.55, 1.75))
        xyz = sensor.capture(scene, mount, rng).xyz
        stamp = messages.SECOND + i * messages.SECOND // 30
        data = serialize_points(xyz[xyz[:, 0] > 0], stamp=stamp, frame=name)
        yield Message(Topic(f"/{name}", messages.CLOUD), stamp, data)
