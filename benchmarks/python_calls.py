"""Time the Python interface: arrays in, labels out. Each function runs in a process of its own."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.timing import Timing, read_memory_mb
from cloudattention_core import Classifier, PartSegmenter, Segmenter
from cloudattention_core.training.distributed import join_process_group
from cloudattention_core.training.loop import train
from cloudattention_core.training.recipe_file import load_recipe


def time_scene(case: str, scans: Path | None, repetitions: int, device: str = "cpu") -> Timing:
    segmenter = Segmenter.load("indoor" if case == "depth frame" else "outdoor", device)
    seconds, stages = [], []
    for cloud in itertools.islice(inputs.generate_clouds(case, scans), repetitions + 1):
        start = time.perf_counter()
        stages.append(segmenter(cloud[:, :3], cloud[:, 3]).seconds)
        seconds.append(time.perf_counter() - start)
    medians = (
        f"{name} {1000 * np.median([s[name] for s in stages[1:]]):.1f}" for name in stages[0]
    )
    return Timing(seconds[1:], read_memory_mb(), ", ".join(medians))


def time_shapes(name: str, repetitions: int, device: str = "cpu") -> Timing:
    model = (Classifier if name == "shapes" else PartSegmenter).load(name, device)
    seconds = []
    for batch in map(inputs.generate_shapes, range(repetitions + 1)):
        start = time.perf_counter()
        model.batch(batch)
        seconds.append(time.perf_counter() - start)
    return Timing(seconds[1:], read_memory_mb(), f"the {name} model")


def time_training(device: str = "cpu") -> Timing:
    """Half a minute of `outdoor`'s recipe, on simulated scans. The time is for 100,000 voxels."""
    with tempfile.TemporaryDirectory() as name, join_process_group(device) as process_group:
        directory = Path(name, "train", "sequences", "simulated")
        for subdirectory in ("velodyne", "labels"):
            (directory / subdirectory).mkdir(parents=True)
        for i in range(12):
            sweep = inputs.Lidar().sweep(inputs.generate_street(i))
            np.column_stack([sweep.xyz, sweep.intensity]).tofile(directory / f"velodyne/{i}.bin")
            sweep.label.tofile(directory / f"labels/{i}.label")
        for run, minutes in (("warm-up", 0.01), ("timed", 0.5)):
            recipe = load_recipe("outdoor", [f"training.minutes={minutes}", "data.supplements=[]"])
            progress = train(recipe, Path(name), Path(name, run), process_group)
    rate = progress.points / progress.seconds
    return Timing(
        [1e5 / rate],
        read_memory_mb(),
        f"{rate:,.0f} voxels a second, with loading and augmentation",
    )
