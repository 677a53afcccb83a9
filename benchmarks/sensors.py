"""`python -m benchmarks.sensors STREETS S3DIS`: how much mIoU a model keeps on other sensors.

Each changed scan goes through the node's own code, as a PointCloud2 message.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.state.transform_history import TransformHistory
from cloudattention_core.training import metrics
from cloudattention_core.training.augmentation.transforms import estimate_beam_indices
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.sample import Sample
from cloudattention_core.training.recipe_file import load_recipe

Change = Callable[[Sample], Sample]


def make_attribute_change(name: str, change: Callable) -> Change:
    return lambda sample: replace(
        sample, scan=replace(sample.scan, **{name: change(getattr(sample.scan, name))})
    )


def make_rotation(axis: list[float], degrees: float) -> Change:
    rotation = Rotation.from_rotvec(np.radians(degrees) * np.array(axis) / np.linalg.norm(axis))
    return make_attribute_change("xyz", lambda xyz: rotation.apply(xyz).astype(np.float32))


def keep_every_fourth_beam(sample: Sample) -> Sample:
    return sample.take(np.flatnonzero(estimate_beam_indices(sample.scan.xyz) % 4 == 0))


def measure_miou(
    model: str, samples: list[Sample], change: Change = lambda sample: sample, frame: str = "sensor"
) -> float:
    transforms = TransformHistory()
    transforms.add(
        messages.make_transform(0, "base_link", "upside_down", np.diag([1, -1, -1, 1])), True
    )
    pipeline = ScanPipeline(Configuration.load(StreamSettings(model=model)), transforms)
    matrix = 0
    for sample in map(change, samples):
        scan = sample.scan
        columns = dict(zip("xyz", scan.xyz.T, strict=True))
        columns |= {} if scan.intensity is None else {"intensity": scan.intensity}
        columns |= {} if scan.rgb is None else dict(zip("rgb", scan.rgb.T, strict=True))
        cloud = messages.serialize(
            pointcloud2.encode(fields.to_records(columns), messages.make_header(0, frame))
        )
        labeled = messages.deserialize(
            pipeline.process(cloud, ["labeled"]).messages["labeled"], messages.CLOUD
        )
        classes = len(pipeline.configuration.models.classes)
        matrix += metrics.compute_confusion(
            sample.label, pointcloud2.decode(labeled)["class_id"][0], classes
        )
    return metrics.summarize(matrix)["miou"]


def load_samples(model: str, root: str) -> tuple[list[Sample], list[Sample]]:
    """The validation samples, and those of them that are KITTI's."""
    recipe = load_recipe(model)
    dataset = Dataset.open(Path(root), "test", recipe)
    samples = [dataset[i] for i in range(len(dataset))]
    return samples, [
        sample
        for sample, item in zip(samples, dataset.items, strict=True)
        if item.group[0].isdigit()
    ]


def main(streets: str, s3dis: str) -> None:
    (scans, kitti), (rooms, _) = load_samples("outdoor", streets), load_samples("indoor", s3dis)
    for title, model, samples, *change in [
        (
            "intensity x 5,000",
            "outdoor",
            scans,
            make_attribute_change("intensity", lambda values: values * 5000),
        ),
        ("upside down, with TF", "outdoor", scans, make_rotation([1, 0, 0], 180), "upside_down"),
        (
            "1.3 m higher",
            "outdoor",
            scans,
            make_attribute_change("xyz", lambda xyz: xyz + np.float32([0, 0, 1.3])),
        ),
        (
            "float64 UTM",
            "outdoor",
            scans,
            make_attribute_change("xyz", lambda xyz: xyz + np.array([456789.1, 5432109.8, 312.3])),
        ),
        ("tilted 25 degrees, no TF", "outdoor", scans, make_rotation([1, 2, 0], 25)),
        ("no intensity", "outdoor", scans, make_attribute_change("intensity", lambda _: None)),
        ("every fourth beam (KITTI)", "outdoor", kitti, keep_every_fourth_beam),
        ("no color", "indoor", rooms, make_attribute_change("rgb", lambda _: None)),
    ]:
        before, after = measure_miou(model, samples), measure_miou(model, samples, *change)
        print(
            f"{model:9}{title:28}{100 * before:5.1f} -> {100 * after:4.1f} {after / before:7.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
