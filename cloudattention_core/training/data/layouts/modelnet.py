"""ModelNet: `CLASS/{train,test}/*.off`, or the resampled `CLASS/NAME.txt` with its split lists."""

from functools import partial
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.sample import Item, Sample, Split
from cloudattention_core.training.recipe import Recipe


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    if lists := sorted(root.glob(f"modelnet*_{split}.txt")):  # the last is 40's, where 10's is too
        names = lists[-1].read_text().split()
        files = [(root / name.rpartition("_")[0] / f"{name}.txt", 0) for name in names]
    else:
        files = [(path, 1) for path in sorted(root.glob(f"*/{split}/*.off"))]
    labels = {entry.name: entry.labels[0] for entry in recipe.model.classes}
    items = []
    for path, depth in files:
        name = path.parents[depth].name
        if name not in labels:
            raise InputError(f"{path}: the recipe has no class '{name}'")
        items.append(
            Item(
                path.stem, name, (path,), partial(_read_sample, path, labels[name], recipe.data.up)
            )
        )
    return items


def read_rows(path: Path, delimiter: str | None) -> np.ndarray:
    try:
        return np.loadtxt(path, np.float32, delimiter=delimiter, ndmin=2)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _read_sample(path: Path, label: int, up: str) -> Sample:
    if path.suffix == ".off":
        scan = Scan.from_columns(read_points(path).columns)
    else:
        rows = read_rows(path, ",")
        scan = Scan.from_arrays(rows[:, :3], normal=rows[:, 3:] if rows.shape[1] == 6 else None)
        if up == "auto" and scan.normal is not None:  # the usual download has y up
            scan = scan.rotate(get_up_rotation("y"))
    return Sample(scan, np.full(len(scan), label, np.uint16))
