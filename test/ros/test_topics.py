"""Clouds through the real node, over DDS. One node serves all these tests."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from cloudattention_core.formats import messages
from support.clouds import (
    CAMERAS,
    LIDARS,
    build_cloud,
    decode_points,
    generate_malformed_cloud,
    serialize_points,
)
from support.scenes import scan_room
from tools.local_ros import start_node
from tools.polling import wait_until
from tools.probe import open_probe

SUBSCRIBER_PROGRAM = """
from sensor_msgs.msg import PointCloud2
from tools.probe import open_probe
with open_probe("/topics") as node:
    node.subscribe(PointCloud2, "cloudattention/labeled", raw=True)
    input()
"""


class NodeSession:
    def __init__(self, client, log):
        self.client, self.log, self._stamp = client, log, 0
        self.labeled = client.subscribe(PointCloud2, "cloudattention/labeled", raw=True)
        self.objects = client.subscribe(Detection3DArray, "cloudattention/objects")
        self.publisher = client.create_cloud_publisher()

    def label_cloud(self, *arguments, publisher=None, **options):
        self._stamp += 1
        (publisher or self.publisher).publish(
            serialize_points(*arguments, stamp=self._stamp, **options)
        )
        while (
            messages.get_stamp(
                messages.deserialize(data := self.labeled.get(timeout=60), messages.CLOUD)
            )
            != self._stamp
        ):
            pass
        return decode_points(data)

    def read_count(self, key):
        return next(
            int(pair.value) for pair in self.client.wait_for_status().values if pair.key == key
        )


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    log = tmp_path_factory.mktemp("node") / "log"
    with (
        log.open("w") as file,
        open_probe("/topics") as client,
        start_node(
            "segment_node", {"model": "outdoor", "device": "cpu"}, "/topics", stderr=file
        ) as node,
    ):
        yield NodeSession(client, log)
    assert node.returncode == 0
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("name", LIDARS)
def test_every_lidars_layout_gives_the_same_labels(session, outdoor, sweep, name):
    xyz, intensity = sweep.xyz[:20_000].copy(), (sweep.intensity[:20_000] * 255).round()
    xyz[:3] = [[np.nan] * 3, [0, 0, 0], [np.inf, 1, 1]]
    shape = {"height": 20, "padding": 7, "order": ">"} if name in ("ouster", "hesai") else {}
    points = session.label_cloud(xyz, LIDARS[name], intensity=intensity, **shape)
    np.testing.assert_array_equal(points["class_id"], outdoor(xyz, intensity).class_id)
    assert len(points.dtype.names) == len(LIDARS[name][0].split()) + 3


def test_every_cameras_layout_gives_the_same_labels(client):
    sweep = scan_room()
    red, green, blue = np.random.default_rng(0).integers(256, size=(3, 4), dtype="u4")[
        :, sweep.label
    ]
    color = {
        "rgb": (0xFF << 24 | red << 16 | green << 8 | blue).view("f4"),
        "r": red,
        "g": green,
        "b": blue,
    }
    with start_node("segment_node", {}, client.get_namespace()):
        session = NodeSession(client, None)
        probabilities = [
            session.label_cloud(sweep.xyz, layout, height=64, **color)["probability"]
            for layout in CAMERAS.values()
        ]
        assert not np.array_equal(session.label_cloud(sweep.xyz)["probability"], probabilities[0])
    assert all(np.array_equal(probability, probabilities[0]) for probability in probabilities)


def test_objects_arrive_as_standard_messages(session, sweep):
    session.label_cloud(sweep.xyz, frame="roof")
    detections = wait_until(
        lambda: (message := session.objects.get(timeout=30)).header.frame_id == "roof" and message
    ).detections
    assert any(
        detection.results[0].hypothesis.class_id == "vehicle" and 3 < detection.bbox.size.x < 7
        for detection in detections
    )


def test_a_best_effort_publisher_is_received_too_and_nothing_twice(session, sweep):
    best_effort = session.client.create_cloud_publisher(
        QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
    )
    before = session.read_count("received")
    for publisher in (best_effort, session.publisher) * 3:
        session.label_cloud(sweep.xyz[::9], publisher=publisher)
    assert session.read_count("received") == before + 6
    session.client.destroy_publisher(best_effort)


def test_a_flood_drops_old_scans_and_counts_them(session, sweep):
    data = serialize_points(sweep.xyz)
    for _ in range(30):
        session.publisher.publish(data)
        time.sleep(0.002)
    session.label_cloud(sweep.xyz)
    assert session.read_count("dropped, busy") > 0


def test_a_frozen_subscriber_blocks_no_scan(session, sweep):
    with subprocess.Popen(
        [sys.executable, "-c", SUBSCRIBER_PROGRAM], stdin=subprocess.PIPE
    ) as subscriber:
        wait_until(lambda: session.client.count_subscribers("cloudattention/labeled") == 2)
        time.sleep(0.3)
        labeled_count = session.read_count("labelled")
        subscriber.send_signal(signal.SIGSTOP)
        try:
            for _ in range(25):
                session.label_cloud(sweep.xyz)
            status = session.client.wait_for_status()
            latency = {entry.key: entry.value for entry in status.values}["latency, total (ms)"]
            assert session.read_count("labelled") == labeled_count + 25
            assert float(latency) < 1000  # a blocking writer waits for seconds
        finally:
            subscriber.send_signal(signal.SIGCONT)
            subscriber.communicate(b"\n")


def test_a_malformed_cloud_gets_one_line_and_a_diagnostic(session, sweep):
    for _ in range(3):
        session.publisher.publish(serialize_points(sweep.xyz, ("x:f4@0 y:f4@4 depth:f4@8", 12)))
    status = session.client.wait_for_status(lambda status: "no z field" in status.message)
    assert status.level == DiagnosticStatus.ERROR
    assert session.log.read_text().count("its fields are: x, y, depth") == 1


def test_errors_that_differ_only_in_numbers_are_throttled(session, sweep):
    for size in range(100, 150):
        cloud = build_cloud(sweep.xyz[:size])
        cloud.width += 1
        session.publisher.publish(messages.serialize(cloud))
        time.sleep(0.01)
    session.client.wait_for_status(lambda status: "do not fit" in status.message)
    assert session.log.read_text().count("do not fit") == 1


def test_a_thousand_bad_messages_leave_the_node_working(session, outdoor, sweep):
    rng, before = np.random.default_rng(0), session.read_count("dropped, malformed")
    for i in range(1000):
        data = generate_malformed_cloud(rng)
        session.publisher.publish(data[: 8 + rng.integers(len(data) - 8)] if i % 10 == 0 else data)
        time.sleep(0.005)
    np.testing.assert_array_equal(
        session.label_cloud(sweep.xyz)["class_id"], outdoor(sweep.xyz).class_id
    )
    assert session.read_count("dropped, malformed") > before + 100
