"""Publish a bag, a point file or a directory of them, once the labeling node is ready."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from cloudattention_core.errors import InputError
from cloudattention_core.formats import messages, pointcloud2
from cloudattention_core.formats.bags.discovery import is_bag
from cloudattention_core.formats.bags.topic import Message
from cloudattention_core.formats.cloud_types import convert_to_pointcloud2
from cloudattention_core.offline.scan_stream import open_scan_stream
from cloudattention_core.settings import Settings
from cloudattention_ros.parameters import declare_parameters, read_launch_overrides
from cloudattention_ros.process import SpinOnce
from cloudattention_ros.publishers import make_qos

_RESULT_TIMEOUT_S = 30.0
_LOOP_PAUSE_S = 0.1  # from the last scan to the first, as between two files
_DISCOVERY_DELAY_S = 0.5  # for the node to discover this side too


class PlayerSettings(Settings):
    source: str = Field("", description="A bag, a point file or a directory of point files.")
    topic: str = Field("", description="The bag's cloud topic, if it has several.")
    topics: tuple[str, ...] = Field(("",), description="Several, to play under their own names.")
    rate: float = Field(
        1.0, ge=0, le=1000, description="Times real time; 0 is as fast as possible."
    )
    lock_step: bool = Field(True, description="Wait for each scan's result, so none is dropped.")
    loop: bool = Field(False, description="Start again at the end.")
    node: str = Field("cloudattention", description="The name of the node to wait for.")


class Player(Node):
    def __init__(self) -> None:
        super().__init__("cloudattention_player", parameter_overrides=read_launch_overrides())
        self._settings = declare_parameters(self, PlayerSettings, PlayerSettings.model_fields)
        if not self._settings.source:
            raise InputError("set the parameter 'source' to a bag, a point file or a directory")
        self._topics = [topic for topic in self._settings.topics if topic]
        self._cloud_publishers = {
            topic.strip("/"): self.create_publisher(PointCloud2, topic, 10)
            for topic in self._topics or ["points"]
        }
        self._tf_publisher = self.create_publisher(TFMessage, "/tf", make_qos(False, 100))
        self._static_publisher = self.create_publisher(TFMessage, "/tf_static", make_qos(True, 100))
        self._clock_publisher = None
        if self.get_parameter("use_sim_time").value:
            self._clock_publisher = self.create_publisher(Clock, "/clock", 10)
        self._has_result = False
        if self._settings.lock_step:
            markers = f"{self._settings.node}/markers"
            self.create_subscription(MarkerArray, markers, self._on_result, 10, raw=True)

    def run(self, spin_once: SpinOnce) -> None:
        stream = self._open_stream()  # a bad source is refused at once
        _spin_until(spin_once, self._is_node_subscribed)
        _spin_until(spin_once, timeout=_DISCOVERY_DELAY_S)
        count = self._play(stream, spin_once)
        while self._settings.loop and count:
            _spin_until(spin_once, timeout=_LOOP_PAUSE_S / (self._settings.rate or math.inf))
            self._play(self._open_stream(), spin_once)
        _spin_until(spin_once, timeout=0 if self._settings.lock_step else 1)
        self.get_logger().info(f"played {count} scans")

    def close(self) -> None:
        for publisher in self._cloud_publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _open_stream(self) -> Iterator[Message]:
        source = Path(self._settings.source).expanduser()
        if self._topics and not is_bag(source):
            raise InputError(f"{source} is not a bag, so it cannot be played on several topics")
        names = self._topics or [self._settings.topic]
        return open_scan_stream(source, names, self.resolve_topic_name("points"))

    def _is_node_subscribed(self) -> bool:
        return all(
            publisher.get_subscription_count() > 0
            and any(
                entry.node_name == self._settings.node
                and entry.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                for entry in self.get_subscriptions_info_by_topic(publisher.topic_name)
            )
            for publisher in self._cloud_publishers.values()
        )

    def _play(self, stream: Iterator[Message], spin_once: SpinOnce) -> int:
        """TF runs a little ahead of the clouds, which alone are paced. Returns their count."""
        count = 0
        due_time = time.monotonic()
        previous_stamp = None
        for message in stream:
            if message.topic.is_transform:
                is_static = message.topic.is_static_transform
                (self._static_publisher if is_static else self._tf_publisher).publish(
                    bytes(message.data)
                )
                continue
            if self._settings.rate and previous_stamp is not None:
                interval = (message.time - previous_stamp) / messages.SECOND / self._settings.rate
                due_time = max(due_time + interval, time.monotonic())
            _spin_until(spin_once, timeout=due_time - time.monotonic())
            if self._clock_publisher:
                self._clock_publisher.publish(Clock(clock=Time(nanoseconds=message.time).to_msg()))
            self._publish_cloud(message, spin_once)
            if previous_stamp is None:  # opening the source must not shorten the first interval
                due_time = time.monotonic()
            previous_stamp = message.time
            count += 1
        return count

    def _publish_cloud(self, message: Message, spin_once: SpinOnce) -> None:
        self._has_result = False
        with suppress(InputError):  # a malformed cloud gets no result
            data = convert_to_pointcloud2(message.topic.type, bytes(message.data))
            topic = message.topic.name.strip("/") if self._topics else "points"
            self._cloud_publishers[topic].publish(data)
            if self._settings.lock_step:
                pointcloud2.decode(messages.deserialize(data, messages.CLOUD))
                if not _spin_until(spin_once, lambda: self._has_result, _RESULT_TIMEOUT_S):
                    self.get_logger().warning(f"no result in {_RESULT_TIMEOUT_S:.0f} s; continuing")

    def _on_result(self, _: bytes) -> None:
        self._has_result = True


def _spin_until(
    spin_once: SpinOnce, condition: Callable[[], bool] = lambda: False, timeout: float = math.inf
) -> bool:
    deadline = time.monotonic() + timeout
    spin_once(0)
    while not condition() and (remaining := deadline - time.monotonic()) > 0:
        spin_once(min(remaining, 0.1))
    return condition()
