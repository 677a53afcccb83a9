"""Check, before a run starts, that the data can teach what the recipe asks for."""

import logging
import zlib
from collections.abc import Sequence

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe import Recipe

_MAX_INSPECTED_SAMPLES = 2000  # of each data set
_CHECKSUM_BLOCK_BYTES = 2**20
_LOGGER = logging.getLogger(__name__)


def inspect_data(datasets: Sequence[Dataset], recipe: Recipe) -> list[str]:
    """The names of the classes that never occur. Raises InputError if those are all."""
    if recipe.data.layout == "generated":
        return [entry.name for entry in recipe.model.classes if not entry.is_from_meshes]
    unseen = dict(enumerate(recipe.model.class_names))
    lacks_normals = "normal" in recipe.model.features
    for dataset in datasets:
        for index in np.random.default_rng(0).permutation(len(dataset))[:_MAX_INSPECTED_SAMPLES]:
            sample = dataset[index]
            lacks_normals &= sample.scan.normal is None
            for class_id in np.flatnonzero(np.bincount(sample.label)):
                unseen.pop(int(class_id), None)
            if not unseen:
                break
    if len(unseen) == len(recipe.model.classes):
        raise InputError("every label is ignored: no point has one of the recipe's classes")
    if lacks_normals:
        _LOGGER.warning("model.features has 'normal', and the data has no normals")
    return list(unseen.values())


def compute_data_checksum(datasets: Sequence[Dataset]) -> int:
    """Of the files that hold labels, so that it survives a copy and not a correction."""
    checksum = 0
    paths = (path for dataset in datasets for item in dataset.items for path in item.files)
    for path in dict.fromkeys(paths):
        if path.suffix.lower() != ".bin":  # these are large, and have their labels beside them
            with path.open("rb") as file:
                while block := file.read(_CHECKSUM_BLOCK_BYTES):
                    checksum = zlib.crc32(block, checksum)
    return checksum
