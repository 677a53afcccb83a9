"""A split of a data set: read one sample at a time, through a cache, with the model's class ids."""

import hashlib
import importlib
import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.offline.output_paths import compute_fingerprint
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation.library import Library, load_library
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.data.sample import (
    BACKGROUND,
    BACKGROUND_ID,
    LOW_BACKGROUND,
    LOW_BACKGROUND_ID,
    TEACHER,
    TEACHER_ID,
    UNLABELED,
    Item,
    Sample,
    Split,
)
from cloudattention_core.training.recipe import Recipe

_UNKNOWN = -1
_MAX_LABEL = TEACHER + 1  # larger and negative labels share this entry of the table
_CACHE_VERSION = 3  # raise it when a layout's samples change
_LOGGER = logging.getLogger(__name__)


class Dataset:
    def __init__(self, items: Sequence[Item], recipe: Recipe, root: Path = Path()) -> None:
        self.root = root
        self.items = items
        self.layout = recipe.data.layout
        self._up = recipe.data.up
        self._class_of_label = _build_label_table(recipe)
        classes = [(entry.name, entry.labels, entry.category) for entry in recipe.model.classes]
        reading_keys = recipe.data.model_dump(
            include={"layout", "label_field", "up", "units", "cuboid_classes"}
        )
        self._cache_salt = repr((_CACHE_VERSION, reading_keys, classes))
        self._cache_directory = platformdirs.user_cache_path("cloudattention") / "samples"

    @classmethod
    def open(cls, root: Path, split: Split, recipe: Recipe) -> "Dataset":
        if root.suffix.lower() == ".zip" and root.is_file():
            root = _extract_archive(root)
        if not root.is_dir():
            raise InputError(f"{root} is not a directory")
        layout = importlib.import_module(f"{__package__}.layouts.{recipe.data.layout}")
        if not (items := layout.find_items(root, split, recipe)):
            expected = (layout.__doc__ or "").splitlines()[0].rstrip(".")
            raise InputError(f"{root} holds no {split} data in the layout of {expected}")
        return cls(items, recipe, root)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Sample:
        """The sample, with z up."""
        item = self.items[index]
        sample = self._read_cached(item) if item.is_cached else item.read()
        if self._up not in ("auto", "z"):
            sample = replace(sample, scan=sample.scan.rotate(get_up_rotation(self._up)))
        return replace(sample, label=self.to_class_ids(sample.label, item.name))

    def to_class_ids(self, label: np.ndarray, source: str = "the simulator") -> np.ndarray:
        """The model's class for each of the data's labels."""
        class_id = self._class_of_label[label.astype(np.int64).clip(-1, _MAX_LABEL)]
        if (class_id == _UNKNOWN).any():
            raise InputError(
                f"{source} has the label {label[class_id == _UNKNOWN][0]}, which no class"
                " has; add a class, or list it under data.ignore"
            )
        return class_id.astype(np.uint8)

    def _read_cached(self, item: Item) -> Sample:
        stats = [(str(p.absolute()), p.stat().st_size, p.stat().st_mtime_ns) for p in item.files]
        key = hashlib.sha256(repr((self._cache_salt, item.name, stats)).encode()).hexdigest()
        path = self._cache_directory / f"{key[:32]}.safetensors"
        if not path.is_file():
            sample = item.read()
            arrays = sample.scan.get_arrays() | {
                "label": sample.label,
                "category": [sample.category],
            }
            with write_atomically(path) as temporary_path:
                contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
                safetensors.numpy.save_file(contiguous, temporary_path)
        cached = safetensors.numpy.load_file(path)
        label = cached.pop("label")
        category = int(cached.pop("category")[0])
        return Sample(Scan(**cached), label, category)


def open_supplements(root: Path, recipe: Recipe) -> list[tuple[Dataset, float]]:
    """The training split of each of `data.supplements` that exists, with its share of draws."""
    supplements = []
    for entry in recipe.data.supplements:
        directory = root.resolve().parent / entry.directory
        if not directory.is_dir():
            _LOGGER.warning("training without %s, which data.supplements names", directory)
            continue
        dataset = Dataset.open(directory, "train", recipe.replace_layout(entry.layout))
        supplements.append((dataset, entry.share))
    return supplements


def open_library(root: Path, recipe: Recipe) -> Library:
    """The meshes that `data.meshes` names, if they exist, and otherwise the built-in sample."""
    if recipe.data.meshes is None:
        return load_library()
    path = root.resolve().parent / recipe.data.meshes
    if not path.is_file():
        _LOGGER.warning("training with the sample meshes, since %s does not exist", path)
        return load_library()
    return load_library(path)


def _extract_archive(path: Path) -> Path:
    """Into the cache, once."""
    key = hashlib.sha256(repr((path.resolve(), compute_fingerprint(path))).encode()).hexdigest()
    directory = platformdirs.user_cache_path("cloudattention") / "archives" / key[:32]
    if not directory.is_dir():
        with translate_parse_errors(path, "ZIP file"), write_atomically(directory) as target:
            shutil.unpack_archive(path, target, "zip")
    return directory


def _build_label_table(recipe: Recipe) -> np.ndarray:
    ignore = recipe.data.ignore
    table = np.full(_MAX_LABEL + 1, NO_LABEL if ignore == "unlisted" else _UNKNOWN, np.int16)
    if ignore != "unlisted":
        table[np.array(ignore, int).clip(-1, _MAX_LABEL)] = NO_LABEL
    table[[NO_LABEL, UNLABELED]] = NO_LABEL
    if recipe.data.layout == "boxes":
        table[[BACKGROUND, LOW_BACKGROUND]] = BACKGROUND_ID, LOW_BACKGROUND_ID
    if recipe.data.layout == "generated":
        table[TEACHER] = TEACHER_ID
    for class_id, entry in enumerate(recipe.model.classes):
        table[list(entry.labels)] = class_id
    return table
