"""`python -m benchmarks.tracks TRAFFIC`: score ~/tracks and ~/costmap on a drive with track labels.

TRAFFIC holds `bag/`, with odometry, and the same scans in the `boxes` layout under `val/`.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import boxes as box_scores
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.offline.bag_labeler import BagLabeler, select_input_topics
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_result import FusedScan
from cloudattention_core.pipeline.settings import StreamSettings

PERIOD_S = 0.1
PARKED_SPEED_M_S = 0.5  # an annotated object that averages less is parked
FLICKER_RANGE_M = 10.0


def fuse_scans(bag_path: Path) -> Iterator[FusedScan]:
    bag = Bag(bag_path)
    configuration = Configuration.load(StreamSettings(model="outdoor", device="cpu"))
    with BagLabeler(bag, select_input_topics(bag, ()), configuration) as labeler:
        for _, segmented in labeler.generate_scans(["costmap"]):
            yield labeler.pipeline.fuse(segmented)


def match_tracks(fused: FusedScan, boxes: list, half_view: float) -> dict[int, np.void]:
    """Indices of the scored boxes, to the tracks of their group."""
    prepared = fused.segmented.prepared
    to_cloud = np.linalg.inv(prepared.tracking_frame.from_cloud)
    matches = {}
    for group in box_scores.GROUPS:
        tracks = fused.tracks[
            fused.tracks["class_id"] == prepared.segmenter.class_names.index(group)
        ]
        tracks = tracks[np.argsort(-tracks["age"])]
        centers = [to_cloud @ (track["x"], track["y"], track["z"], 1) for track in tracks]
        for track, index in zip(tracks, box_scores.match_boxes(centers, boxes, group), strict=True):
            if index is not None and box_scores.is_scored(
                boxes[index], prepared.scan.xyz, half_view
            ):
                matches[index] = track
    return matches


def count_class_changes(previous, fused: FusedScan) -> tuple[int, int]:
    """Of the nearby cells that are ground in both costmaps: how many differ, and how many are."""
    grid = fused.costmap
    rows, columns = np.nonzero((grid.costs >= 0) & (grid.costs < 100))
    xy = np.column_stack([columns, rows]) * grid.resolution + grid.origin[:2, 3]
    robot = fused.segmented.prepared.tracking_frame.from_cloud[:2, 3]
    is_near = np.hypot(*(xy - robot).T) < FLICKER_RANGE_M
    x, y = np.round((xy[is_near] - previous.origin[:2, 3]) / grid.resolution).astype(int).T
    before, after = previous.costs[y, x], grid.costs[rows, columns][is_near]
    was_ground = (before >= 0) & (before < 100)
    return np.sum(was_ground & (before != after)), was_ground.sum()


def score_drive(directory: Path, fused_scans: Iterator[FusedScan]) -> None:
    paths = sorted(directory.glob("val/sequences/*/boxes/*.txt"))
    positions, reports = defaultdict(dict), defaultdict(dict)  # by annotated track, then by scan
    lifetimes = Counter()
    changes = np.zeros(2)
    previous = None
    for scan, (path, fused) in enumerate(zip(paths, fused_scans, strict=True)):
        boxes = box_scores.read_boxes(path)
        ids = [line.split()[-1] for line in path.read_text().splitlines()]
        for box, track_id in zip(boxes, ids, strict=True):
            pose = fused.segmented.prepared.tracking_frame.from_cloud
            positions[track_id][scan] = (pose @ np.append(box.center, 1))[:2]
        for index, track in match_tracks(fused, boxes, box_scores.get_half_view("kitti_")).items():
            reports[ids[index]][scan] = track
        lifetimes.update(fused.tracks["instance_id"].tolist())
        changes += count_class_changes(previous, fused) if previous else 0
        previous = fused.costmap

    switches = 0
    errors = []
    parked = []
    for track_id, tracks in reports.items():
        switches += np.count_nonzero(np.diff([int(t["instance_id"]) for t in tracks.values()]))
        for scan, track in tracks.items():
            if measure_speed(positions[track_id], scan, len(paths)) < PARKED_SPEED_M_S:
                parked.append(track["moving"])
            else:
                speed = np.hypot(track["vx"], track["vy"])
                errors.append(abs(speed - measure_speed(positions[track_id], scan, 3)))
    print(f"id switches: {switches}, among {len(reports)} objects")
    print(f"median speed error: {np.median(errors):.2f} m/s, over {len(errors)} reports")
    print(f"parked but marked moving: {np.count_nonzero(parked)} of {len(parked)} reports")
    print(f"tracks under three scans: {sum(n < 3 for n in lifetimes.values())} of {len(lifetimes)}")
    print(f"nearby ground cells that change class: {changes[0] / changes[1]:.2%}")


def measure_speed(positions: dict[int, np.ndarray], scan: int, half_window: int) -> float:
    scans = [other for other in positions if abs(other - scan) <= half_window]
    distance = np.linalg.norm(positions[scans[-1]] - positions[scans[0]])
    return distance / (PERIOD_S * max(scans[-1] - scans[0], 1))


if __name__ == "__main__":
    score_drive(Path(sys.argv[1]), fuse_scans(Path(sys.argv[1], "bag")))
