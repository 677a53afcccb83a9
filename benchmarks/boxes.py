"""`python -m benchmarks.boxes DIRECTORY [MODEL]`: score objects against annotated 3D boxes.

DIRECTORY holds `sequences/` in the `boxes` layout. docs/accuracy.md has the protocol.
"""

import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from cloudattention_core import Segmenter
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.layouts.boxes import MAX_RANGE_M, get_half_view, read_boxes

GROUPS = {"person": ("person", "rider"), "vehicle": ("car", "truck")}
MATCH_DISTANCES_M = {"person": 1.0, "vehicle": 2.0}
MIN_POINTS = 20
CUT_HEIGHT_M = 1.1


def read_scans(directory: Path):
    """Each scan, its boxes and its annotated half view."""
    for path in sorted(directory.glob("sequences/*/boxes/*.txt")):
        content = read_points(path.parents[1] / "velodyne" / f"{path.stem}.bin")
        yield (
            Scan.from_columns(content.columns),
            read_boxes(path),
            get_half_view(path.parents[1].name),
        )


def is_in_view(center, half_view):
    return (
        math.hypot(*center[:2]) < MAX_RANGE_M and abs(math.atan2(center[1], center[0])) < half_view
    )


def is_scored(box, xyz, half_view):
    point_count = (np.abs(box.to_local(xyz)) < box.size / 2).all(axis=1).sum()
    return point_count >= MIN_POINTS and is_in_view(box.center, half_view)


def match_boxes(centers, boxes, group):
    """For centers in order of score: the index of the nearest free box of the group, or None."""
    free = {index for index, box in enumerate(boxes) if box.class_name in GROUPS[group]}
    for center in centers:
        near = [
            (measure_distance(center, boxes[i]), i)
            for i in free
            if is_near(center, boxes[i], group)
        ]
        index = min(near)[1] if near else None
        free.discard(index)
        yield index


def measure_distance(center, box):
    return math.dist(center[:2], box.center[:2])


def is_near(center, box, group):
    return measure_distance(center, box) < max(MATCH_DISTANCES_M[group], box.size[0] / 2)


def compute_iou_from_above(predicted, box):
    """On a lattice of 50 x 50 points over the annotated box."""
    lattice = (np.indices((50, 50, 1)).reshape(3, -1).T + 0.5) / (50, 50, 1) - 0.5
    cos, sin = math.cos(box.yaw), math.sin(box.yaw)
    points = lattice * box.size @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + box.center
    local = (points - predicted.center) @ predicted.rotation
    area = box.size[:2].prod()
    intersection = area * (np.abs(local[:, :2]) < predicted.size[:2] / 2).all(axis=1).mean()
    return intersection / (area + predicted.size[:2].prod() - intersection)


def select_detections(objects, group):
    return sorted((entry for entry in objects if entry.class_name == group), key=lambda e: -e.score)


def count_matches(objects, xyz, boxes, half_view):
    counts = Counter()
    scored = [is_scored(box, xyz, half_view) for box in boxes]
    neutral = [box for box in boxes if box.class_name in ("bike", "other")]
    for group, names in GROUPS.items():
        counts[group, "boxes"] = sum(
            s and b.class_name in names for s, b in zip(scored, boxes, strict=True)
        )
        detections = select_detections(objects, group)
        centers = [entry.box.center for entry in detections]
        for entry, center, index in zip(
            detections, centers, match_boxes(centers, boxes, group), strict=True
        ):
            if index is None:
                is_neutral = any(is_near(center, box, group) for box in neutral)
                counts[group, "false"] += is_in_view(center, half_view) and not is_neutral
            elif scored[index]:
                counts[group, "found"] += 1
                if boxes[index].class_name == "car":
                    counts["cars"] += 1
                    counts["car IoU"] += compute_iou_from_above(entry.box, boxes[index])
    return counts


def count_cut_pedestrians(segmenter, scan, boxes, half_view):
    """With everything over CUT_HEIGHT_M removed from around each pedestrian."""
    people = [b for b in boxes if b.class_name == "person" and is_scored(b, scan.xyz, half_view)]
    if not people:
        return Counter()
    is_kept = np.ones(len(scan), bool)
    for box in people:
        local = box.to_local(scan.xyz)
        is_kept &= (np.hypot(local[:, 0], local[:, 1]) > 1) | (
            local[:, 2] + box.size[2] / 2 < CUT_HEIGHT_M
        )
    cut = scan.take(np.flatnonzero(is_kept))
    detections = select_detections(segmenter(cut.xyz, cut.intensity).objects, "person")
    matches = match_boxes([entry.box.center for entry in detections], people, "person")
    return Counter({"cut": len(people), "cut found": sum(index is not None for index in matches)})


def main(directory: str, model: str = "outdoor") -> None:
    segmenter = Segmenter.load(model, "cpu")
    counts = Counter()
    for scan, boxes, half_view in read_scans(Path(directory)):
        objects = segmenter(scan.xyz, scan.intensity).objects
        counts.update(count_matches(objects, scan.xyz, boxes, half_view))
        counts.update(count_cut_pedestrians(segmenter, scan, boxes, half_view))
    print_scores(counts)
    print(
        f"pedestrians cut off at {CUT_HEIGHT_M} m: {counts['cut found']} of {counts['cut']} found"
    )


def print_scores(counts: Counter) -> None:
    for group in GROUPS:
        found = counts[group, "found"]
        print(
            f"{group}: recall {found / counts[group, 'boxes']:.1%} of {counts[group, 'boxes']},",
            f"precision {found / (found + counts[group, 'false']):.1%}",
        )
    print(f"car box IoU {counts['car IoU'] / counts['cars']:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
