"""The node's lifecycle, parameters and diagnostics."""

import itertools
import subprocess
import threading
from functools import partial

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import LabelInfo

from cloudattention_core.formats import messages
from cloudattention_ros.worker import Worker
from support.clouds import decode_points, serialize_points
from support.scenes import make_pose
from tools.local_ros import start_node
from tools.polling import wait_until

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def get_values(status):
    return {entry.key: entry.value for entry in status.values}


def set_parameter(client, name, value):
    return client.call_service(
        SetParameters,
        "set_parameters",
        parameters=[Parameter(name, value=value).to_parameter_msg()],
    ).results[0]


def test_a_manager_can_run_the_lifecycle_twice(client, sweep):
    def request_transition(**transition):
        return client.call_service(
            ChangeState, "change_state", transition=Transition(**transition)
        ).success

    def change_state(label):
        assert request_transition(label=label)

    with start_node("segment_node", {"autostart": False}, client.get_namespace()) as node:
        labeled = client.subscribe(PointCloud2, "cloudattention/labeled", raw=True)
        for _ in range(2):
            assert client.call_service(GetState, "get_state").current_state.label == "unconfigured"
            assert not request_transition(id=Transition.TRANSITION_ACTIVATE)
            change_state("configure")
            assert client.wait_for_status().message == "not active"
            assert not client.count_subscribers("points")
            change_state("activate")
            client.create_cloud_publisher().publish(serialize_points(sweep.xyz))
            assert len(decode_points(labeled.get(timeout=30))) == len(sweep.xyz)
            change_state("deactivate")
            change_state("cleanup")
        change_state("shutdown")
    assert node.returncode == 0


def test_parameters_are_checked_before_they_are_applied(client, sweep):
    with start_node("segment_node", {"model": "outdoor", "range.max": 20}, client.get_namespace()):
        labeled = client.subscribe(PointCloud2, "cloudattention/labeled", raw=True)
        publisher = client.create_cloud_publisher()
        info = client.subscribe(LabelInfo, "cloudattention/label_info", LATCHED)
        assert info.get(timeout=30).class_map[0].class_name == "road"
        [descriptor] = client.call_service(
            DescribeParameters, "describe_parameters", names=["objects.min_score"]
        ).descriptors
        assert descriptor.description
        assert descriptor.floating_point_range[0].to_value == 1
        for name, value, reason in [
            ("model", "missing.safetensors", "no model"),
            ("range.min", 30.0, "max must be more than min"),
            ("obstacles.classes", ["raod"], "did you mean 'road'"),
            ("threads", "two", "integer"),
            ("record", "bag", "read-only"),
        ]:
            result = set_parameter(client, name, value)
            assert not result.successful
            assert reason in result.reason
        publisher.publish(serialize_points(sweep.xyz))
        points = decode_points(labeled.get(timeout=30))
        assert set(points["class_id"][abs(points["x"]) > 20]) == {255}
        assert 0 in points["class_id"]
        body = [Parameter("body.min", value=[5.0] * 3), Parameter("body.max", value=[6.0] * 3)]
        request = [parameter.to_parameter_msg() for parameter in body]
        results = client.call_service(SetParameters, "set_parameters", parameters=request).results
        assert [result.successful for result in results] == [True, True]
        assert set_parameter(client, "model", "indoor").successful
        assert info.get(timeout=30).class_map[0].class_name == "ceiling"
        assert set_parameter(client, "max_age", 1).successful
        publisher.publish(serialize_points(sweep.xyz))
        assert client.wait_for_status(lambda status: "older than max_age" in status.message)
        assert labeled.empty()


def test_silence_is_explained_even_while_simulated_time_stands_still(client):
    client.create_publisher(PointCloud2, "velodyne_points", 1)
    with start_node("segment_node", {"use_sim_time": True}, client.get_namespace()):
        wait_until(lambda: client.count_subscribers("points"), 240)
        message = client.wait_for_status(lambda status: "no input for" in status.message).message
    assert "nothing publishes there" in message
    assert "/velodyne_points" in message


