"""Label one input, a point file or a bag, into its outputs."""

import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.bags.discovery import ROS1_SUFFIXES, ROS2_SUFFIXES, is_bag
from cloudattention_core.formats.point_files import WRITABLE_SUFFIXES, read_points
from cloudattention_core.formats.scan_manifest import get_manifest_path
from cloudattention_core.geometry.grid_hash import MAX_CELL_COORDINATE
from cloudattention_core.model.checkpoint import find_checkpoint
from cloudattention_core.offline.bag_job import label_bag
from cloudattention_core.offline.file_job import (
    LABEL_SUFFIX,
    OBJECTS_SUFFIX,
    list_point_outputs,
    write_labeled_points,
    write_objects,
)
from cloudattention_core.offline.output_paths import (
    check_output,
    compute_fingerprint,
    create_output,
)
from cloudattention_core.offline.scan_export import ScanSelection, export_scans
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.file_scan import load_file_scan
from cloudattention_core.state.model_selection import list_model_names

_NON_BAG_SUFFIXES = (
    *WRITABLE_SUFFIXES,
    LABEL_SUFFIX,
    OBJECTS_SUFFIX,
    *ROS1_SUFFIXES,
    *ROS2_SUFFIXES,
)


class JobSummary(NamedTuple):
    description: str
    problem: str | None = None  # part of the input was not labeled, though the output exists


@dataclass
class SegmentJob:
    settings: StreamSettings
    units: str | None = None
    topic_names: Sequence[str] = ()
    keep_topics: bool = True
    writes_objects: bool = False
    scan_selection: ScanSelection | None = None  # makes a bag's output point files

    @cached_property
    def configuration(self) -> Configuration:
        return Configuration.load(self.settings)

    def list_outputs(self, source: Path, target: Path) -> list[Path]:
        """Every path that `run` writes. Raises InputError if `target` does not suit `source`."""
        suffix = target.suffix.lower()
        if self.scan_selection:
            list_point_outputs(target / f"*{self.scan_selection.suffix}")
            return [target, get_manifest_path(target)]
        if is_bag(source):
            if suffix in _NON_BAG_SUFFIXES:
                raise InputError(
                    f"a bag's output is a ROS 2 bag, which is a directory;"
                    f" use -o {target.with_suffix('')}"
                )
            return [target]
        if suffix == OBJECTS_SUFFIX:
            return [target]
        outputs = list_point_outputs(target)
        return [*outputs, target.with_suffix(OBJECTS_SUFFIX)] if self.writes_objects else outputs

    def compute_provenance(self, source: Path) -> str:
        """Equal for two runs only if their input, models and options are."""
        settings = self.settings.model_dump_json(exclude={"model", "device", "threads"})
        options = (settings, self.units, self.topic_names, self.keep_topics)
        return repr((compute_fingerprint(source), self._model_checksums, options))

    def run(self, source: Path, target: Path, overwrite: bool) -> JobSummary:
        outputs = self.list_outputs(source, target)
        for path in outputs:
            check_output(path, overwrite, source)
        if not source.exists():
            raise InputError(f"{source} does not exist")
        provenance = self.compute_provenance(source)
        with ExitStack() as stack:  # all outputs appear, or none
            paths = [stack.enter_context(create_output(p, overwrite, provenance)) for p in outputs]
            label = self._label_bag if is_bag(source) else self._label_file
            return label(source, paths)

    @cached_property
    def _model_checksums(self) -> list[int]:
        names = list_model_names(self.settings.model)
        return [zlib.crc32(find_checkpoint(name).read_bytes()) for name in names]

    def _label_bag(self, source: Path, paths: list[Path]) -> JobSummary:
        configuration, names = self.configuration, self.topic_names
        if selection := self.scan_selection:
            summary = export_scans(source, paths[0], paths[1], configuration, names, selection)
        else:
            summary = label_bag(source, paths[0], configuration, names, self.keep_topics)
        problem = f"{summary.skipped_count} clouds were skipped" if summary.skipped_count else None
        return JobSummary(summary.description, problem)

    def _label_file(self, source: Path, paths: list[Path]) -> JobSummary:
        content = read_points(source)
        scan, orientation, scale = load_file_scan(content, source, self.settings.up, self.units)
        segmenter = self.configuration.models.select(scan, orientation)
        result = segmenter.segment(scan, orientation)
        added = {name: getattr(result, name) for name in fields.OUTPUTS}
        for path in paths:
            if path.suffix.lower() == OBJECTS_SUFFIX:
                write_objects(path, result.objects, scale)
            else:
                write_labeled_points(path, content, added, result.spec)
        description = (
            f"{len(content):,} points, {len(result.objects)} objects, {result.spec.name} model"
        )
        if distant_count := len(scan.return_indices) - int(result.voxels.sizes.sum()):
            limit_km = MAX_CELL_COORDINATE * result.spec.voxel / 1000
            problem = f"{distant_count:,} points have no label: they lie over {limit_km:.0f} km out"
            return JobSummary(description, problem)
        return JobSummary(description)
