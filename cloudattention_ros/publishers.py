"""Where the outputs go: to their topics, and to the bag if one is being recorded."""

import importlib
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS, LABEL_INFO_OUTPUT
from cloudattention_core.pipeline.recorder import Recorder
from cloudattention_core.pipeline.settings import NodeSettings

_QUEUE_DEPTH = 5


def make_qos(is_latched: bool, depth: int) -> QoSProfile:
    """Reliable and keep-last, so that a slow subscriber loses old messages and blocks nothing."""
    durability = DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


def import_message_class(message_type: str) -> Any:
    """The class of a type such as "sensor_msgs/msg/PointCloud2". Raises ImportError without it."""
    package, _, name = message_type.partition("/msg/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


class OutputPublishers:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._node = node
        self._publishers = {}
        self._topics = {}
        for name, output in ALL_OUTPUTS.items():
            qos = make_qos(output.is_latched, 1 if output.is_latched else _QUEUE_DEPTH)
            message_class = import_message_class(output.message_type)
            self._publishers[name] = node.create_publisher(message_class, f"~/{name}", qos)
            self._topics[name] = output.get_topic(node.resolve_topic_name("~"))
        self.recorder = Recorder(Path(settings.record).expanduser()) if settings.record else None
        self._recorded = (
            {LABEL_INFO_OUTPUT.name, *settings.record_topics} if self.recorder else set()
        )

    def get_requested_outputs(self) -> set[str]:
        """The outputs that are subscribed to or recorded. No other is built."""
        subscribed = (name for name, p in self._publishers.items() if p.get_subscription_count())
        return self._recorded.union(subscribed)

    def publish(self, serialized: dict[str, bytes]) -> None:
        for name, data in serialized.items():
            if name in self._recorded:
                self.record(self._topics[name], data)
            self._publishers[name].publish(data)

    def record(self, topic: Topic, data: bytes) -> None:
        if self.recorder:
            self.recorder.add(Message(topic, self._node.get_clock().now().nanoseconds, data))

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
