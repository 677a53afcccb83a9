"""NYU Depth v2: `{train,val}/*.ply`, with the 40 NYU classes in the field `label`.

Samples carry S3DIS's labels, and 13 for a person. The origin is the camera, and z is up.
"""

from functools import partial
from pathlib import Path

import numpy as np

from cloudattention_core.formats.point_files import read_points
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.layouts.s3dis import CLASSES
from cloudattention_core.training.data.sample import UNLABELED, Item, Sample, Split
from cloudattention_core.training.data.splits import find_split_directory
from cloudattention_core.training.recipe import Recipe

_NYU_IDS = {
    "wall": [1],
    "floor": [2, 20],
    "chair": [5],
    "sofa": [6],
    "table": [7, 14],
    "door": [8],
    "window": [9, 13],
    "bookcase": [10, 15],
    "ceiling": [22],
    "board": [30],
    "person": [31],
}
_FRAMES_PER_GROUP = 20  # consecutive frames often show one room, so they are held out together


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    paths = sorted(find_split_directory(root, split)[0].glob("*.ply"))
    return [
        Item(path.stem, paths[i - i % _FRAMES_PER_GROUP].stem, (path,), partial(_read_sample, path))
        for i, path in enumerate(paths)
    ]


def _read_sample(path: Path) -> Sample:
    names = (*CLASSES, "person")
    table = np.full(256, names.index("clutter"), np.int32)
    table[0] = UNLABELED
    for name, nyu_ids in _NYU_IDS.items():
        table[nyu_ids] = names.index(name)
    columns = read_points(path).columns
    return Sample(Scan.from_columns(columns), table[columns["label"]])
