"""Time the real node over DDS, from a scan's publication to the receipt of its objects."""

import itertools
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from vision_msgs.msg import Detection3DArray

from benchmarks import inputs
from benchmarks.timing import Timing, read_memory_mb
from cloudattention_core.formats import messages
from cloudattention_core.pipeline.outputs import SCAN_OUTPUTS
from cloudattention_core.simulation.drive import serialize_cloud
from cloudattention_ros.publishers import import_message_class
from tools.local_ros import isolate_ros_domain, start_node
from tools.polling import wait_until
from tools.probe import Probe, open_probe

_STAMP = struct.Struct("<iI")  # seconds and nanoseconds, after the four bytes that open CDR


class _ScanPublisher:
    """Stamps each scan with the time at which it goes out, which its outputs then carry."""

    def __init__(self, client: Probe, clouds: list[bytes], node: int) -> None:
        self.node, self._clouds, self.latencies = node, itertools.cycle(clouds), []
        for output in SCAN_OUTPUTS:
            message_class = import_message_class(output.message_type)
            topic = f"cloudattention/{output.name}"
            client.create_subscription(message_class, topic, lambda _: None, 2, raw=True)
        client.create_subscription(
            Detection3DArray, "cloudattention/objects", self._on_objects, 10, raw=True
        )
        self._publisher = client.create_cloud_publisher(2)

    def send(self) -> None:
        cloud = next(self._clouds)
        stamp = _STAMP.pack(*divmod(time.time_ns(), messages.SECOND))
        self._publisher.publish(b"".join([cloud[:4], stamp, memoryview(cloud)[12:]]))

    def measure_latency(self) -> float:
        self.latencies.clear()
        self.send()
        return wait_until(lambda: self.latencies)[0]

    def stream(self, rate: float, seconds: float) -> int:
        self.latencies.clear()
        start, sent = time.monotonic(), 0
        while time.monotonic() < start + seconds:
            self.send()
            sent += 1
            time.sleep(max(0, start + sent / rate - time.monotonic()))
        time.sleep(1)
        return sent

    def _on_objects(self, data: bytes) -> None:
        seconds, nanoseconds = _STAMP.unpack_from(data, 4)
        self.latencies.append(time.time() - seconds - nanoseconds / messages.SECOND)


@contextmanager
def _start_feed(scans: Path | None, count: int) -> Iterator[tuple[_ScanPublisher, float]]:
    """A running node's feed, and the seconds from the node's start to its first result."""
    clouds = [
        serialize_cloud(c[:, :3], c[:, 3])
        for c in itertools.islice(inputs.generate_clouds("64 beams", scans), count)
    ]
    isolate_ros_domain()
    with open_probe() as client:
        start = time.monotonic()
        with start_node("segment_node", {"device": "cpu"}, stderr=subprocess.DEVNULL) as node:
            feed = _ScanPublisher(client, clouds, node.pid)
            feed.measure_latency()
            yield feed, time.monotonic() - start


def time_steady(scans: Path | None) -> Timing:
    """A minute at 10 Hz, with every output subscribed."""
    with _start_feed(scans, 601) as (feed, first):
        process = psutil.Process(feed.node)
        process.cpu_percent()
        sent = feed.stream(10, 60)
        note = f"{sent - len(feed.latencies)} of {sent} dropped; first result after {first:.1f} s"
        note += f"; {process.cpu_percent():.0f}% of a core"
        return Timing(feed.latencies, read_memory_mb(feed.node), note)


def time_overload(scans: Path | None) -> Timing:
    """Ten minutes at five times the rate that the node can handle."""
    with _start_feed(scans, 100) as (feed, _):
        scan_seconds = np.median([feed.measure_latency() for _ in range(30)])
        latencies, memory, sent = [], [], 0
        for _ in range(10):
            sent += feed.stream(5 / scan_seconds, 60)
            latencies += feed.latencies
            memory.append(f"{read_memory_mb(feed.node, 'VmRSS'):.0f}")
        rates = f"{sent / 600:.0f} Hz in, {len(latencies) / 600:.1f} out"
        note = f"{rates}; a scan alone takes {1000 * scan_seconds:.0f} ms"
        return Timing(
            latencies, read_memory_mb(feed.node), f"{note}; MB by minute: {' '.join(memory)}"
        )
