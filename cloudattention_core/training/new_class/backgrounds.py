"""A user's unlabeled scans, stored upright and with their ground marked, to place meshes in."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cloudattention_core.errors import InputError
from cloudattention_core.formats.bags.discovery import is_bag
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.input_listing import list_point_files
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.offline.bag_labeler import BagLabeler, select_input_topics
from cloudattention_core.perception.segmenter import Segmentation
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.preprocessing.file_scan import load_file_scan
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.layouts.simulated import write_scan

_MAX_SCANS = 200  # evenly spaced
_HELD_OUT_FRACTION = 0.1  # the last scans
_MAX_SENSOR_HEIGHT_M = 5.0
_MAX_GROUND_RANGE_M = 15.0  # of the nearest ground point, for the origin to be the sensor


def write_backgrounds(
    source: Path, directory: Path, configuration: Configuration, topic_names: Sequence[str]
) -> None:
    """From a bag, a point file or a directory of them, to `directory`/train and /test."""
    if not source.exists():
        raise InputError(f"{source} does not exist")
    segment = _segment_bag if is_bag(source) else _segment_files
    paths: list[Path] = []
    has_ground = False
    for scan, result in tqdm(segment(source, configuration, topic_names), "scans", disable=None):
        is_ground = np.isin(result.class_id, result.spec.get_ids_with_role("ground"))
        points = scan.return_indices
        upright = scan.take(points).rotate(result.ground.pose[:3, :3])
        has_ground |= _has_ground_near_origin(upright.xyz[is_ground[points]])
        paths.append(directory / "train" / f"{len(paths):04d}.ply")
        write_scan(paths[-1], upright, is_ground[points].astype(np.uint32))
    if not has_ground:
        raise InputError(
            f"no scan of {source} shows ground near its origin; --scans needs single scans in the"
            " sensor's frame, of a scene that suits --model"
        )
    (directory / "test").mkdir()
    for path in paths[max(1, int((1 - _HELD_OUT_FRACTION) * len(paths))) :]:
        path.rename(directory / "test" / path.name)


def _has_ground_near_origin(ground: np.ndarray) -> bool:
    is_near = np.hypot(ground[:, 0], ground[:, 1]) < _MAX_GROUND_RANGE_M
    return bool((is_near & (np.abs(ground[:, 2]) < _MAX_SENSOR_HEIGHT_M)).any())


def _segment_files(
    source: Path, configuration: Configuration, topic_names: Sequence[str]
) -> Iterator[tuple[Scan, Segmentation]]:
    paths = list_point_files(source)
    for path in paths[:: len(paths) // _MAX_SCANS + 1]:
        scan, orientation, _ = load_file_scan(read_points(path), path)
        yield scan, configuration.models.segmenters[0].segment(scan, orientation)


def _segment_bag(
    source: Path, configuration: Configuration, topic_names: Sequence[str]
) -> Iterator[tuple[Scan, Segmentation]]:
    bag = Bag(source)
    topics = select_input_topics(bag, topic_names)
    stride = sum(bag.counts[topic] for topic in topics) // _MAX_SCANS + 1
    with BagLabeler(bag, topics, configuration, stride) as labeler:
        for _, segmented in islice(labeler.generate_scans([]), _MAX_SCANS):
            if segmented.segmentation:
                yield segmented.prepared.scan, segmented.segmentation
