"""`python -m benchmarks.objects STREETS DRIVE`: score vehicles, track ids and ~/obstacles on KITTI.

DRIVE is a bag of STREETS' validation sequence 08, with its odometry on /tf.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from cloudattention_core.formats import messages, pointcloud2
from cloudattention_core.offline.scan_stream import open_scan_stream
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.simulation.drive import serialize_cloud
from cloudattention_core.state.transform_history import TransformHistory
from cloudattention_core.training.recipe_file import load_recipe

MIN_POINTS = 50
CLASSES = {
    entry.name: (i, entry.labels) for i, entry in enumerate(load_recipe("outdoor").model.classes)
}


def is_in_classes(truth: np.ndarray, *names: str) -> np.ndarray:
    return np.isin(truth & 0xFFFF, [label for name in names for label in CLASSES[name][1]])


def process_cloud(pipeline: ScanPipeline, cloud: bytes) -> list[np.ndarray]:
    serialized = pipeline.process(cloud, ["labeled", "obstacles"]).messages
    return [
        pointcloud2.decode(messages.deserialize(serialized[name], messages.CLOUD))[0]
        for name in ("labeled", "obstacles")
    ]


def match_vehicles(points: np.ndarray, truth: np.ndarray) -> tuple[dict[int, int], int, int]:
    """Large true vehicles to the ids that match them at IoU 0.5, their number, and false finds."""
    real = np.where(is_in_classes(truth, "vehicle") & (truth >> 16 > 0), truth, 0)
    predicted = np.where(points["class_id"] == CLASSES["vehicle"][0], points["instance_id"], 0)
    real_sizes, predicted_sizes = (
        Counter(real[real > 0].tolist()),
        Counter(predicted[predicted > 0].tolist()),
    )
    both = Counter(
        zip(real[predicted > 0].tolist(), predicted[predicted > 0].tolist(), strict=True)
    )
    pairs = {
        a: b
        for (a, b), n in both.items()
        if a and n / (real_sizes[a] + predicted_sizes[b] - n) >= 0.5
    }
    large = {vehicle for vehicle, size in real_sizes.items() if size >= MIN_POINTS}
    false = [
        b for b, size in predicted_sizes.items() if size >= MIN_POINTS and b not in pairs.values()
    ]
    return {a: b for a, b in pairs.items() if a in large}, len(large), len(false)


def score_scans(files: list[Path]) -> None:
    pipeline = ScanPipeline(Configuration.load(StreamSettings(model="outdoor")), TransformHistory())
    totals = Counter()
    for file in files:
        scan, truth = np.fromfile(file, "<f4").reshape(-1, 4), read_truth(file)
        points, obstacles = process_cloud(pipeline, serialize_cloud(scan[:, :3], scan[:, 3]))
        pairs, vehicles, false = match_vehicles(points, truth)
        kept = np.isin(scan.view("V16")[:, 0], obstacles.view("V16"))
        ground, road = (
            scan[is_in_classes(truth, "road", "sidewalk", "terrain")],
            is_in_classes(truth, "road"),
        )
        height = scan[:, 2] - ground[KDTree(ground[:, :2]).query(scan[:, :2])[1], 2]
        raised = is_in_classes(truth, "vehicle", "person") & (height > 0.2)
        totals.update(
            found=len(pairs), vehicles=vehicles, false=false, raised=raised.sum(), road=road.sum()
        )
        totals.update(raised_kept=kept[raised].sum(), road_kept=kept[road].sum())
    print(f"vehicles of {MIN_POINTS} points or more: {totals['vehicles']}")
    print(
        f"recall {totals['found'] / totals['vehicles']:.1%},",
        f"precision {totals['found'] / (totals['found'] + totals['false']):.1%}",
    )
    print(
        f"obstacles keep {totals['raised_kept'] / totals['raised']:.2%}",
        "of vehicles and people over 0.2 m",
    )
    print(f"obstacles lose {1 - totals['road_kept'] / totals['road']:.1%} of the road")


def count_switches(files: list[Path], drive: Path) -> None:
    transforms = TransformHistory()
    truths = map(read_truth, files)
    ids = {}
    switches = 0
    pipeline = ScanPipeline(Configuration.load(StreamSettings(model="outdoor")), transforms)
    for message in open_scan_stream(drive):
        if message.topic.is_transform:
            transforms.add_serialized(message.data, message.topic.is_static_transform)
        else:
            pairs, _, _ = match_vehicles(process_cloud(pipeline, message.data)[0], next(truths))
            switches += sum(
                ids.get(vehicle, track_id) != track_id for vehicle, track_id in pairs.items()
            )
            ids |= pairs
    print(f"id switches among {len(ids)} vehicles: {switches}")


def read_truth(scan: Path) -> np.ndarray:
    return np.fromfile(scan.parents[1] / f"labels/{scan.stem}.label", "<u4")


if __name__ == "__main__":
    streets, drive = map(Path, sys.argv[1:])
    score_scans(sorted(streets.glob("val/sequences/[0-9]*/velodyne/*.bin")))
    count_switches(sorted(streets.glob("val/sequences/08/velodyne/*.bin")), drive)
