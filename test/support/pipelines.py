"""A pipeline on the CPU, and its outputs as arrays."""

import functools

import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.state.model_selection import SceneModels
from cloudattention_core.state.transform_history import TransformHistory
from support.clouds import decode_points, serialize_points

load_models = functools.cache(lambda model: SceneModels(model, "cpu"))


def create_pipeline(pose=None, transforms=None, **settings):
    """`pose` is that of the frame "lidar" in base_link."""
    transforms = transforms or TransformHistory()
    if pose is not None:
        transforms.add(messages.make_transform(0, "base_link", "lidar", pose), static=True)
    settings = StreamSettings(device="cpu", **settings)
    base = Configuration(
        StreamSettings(device="cpu", model=settings.model), load_models(settings.model), None
    )
    return ScanPipeline(Configuration.load(settings, previous=base), transforms)


def find_obstacles(xyz, pose=None, intensity=None, **settings):
    """The mask of the points that ~/obstacles keeps, and the result."""
    layout = ("x:f4@0 y:f4@4 z:f4@8 index:u4@12 intensity:f4@16", 20)
    intensity = np.zeros(len(xyz)) if intensity is None else intensity
    data = serialize_points(xyz, layout, index=np.arange(len(xyz)), intensity=intensity)
    result = create_pipeline(pose, **settings).process(data, ["obstacles"])
    is_kept = np.zeros(len(xyz), bool)
    is_kept[decode_points(result.messages["obstacles"])["index"]] = True
    return is_kept, result


def get_class_ids(result):
    return decode_points(result.messages["labeled"])["class_id"]
