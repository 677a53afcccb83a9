"""`python -m benchmarks.bag_rate [SCANS]`: a bag job's rate, as a fraction of the Python calls'.

`Segmenter` gives labels alone, and `SceneStream` tracks and a costmap too, as the bag does.
They alternate on the same scans, so that a change in the machine's speed affects both.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import inputs
from cloudattention_core import SceneStream
from cloudattention_core.offline.bag_job import label_bag
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.settings import StreamSettings

SCAN_COUNT = 60
ROUND_COUNT = 4


def main(scans: Path | None) -> None:
    clouds = list(itertools.islice(inputs.generate_clouds("64 beams", scans), SCAN_COUNT))
    configuration = Configuration.load(StreamSettings(model="outdoor", device="cpu"))
    [segmenter] = configuration.models.segmenters
    stream = SceneStream("outdoor", device="cpu")
    for round_index in range(ROUND_COUNT + 1):
        with tempfile.TemporaryDirectory() as directory:
            inputs.write_bag(Path(directory, "scans"), clouds)
            times = [time.perf_counter()]
            for cloud in clouds:
                segmenter(cloud[:, :3], cloud[:, 3])
            times.append(time.perf_counter())
            for index, cloud in enumerate(clouds):
                stream(cloud[:, :3], cloud[:, 3], time=index / 10)
            times.append(time.perf_counter())
            label_bag(Path(directory, "scans"), Path(directory, "labeled"), configuration)
            labels, tracks, bag = np.diff([*times, time.perf_counter()])
        if round_index:  # the first loads the kernels
            rates = f"{labels / bag:.0%} of Segmenter's rate, {tracks / bag:.0%} of SceneStream's"
            print(rates, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
