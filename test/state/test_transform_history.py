import threading

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cloudattention_core.formats import messages
from cloudattention_core.formats.messages import SECOND, serialize
from cloudattention_core.state.transform_history import TransformHistory


def make_planar_pose(x=0, yaw=0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[0, 3] = Rotation.from_euler("z", yaw, degrees=True).as_matrix(), x
    return matrix


def create_moving_history():
    history = TransformHistory()
    history.add(messages.make_transform(0, "base", "/lidar", make_planar_pose(1)), static=True)
    for seconds, x, yaw in ((10, 0, 0), (11, 4, 180 - 1e-9)):
        history.add(
            messages.make_transform(seconds * SECOND, "odom", "base", make_planar_pose(x, yaw)),
            static=False,
        )
    return history


def test_a_chain_is_interpolated_and_clamped():
    history = create_moving_history()
    halfway = history.lookup("odom", "lidar", 21 * SECOND // 2)
    np.testing.assert_allclose(
        halfway.pose, make_planar_pose(2, 90) @ make_planar_pose(1), atol=1e-9
    )
    assert halfway.time_offset == 0
    assert history.lookup("lidar", "odom", 14 * SECOND).time_offset == 3
    assert history.lookup("map", "lidar", 0) is None


def test_a_looping_bag_starts_the_history_again():
    history = create_moving_history()
    history.add(
        messages.make_transform(10 * SECOND, "odom", "base", make_planar_pose(7)), static=False
    )
    np.testing.assert_allclose(
        history.lookup("odom", "base", 11 * SECOND).pose, make_planar_pose(7)
    )


def test_a_lookup_waits_for_a_transform_that_is_just_behind():
    history = create_moving_history()
    threading.Timer(
        0.05,
        history.add,
        [messages.make_transform(12 * SECOND, "odom", "base", make_planar_pose()), False],
    ).start()
    assert history.lookup("odom", "base", 11 * SECOND + 1000, timeout=20).time_offset == 0


def generate_tree():
    rng = np.random.default_rng(0)
    for second in range(1, 5):
        for parent, child in (
            ("odom", "base"),
            ("base", "arm"),
            ("arm", "camera"),
            ("base", "lidar"),
        ):
            matrix = np.eye(4)
            matrix[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
            matrix[:3, 3] = rng.normal(size=3)
            yield messages.make_transform(second * SECOND, parent, child, matrix), child == "camera"


def test_it_agrees_with_tf2():
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS 2 install")
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time
    from tf2_msgs.msg import TFMessage

    history, reference = TransformHistory(), tf2_ros.Buffer()
    for message, static in generate_tree():
        history.add(message, static)
        [stamped] = deserialize_message(serialize(message), TFMessage).transforms
        (reference.set_transform_static if static else reference.set_transform)(stamped, "test")
    for stamp in range(SECOND, 4 * SECOND, SECOND // 7):
        for target, source in (("odom", "camera"), ("lidar", "camera"), ("camera", "odom")):
            expected = reference.lookup_transform(target, source, Time(nanoseconds=stamp)).transform
            t = expected.translation
            q = expected.rotation
            matrix = history.lookup(target, source, stamp).pose
            np.testing.assert_allclose(matrix[:3, 3], [t.x, t.y, t.z], atol=1e-6)
            np.testing.assert_allclose(
                matrix[:3, :3], Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), atol=1e-6
            )


def test_it_agrees_with_tf_transformations():
    reference = pytest.importorskip("tf_transformations", reason="needs a full ROS 2 install")
    history = TransformHistory()
    ends = [reference.quaternion_from_euler(*angles) for angles in ((0.3, -1, 2), (1, 0.2, -2.5))]
    for second, quaternion in enumerate(ends):
        history.add(
            messages.make_transform(
                second * SECOND, "base", "lidar", reference.quaternion_matrix(quaternion)
            ),
            False,
        )
    expected = reference.quaternion_matrix(reference.quaternion_slerp(*ends, 0.25))
    np.testing.assert_allclose(
        history.lookup("base", "lidar", SECOND // 4).pose, expected, atol=1e-9
    )