@pytest.mark.parametrize(
    ("executable", "parameters", "reason"),
    [
        ("segment_node", {"model": "nope"}, "no model 'nope'"),
        ("segment_node", {"range.min": -1, "modle": "x"}, "did you mean 'model'"),
        ("play_node", {"source": "missing"}, "missing does not exist"),
    ],
)
def test_an_invalid_start_ends_with_the_reason(client, executable, parameters, reason):
    with start_node(
        executable, parameters, client.get_namespace(), stderr=subprocess.PIPE, text=True
    ) as node:
        log = node.communicate(timeout=120)[1]
    assert node.returncode == 1
    assert reason in log
    assert "Traceback" not in log


def test_a_latched_cloud_is_labeled_once_with_tf_from_the_nodes_namespace(client, sweep):
    transform = messages.make_transform(0, "base_link", "lidar", make_pose(1.73))
    client.create_publisher(TFMessage, "tf_static", LATCHED).publish(messages.serialize(transform))
    client.create_publisher(PointCloud2, "points", LATCHED).publish(serialize_points(sweep.xyz))
    with start_node("segment_node", {}, client.get_namespace()):
        wait_until(lambda: client.count_subscribers("points"), 240)
        client.wait_for_status(lambda status: get_values(status)["labelled"] == "1")
        assert get_values(client.wait_for_status())["received"] == "1"
        client.create_cloud_publisher().publish(serialize_points(sweep.xyz[::2]))
        status = client.wait_for_status(lambda status: get_values(status)["labelled"] == "2")
    assert get_values(status)["levelling"].startswith("TF to base_link")


def test_a_failure_to_activate_is_logged_and_fails_the_transition(client):
    """The topic name is valid for the command line, and too long for the middleware."""
    with start_node(
        "segment_node",
        {},
        client.get_namespace(),
        ["-r", "points:=" + "a" * 300],
        stderr=subprocess.PIPE,
        text=True,
    ) as node:
        log = node.communicate(timeout=240)[1]
    assert node.returncode == 1
    assert "[ERROR]" in log


def test_a_stalled_worker_reports_its_busy_time():
    worker = Worker()
    release = threading.Event()
    worker.submit_scan("lidar", release.wait)
    wait_until(lambda: worker.get_busy_seconds() > 0.05)
    release.set()
    worker.close()
    assert worker.get_busy_seconds() == 0


def test_a_fast_sensor_does_not_starve_a_slow_one():
    worker = Worker()
    release = threading.Event()
    done = []
    worker.submit_command(release.wait)
    scans = [("camera", 1), ("lidar", 1), ("camera", 2), ("camera", 3)]
    dropped = [worker.submit_scan(scan[0], partial(done.append, scan)) for scan in scans]
    release.set()
    worker.close()
    assert dropped == [False, False, True, True]
    assert done == [("camera", 3), ("lidar", 1)]


def test_a_silent_sensor_is_named_and_the_others_go_on(client, sweep):
    with start_node("segment_node", {"topics": ["front", "rear"]}, client.get_namespace()):
        costmaps = client.subscribe(OccupancyGrid, "cloudattention/costmap", LATCHED)
        publisher = client.create_cloud_publisher(topic="front")
        stamps = itertools.count(1)

        def publish_scan(frame):
            publisher.publish(serialize_points(sweep.xyz[::4], stamp=next(stamps), frame=frame))
            return costmaps.get(timeout=60)

        for frame in ("left", "right") * 3:
            assert publish_scan(frame).header.frame_id == frame

        def names_both(status):
            assert 100 in publish_scan("left").data
            return (
                "/rear: nothing publishes" in status.message
                and "'right' is silent" in status.message
            )

        status = client.wait_for_status(names_both)
    assert "'left'" not in status.message
    assert get_values(status)["tracking frame"] == "left (no odometry: no TF to odom)"
