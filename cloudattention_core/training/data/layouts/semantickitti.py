"""SemanticKITTI: `sequences/NAME/velodyne/*.bin` beside `labels/*.label`."""

from functools import partial
from pathlib import Path

from cloudattention_core.formats.point_files import read_points
from cloudattention_core.formats.point_files.kitti import read_labels
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.data.sample import Item, Sample, Split, create_sample
from cloudattention_core.training.data.splits import glob_directories, select_groups
from cloudattention_core.training.recipe import Recipe


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    items = []
    for sequence in select_groups(
        root, split, recipe.data.test_groups, glob_directories("**/sequences/*")
    ):
        if (sequence / "labels").is_dir():  # the benchmark's hidden sequences have none
            for scan in sorted(sequence.glob("velodyne/*.bin")):
                files = scan, sequence / "labels" / f"{scan.stem}.label"
                name = f"{sequence.name}/{scan.stem}"
                items.append(
                    Item(name, sequence.name, files, partial(_read_sample, *files), is_cached=False)
                )
    return items


def _read_sample(scan: Path, labels: Path) -> Sample:
    return create_sample(Scan.from_columns(read_points(scan).columns), read_labels(labels), labels)
