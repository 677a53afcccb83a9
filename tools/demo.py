"""Play scans to the real node over DDS, record its outputs, and summarize them."""

import argparse
import itertools
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import messages, pointcloud2
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.writer import BagWriter
from cloudattention_core.offline.views import generate_views
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.simulation.drive import simulate_drive
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.visualization.scene import draw_scene
from tools.local_ros import isolate_ros_domain, start_node


def write_simulated_bag(path: Path) -> Path:
    print("With no INPUT, this plays a simulated street. Try `make demo INPUT=your.bag` next.")
    with closing(BagWriter(path)) as writer:
        for message in simulate_drive(30, Lidar(), has_traffic=True):
            writer.write(message)
    return path


def play_and_record(source: Path, bag: Path) -> None:
    isolate_ros_domain()
    player_parameters = {"source": str(source), "rate": 0.0}
    with (
        start_node("segment_node", {"record": str(bag)}) as node,
        start_node("play_node", player_parameters) as player,
    ):
        while node.poll() is None and player.poll() is None:
            time.sleep(0.1)
    if node.returncode or player.returncode:
        sys.exit(1)


def print_summary(path: Path, image: Path) -> None:
    bag = Bag(path)
    names = []
    times = []
    points = np.zeros(NO_LABEL + 1, np.int64)
    objects = {}
    for topic, stamp, data in bag.read_messages(
        [f"/cloudattention/{name}" for name in ("label_info", "labeled", "objects")]
    ):
        message = messages.deserialize(data, topic.type)
        if topic.type == messages.LABEL_INFO:
            names = [entry.class_name for entry in message.class_map]
        elif topic.type == messages.CLOUD:
            times.append(stamp / messages.SECOND)
            points += np.bincount(
                pointcloud2.decode(message)["class_id"].ravel(), minlength=len(points)
            )
        else:
            objects |= {
                detection.id: detection.results[0].hypothesis.class_id
                for detection in message.detections
            }
    if not (total := points[:NO_LABEL].sum()):
        raise InputError("no scan could be labeled; the node's log above says why")
    draw_scene(next(generate_views(path, StreamSettings(), first_index=len(times) // 2)), image)
    rate = (
        f", at {(len(times) - 1) / (times[-1] - times[0]):.1f} Hz with every output recorded"
        if times[1:]
        else ""
    )
    fractions = Counter(
        {name: count / total for name, count in zip(names, points, strict=False) if count}
    )
    print(f"\nScans:    {len(times)}, of {points.sum() // len(times):,} points{rate}")
    print(
        "Classes: ",
        ", ".join(f"{name} {fraction:.1%}" for name, fraction in fractions.most_common()),
    )
    print(
        "Objects: ",
        ", ".join(f"{name} x {n}" for name, n in Counter(objects.values()).most_common()) or "none",
    )
    print(f"Bag:      {path}\nImage:    {image}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "input", nargs="?", type=Path, help="a bag, a point file or a directory of them"
    )
    source = parser.parse_args().input
    directory = next(
        path for n in itertools.count(1) if not (path := Path("demo_output", str(n))).exists()
    )
    directory.mkdir(parents=True)
    play_and_record(source or write_simulated_bag(directory / "simulated"), directory / "labeled")
    print_summary(directory / "labeled", directory / "scan.png")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"cloudattention: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
