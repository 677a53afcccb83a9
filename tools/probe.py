"""A client of the node's topics and services over real DDS, for tests and benchmarks."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2

from tools.polling import wait_until

START_TIMEOUT_S = 240  # the very first start compiles the kernels


class Probe(Node):
    def subscribe(
        self, interface_type: type, topic: str, qos: QoSProfile | int = 10, raw: bool = False
    ) -> queue.Queue:
        received: queue.Queue = queue.Queue()
        self.create_subscription(
            interface_type, topic, lambda message: received.put(message), qos, raw=raw
        )
        return received

    def create_cloud_publisher(self, qos: QoSProfile | int = 10, topic: str = "points") -> Any:
        """Returns once the node has subscribed, and has had time to discover this side."""
        publisher = self.create_publisher(PointCloud2, topic, qos)
        wait_until(publisher.get_subscription_count, START_TIMEOUT_S)
        time.sleep(0.3)
        return publisher

    def call_service(self, interface_type: Any, service: str, **request: Any) -> Any:
        client = self.create_client(interface_type, f"cloudattention/{service}")
        wait_until(client.service_is_ready, START_TIMEOUT_S)
        time.sleep(0.1)  # a reply is lost until the server has discovered the client
        future = client.call_async(interface_type.Request(**request))
        wait_until(future.done, START_TIMEOUT_S)
        return future.result()

    def wait_for_status(
        self, predicate: Callable[[DiagnosticStatus], bool] = bool
    ) -> DiagnosticStatus:
        """The next status of the node in this namespace that satisfies `predicate`."""
        name = self.resolve_topic_name("cloudattention").lstrip("/")
        reports = self.subscribe(DiagnosticArray, "/diagnostics")

        def poll_status() -> DiagnosticStatus | None:
            [status] = reports.get(timeout=30).status
            return status if status.name == name and predicate(status) else None

        return wait_until(poll_status)


@contextmanager
def open_probe(namespace: str = "/") -> Iterator[Probe]:
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = Probe("probe", namespace=namespace, context=context)
    executor = SingleThreadedExecutor(context=context)
    stop_event = threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not stop_event.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield node
    finally:
        stop_event.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
