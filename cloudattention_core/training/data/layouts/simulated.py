"""what `cloudattention simulate` writes: `{train,val}/*.ply`, upright around the sensor.

The field `label` has S3DIS's ids indoors, with 13 for a person, and SemanticKITTI's outdoors.
"""

from functools import partial
from pathlib import Path

import numpy as np
import plyfile
from pydantic import TypeAdapter

from cloudattention_core.errors import translate_parse_errors
from cloudattention_core.formats import fields
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.spec.card import Credit
from cloudattention_core.training.data.sample import Item, Sample, Split
from cloudattention_core.training.data.splits import find_split_directory
from cloudattention_core.training.recipe import Recipe

_CREDITS_NAME = "credits.json"
_CREDITS = TypeAdapter(list[Credit])


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    return list_items(find_split_directory(root, split)[0])


def list_items(directory: Path) -> list[Item]:
    paths = sorted(directory.glob("*.ply"))
    return [Item(path.stem, path.stem, (path,), partial(_read_sample, path)) for path in paths]


def write_scan(path: Path, scan: Scan, label: np.ndarray) -> None:
    """`label` has the class in its low 16 bits, and the instance above."""
    columns = dict(zip("xyz", scan.xyz.T, strict=True))
    if scan.rgb is not None:
        columns |= zip(("red", "green", "blue"), scan.rgb.astype(np.uint8).T, strict=True)
    if scan.intensity is not None:
        columns["intensity"] = scan.intensity
    columns["label"] = (label & 0xFFFF).astype(np.uint16)
    columns["instance"] = (label >> 16).astype(np.uint16)
    with write_atomically(path) as temporary_path:
        vertices = plyfile.PlyElement.describe(fields.to_records(columns), "vertex")
        plyfile.PlyData([vertices]).write(temporary_path)


def write_credits(root: Path, credits: list[Credit]) -> None:
    """Add `credits` to those of the scans that are there already."""
    with write_atomically(root / _CREDITS_NAME) as temporary_path:
        merged = list(dict.fromkeys(read_credits(root) + credits))
        temporary_path.write_bytes(_CREDITS.dump_json(merged, indent=1))


def read_credits(root: Path) -> list[Credit]:
    """Of the meshes in the scans under `root`. Empty if the simulator did not write them."""
    path = root / _CREDITS_NAME
    if not path.is_file():
        return []
    with translate_parse_errors(path, "list of credits"):
        return _CREDITS.validate_json(path.read_bytes())


def _read_sample(path: Path) -> Sample:
    columns = read_points(path).columns
    return Sample(Scan.from_columns(columns), columns["label"])
