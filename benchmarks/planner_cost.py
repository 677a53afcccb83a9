"""`python -m benchmarks.planner_cost BAG`: what ~/tracks and ~/costmap add to a scan's time.

Two pipelines alternate on each scan of the bag: one with every other output, and one with all.
"""

import sys
import time
from pathlib import Path

import numpy as np

from cloudattention_core.offline.scan_stream import open_scan_stream
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.state.transform_history import TransformHistory

OUTPUT_SETS = (ALL_OUTPUTS.keys() - {"tracks", "costmap"}, ALL_OUTPUTS.keys())


def time_outputs(bag: Path, threads: int) -> np.ndarray:
    """Seconds [scans, (without, with)]."""
    transforms = TransformHistory()
    configuration = Configuration.load(StreamSettings(device="cpu", threads=threads))
    pipelines = [ScanPipeline(configuration, transforms) for _ in OUTPUT_SETS]
    seconds = np.empty((0, 2))
    for message in open_scan_stream(bag):
        if message.topic.is_transform:
            transforms.add_serialized(message.data, message.topic.is_static_transform)
            continue
        row = np.empty(2)
        for index in (len(seconds) % 2, 1 - len(seconds) % 2):  # the second finds warm caches
            start = time.perf_counter()
            pipelines[index].process(message.data, OUTPUT_SETS[index])
            row[index] = time.perf_counter() - start
        seconds = np.vstack([seconds, row])
    return seconds


if __name__ == "__main__":
    for threads in (1, 2):
        seconds = time_outputs(Path(sys.argv[1]), threads)
        without = np.median(seconds[:, 0])
        added = np.median(np.diff(seconds))
        print(f"{threads} threads: {1000 * without:.1f} ms, and {added / without:.0%} more")
