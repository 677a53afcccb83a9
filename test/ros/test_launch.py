"""The launch file, which needs a full ROS 2 install with this package built in it."""

import signal
import subprocess
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import PointCloud2

from cloudattention_core.formats import messages
from support import bags
from support.clouds import decode_points, serialize_points
from support.drives import WALK_SCANS, generate_three_sensor_messages
from tools.probe import open_probe

SKIP_REASON = "needs a full ROS 2 install"
pytest.importorskip("launch_ros", reason=SKIP_REASON)
point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2", reason=SKIP_REASON)
if (
    "cloudattention_ros"
    not in pytest.importorskip("ament_index_python").get_packages_with_prefixes()
):
    pytest.skip("needs `colcon build`, and the workspace sourced", allow_module_level=True)

COMMAND = ["ros2", "launch", "cloudattention_ros", "segment.launch.py"]


@contextmanager
def launch_node(*arguments):
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)


def test_the_launched_node_labels_a_cloud(sweep):
    with launch_node("namespace:=robot", "params_file:=lidar"), open_probe("/robot") as client:
        labeled = client.subscribe(PointCloud2, "cloudattention/labeled")
        client.create_cloud_publisher().publish(serialize_points(sweep.xyz))
        points = point_cloud2.read_points(labeled.get(timeout=60))
    assert (points["x"] == sweep.xyz[:, 0]).all()
    assert (points["class_id"][sweep.label == 40] == 0).mean() > 0.9


def test_arguments_override_the_parameter_file_and_leave_the_rest_of_it(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "/**: {ros__parameters: {use_sim_time: true}}\n"
        "/**/cloudattention: {ros__parameters: {model: outdoor, device: cpu}}\n"
    )
    with (
        launch_node(f"params_file:={tmp_path / 'a.yaml'}", "model:=indoor"),
        open_probe() as client,
    ):
        names = ["model", "device", "use_sim_time"]
        model, device, use_sim_time = client.call_service(
            GetParameters, "get_parameters", names=names
        ).values
    assert (model.string_value, device.string_value, use_sim_time.bool_value) == (
        "indoor",
        "cpu",
        True,
    )


def test_with_no_arguments_ctrl_c_exits_cleanly():
    with subprocess.Popen(COMMAND, stdout=subprocess.PIPE, text=True) as process:
        assert any("ready for clouds on /points" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=30)[0]
    assert process.returncode == 0
    assert "finished cleanly" in log


def test_play_and_record_end_by_themselves(tmp_path):
    source = bags.write_bag(tmp_path / "my drive", bags.generate_drive())
    arguments = [
        f"play:={source}",
        f"record:={tmp_path / 'out'}",
        "points:=/front/points",
        "use_sim_time:=true",
    ]
    subprocess.run([*COMMAND, *arguments], check=True, timeout=240)
    assert len(bags.read_bag(tmp_path / "out")["/cloudattention/objects"]) == 4


def test_three_sensors_share_one_node_and_one_track(tmp_path):
    source = bags.write_bag(tmp_path / "robot", generate_three_sensor_messages())
    arguments = [f"play:={source}", f"record:={tmp_path / 'out'}", "points:=/front,/rear,/camera"]
    subprocess.run([*COMMAND, *arguments], check=True, timeout=240)
    topics = bags.read_bag(tmp_path / "out")
    frames = Counter(map(messages.peek_frame, topics["/cloudattention/labeled"]))
    assert frames == dict.fromkeys(("front", "rear", "camera"), WALK_SCANS)
    assert set(map(messages.peek_frame, topics["/cloudattention/costmap"])) == {"odom"}
    tracks = np.concatenate(
        [decode_points(data).ravel() for data in topics["/cloudattention/tracks"]]
    )
    walker = tracks[np.abs(tracks["y"] - 3) < 0.6]
    assert walker["x"].max() > 1.5
    assert walker["x"].min() < -1.5
    assert len(set(walker["instance_id"])) == 1
