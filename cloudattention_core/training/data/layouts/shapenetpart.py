"""ShapeNetPart: `SYNSET/points/*.pts` with `points_label/*.seg`, or `SYNSET/*.txt` with normals.

Samples carry the 50 labels of the second layout. The first numbers each category's parts from 1.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.layouts.modelnet import read_rows
from cloudattention_core.training.data.sample import Item, Sample, Split, create_sample
from cloudattention_core.training.recipe import Recipe


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    """The shapes of the categories that the recipe has parts for. As is usual, val joins train."""
    table = root / "synsetoffset2category.txt"
    if not table.is_file():
        return []
    words = table.read_text().lower().split()
    names = dict(zip(words[1::2], words[::2], strict=False))
    categories = [name.lower() for name in recipe.model.categories]
    items = []
    for split_name in ("train", "val") if split == "train" else ("test",):
        for entry in json.loads(
            (root / f"train_test_split/shuffled_{split_name}_file_list.json").read_text()
        ):
            *_, synset, name = entry.split("/")
            if names.get(synset) in categories:
                category = categories.index(names[synset])
                files: tuple[Path, ...] = (root / synset / f"{name}.txt",)
                if not files[0].is_file():
                    files = (
                        root / synset / f"points/{name}.pts",
                        root / synset / f"points_label/{name}.seg",
                    )
                items.append(
                    Item(name, names[synset], files, partial(_read_sample, files, category, recipe))
                )
    return items


def _read_sample(files: tuple[Path, ...], category: int, recipe: Recipe) -> Sample:
    spec, rows = recipe.model, read_rows(files[0], None)
    category_labels = [
        i for c in spec.classes if c.category == spec.categories[category] for i in c.labels
    ]
    if len(files) == 2:
        scan, label = (
            Scan.from_arrays(rows),
            read_rows(files[1], None)[:, 0] - 1 + min(category_labels),
        )
    elif rows.shape[1] == 7:
        scan, label = Scan.from_arrays(rows[:, :3], normal=rows[:, 3:6]), rows[:, 6]
    else:
        raise InputError(f"{files[0]} has {rows.shape[1]} columns, not x y z, a normal and a label")
    if not np.isin(label, category_labels).all():
        raise InputError(
            f"{files[-1]} has a label that is no part of a {spec.categories[category]}"
        )
    return create_sample(scan, label.astype(np.uint16), files[-1], category)
