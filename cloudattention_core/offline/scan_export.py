"""Label a bag into a point file for each scan, as annotation tools need them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cloudattention_core.formats import fields, messages
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.formats.scan_manifest import ScanManifest, format_scan_name
from cloudattention_core.offline.bag_job import BagSummary
from cloudattention_core.offline.bag_labeler import BagLabeler, select_input_topics
from cloudattention_core.offline.file_job import list_point_outputs, write_labeled_points
from cloudattention_core.pipeline.configuration import Configuration


class ScanSelection(NamedTuple):
    suffix: str  # of the files
    stride: int  # one scan in this many


def export_scans(
    source: Path,
    directory: Path,
    manifest_path: Path,
    configuration: Configuration,
    topic_names: Sequence[str],
    selection: ScanSelection,
) -> BagSummary:
    """Each file is named by its number and its stamp in nanoseconds, and keeps its own frame."""
    bag = Bag(source)
    topics = select_input_topics(bag, topic_names)
    rotations: dict[str, Any] = {}
    directory.mkdir()
    with BagLabeler(bag, topics, configuration, selection.stride) as labeler:
        for _, segmented in labeler.generate_scans([]):
            if not (result := segmented.segmentation):
                continue
            cloud = segmented.prepared.cloud
            name = format_scan_name(len(rotations), messages.get_stamp(cloud.message))
            content = PointFile(fields.to_columns(cloud.points.reshape(-1)), len(cloud.points))
            added = {key: getattr(result, key) for key in fields.OUTPUTS}
            for path in list_point_outputs(directory / (name + selection.suffix)):
                write_labeled_points(path, content, added, result.spec)
            rotations[name] = segmented.prepared.pose.orientation.rotation.round(6).tolist()
    class_names = tuple(entry.name for entry in configuration.models.classes)
    manifest = ScanManifest(class_names=class_names, rotations=rotations)
    manifest_path.write_text(manifest.model_dump_json(), "utf-8")
    description = (
        f"{len(rotations)} of {labeler.scan_count} scans on {labeler.describe_topics()};"
        f" class_id is {', '.join(f'{i} {name}' for i, name in enumerate(class_names))}"
    )
    return BagSummary(description, labeler.skipped_count)
