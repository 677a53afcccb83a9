"""A simulated drive down a street, as the messages that a robot would record."""

import math
from collections.abc import Iterator

import numpy as np

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.formats.bags.topic import TF_STATIC_TOPIC, TF_TOPIC, Message, Topic
from cloudattention_core.simulation import people, street_objects
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.scene import Scene
from cloudattention_core.simulation.street import generate_street

ONCOMING_LANE_Y = 1.6
_STEP_M = 0.6  # meters from scan to scan, at 10 Hz
_CYCLIST_STEP_M = -0.5
_PEDESTRIAN_STEP_M = 0.14


def serialize_cloud(
    xyz: np.ndarray, intensity: np.ndarray, stamp: int = 0, frame: str = "lidar"
) -> bytes:
    """A scan as a serialized PointCloud2."""
    columns = {**dict(zip("xyz", xyz.T, strict=True)), "intensity": intensity}
    cloud = pointcloud2.encode(fields.to_records(columns), messages.make_header(stamp, frame))
    return messages.serialize(cloud)


def simulate_drive(
    scans: int, lidar: Lidar, seed: int = 0, has_traffic: bool = False
) -> Iterator[Message]:
    """Clouds on /points, with the mount on /tf_static and odometry on /tf."""

    def make_transform_message(
        topic: Topic, stamp: int, parent: str, child: str, x: float, z: float
    ) -> Message:
        pose = np.eye(4)
        pose[:3, 3] = x, 0, z
        data = messages.serialize(messages.make_transform(stamp, parent, child, pose))
        return Message(topic, stamp, data)

    street = generate_street(seed)
    yield make_transform_message(
        TF_STATIC_TOPIC, messages.SECOND, "base_link", "lidar", 0, lidar.height
    )
    for i in range(scans):
        stamp, x = messages.SECOND + i * messages.SECOND // 10, i * _STEP_M % 60 - 30
        scene = _add_traffic(street, i) if has_traffic else street
        yield make_transform_message(TF_TOPIC, stamp, "odom", "base_link", x, 0)
        yield Message(
            Topic("/points", messages.CLOUD),
            stamp,
            serialize_cloud(*lidar.sweep(scene, x, 0, i)[:2], stamp),
        )


def _add_traffic(street: Scene, scan_index: int) -> Scene:
    """A copy with an oncoming cyclist, and a pedestrian who walks at the lane's other side."""
    scene = Scene(street.library)
    scene.instances = list(street.instances)
    rng = np.random.default_rng(2)  # the same people in every scan
    position = scan_index * _CYCLIST_STEP_M - 7, ONCOMING_LANE_Y, 0
    people.add_cyclist(scene, rng, position, math.pi, street_objects.BICYCLIST)
    position = scan_index * _PEDESTRIAN_STEP_M - 15, -ONCOMING_LANE_Y, 0
    people.add_person(scene, rng, position, street_objects.PERSON, "standing")
    return scene
