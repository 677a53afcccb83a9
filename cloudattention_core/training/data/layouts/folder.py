"""a directory of point files (PLY, PCD, LAS...), each with a field that holds its labels.

A subdirectory is a group, such as one drive. Outside any, each file is its own. A `.bin` has its
labels in the `.label` beside it. Where an annotation tool has saved cuboids, those are the labels.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.cuboids import AnnotatedFrame, find_annotated_frames
from cloudattention_core.formats.input_listing import list_point_files
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.formats.point_files.kitti import read_labels
from cloudattention_core.formats.scan_manifest import (
    find_manifests,
    get_scan_directory,
    read_manifest,
)
from cloudattention_core.preprocessing.file_scan import load_file_scan
from cloudattention_core.training.data.point_labels import label_cuboids, read_label_field
from cloudattention_core.training.data.sample import Item, Sample, Split, create_sample
from cloudattention_core.training.data.splits import find_split_directory, select_groups
from cloudattention_core.training.recipe import Recipe


@dataclass
class _Source:
    """A point file, with what other files say about it."""

    path: Path
    frame: AnnotatedFrame | None = None
    manifest_path: Path | None = None
    class_names: tuple[str, ...] = ()
    rotation: np.ndarray | None = None

    def get_label_path(self) -> Path | None:
        if self.frame:
            return self.frame.source
        return self.path.with_suffix(".label") if self.path.suffix.lower() == ".bin" else None


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    directory, _ = find_split_directory(root, split)
    sources = _match_cuboids(sorted(list_point_files(directory)), find_annotated_frames(directory))
    groups: dict[Path, list[_Source]] = defaultdict(list)
    for source in _apply_manifests(sources, directory):
        groups[directory / source.path.relative_to(directory).parts[0]].append(source)
    items = []
    for group in select_groups(root, split, recipe.data.test_groups, lambda _: list(groups)):
        for source in groups[group]:
            files = source.path, source.get_label_path(), source.manifest_path
            name = source.path.relative_to(directory).as_posix()
            read = partial(_read_sample, source, recipe)
            items.append(Item(name, group.name, tuple(filter(None, files)), read))
    return items


def _match_cuboids(paths: list[Path], frames: list[AnnotatedFrame]) -> list[_Source]:
    """All of `paths` or, if there are annotations, those that have a cuboid."""
    if not frames:
        return [_Source(path) for path in paths]
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        by_stem[path.stem].append(path)
    sources = []
    for frame in (frame for frame in frames if frame.cuboids):
        candidates = by_stem[frame.points.stem]
        candidates = [path for path in candidates if path == frame.points] or candidates
        if len(candidates) != 1:
            raise InputError(
                f"{frame.source} annotates {frame.points}, which does not exist;"
                " copy the scans there, or export from CVAT with 'Save images'"
            )
        sources.append(_Source(candidates[0], frame))
    if not sources:
        raise InputError(f"{frames[0].source} and the other annotation files hold no cuboid")
    return sources


def _apply_manifests(sources: list[_Source], directory: Path) -> list[_Source]:
    """Of an exported scan and its edited copies, only the newest is kept."""
    superseded: set[Path] = set()
    for manifest_path in find_manifests(directory):
        manifest = read_manifest(manifest_path)
        scan_directory = get_scan_directory(manifest_path)
        copies: dict[str, list[Path]] = defaultdict(list)
        for source in sources:
            name = manifest.find_scan_name(source.path)
            if name and source.path.resolve().is_relative_to(scan_directory):
                source.manifest_path = manifest_path
                source.class_names = manifest.class_names
                source.rotation = np.array(manifest.rotations[name])
                copies[name].append(source.path)
        for paths in copies.values():
            superseded.update(sorted(paths, key=lambda path: path.stat().st_mtime_ns)[:-1])
    return [source for source in sources if source.path not in superseded]


def _read_sample(source: _Source, recipe: Recipe) -> Sample:
    path, label_path = source.path, source.get_label_path()
    content = read_points(path)
    if source.frame:
        label = label_cuboids(content.columns, source.frame, recipe)
    elif label_path:
        label = read_labels(label_path)
    else:
        class_names = content.class_names or source.class_names
        label = read_label_field(content.columns, class_names, path, recipe)
    up, units = recipe.data.up, recipe.data.units
    rotation = source.rotation if up == "auto" else None
    try:
        scan, orientation, _ = load_file_scan(content, path, up if rotation is None else "z", units)
    except InputError as error:  # here, those options are keys of the recipe
        raise InputError(re.sub(r"with --(\w+)$", r"with data.\1", str(error))) from None
    if up == "auto":  # the data set applies an axis that is given
        scan = scan.rotate(orientation.rotation if rotation is None else rotation)
    return create_sample(scan, label, label_path or path)
