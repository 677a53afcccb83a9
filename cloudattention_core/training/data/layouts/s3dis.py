"""S3DIS: `Area_N/ROOM/Annotations/CLASS_K.txt`, with rows of x y z r g b."""

import io
import logging
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cloudattention_core.errors import InputError
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.sample import Item, Sample, Split
from cloudattention_core.training.data.splits import glob_directories, select_groups
from cloudattention_core.training.recipe import Recipe

CLASSES = (
    "ceiling",
    "floor",
    "wall",
    "beam",
    "column",
    "window",
    "door",
    "table",
    "chair",
    "sofa",
    "bookcase",
    "board",
    "clutter",
)
_LABELS = {name: i for i, name in enumerate(CLASSES)} | {"stairs": CLASSES.index("clutter")}


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    items = []
    for area in select_groups(root, split, recipe.data.test_groups, glob_directories("**/Area_*")):
        for room in sorted(area.iterdir()):
            if files := tuple(sorted(room.glob("Annotations/*.txt"))):
                name = f"{area.name}/{room.name}"
                items.append(Item(name, name, files, partial(_read_sample, files)))
    return items


def _read_sample(files: tuple[Path, ...]) -> Sample:
    tables, labels = [], []
    for path in files:
        name = path.stem.split("_")[0].lower()
        if name not in _LABELS:
            raise InputError(f"{path}: '{name}' is not one of S3DIS's classes")
        tables.append(_read_rows(path))
        labels.append(np.full(len(tables[-1]), _LABELS[name], np.uint8))
    rows = np.concatenate(tables)
    return Sample(Scan.from_arrays(rows[:, :3], rgb=rows[:, 3:]), np.concatenate(labels))


def _read_rows(path: Path) -> np.ndarray:
    """The lines that hold six numbers. The published files have control bytes in a few others."""
    text = path.read_bytes().replace(b"\0", b"?")
    # A leading row of six keeps pandas from taking an overlong first line's extras for an index.
    table = pd.read_csv(
        io.BytesIO(b"0 0 0 0 0 0\n" + text),
        sep=r"\s+",
        header=None,
        on_bad_lines="skip",
        encoding="latin-1",
        quoting=3,
        low_memory=False,
    )
    rows = table[1:].apply(pd.to_numeric, errors="coerce").dropna().to_numpy(np.float32)
    if skipped := sum(bool(line.strip()) for line in text.splitlines()) - len(rows):
        logging.getLogger(__name__).warning("%s: skipped %d bad lines", path, skipped)
    return rows
