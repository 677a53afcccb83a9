"""CloudAttention without ROS: label scenes, name shapes, label their parts."""

import importlib
from typing import TYPE_CHECKING, Any

from cloudattention_core.errors import InputError

if TYPE_CHECKING:
    from cloudattention_core.interop.inputs import prepare_inputs
    from cloudattention_core.interop.network import load_network
    from cloudattention_core.perception.classifier import Classifier
    from cloudattention_core.perception.part_segmenter import PartSegmenter
    from cloudattention_core.perception.segmenter import Segmenter
    from cloudattention_core.pipeline.scene_stream import SceneStream

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "InputError",
    "PartSegmenter",
    "SceneStream",
    "Segmenter",
    "load_network",
    "prepare_inputs",
]

_MODULES = {
    "Classifier": "perception.classifier",
    "PartSegmenter": "perception.part_segmenter",
    "SceneStream": "pipeline.scene_stream",
    "Segmenter": "perception.segmenter",
    "load_network": "interop.network",
    "prepare_inputs": "interop.inputs",
}


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `cloudattention --help` should not wait for it.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
