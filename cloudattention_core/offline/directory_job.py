"""Label the inputs under a directory, resuming an earlier run and continuing past failures."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from cloudattention_core.errors import InputError, describe_error, reraise_interruption
from cloudattention_core.formats.bags.discovery import is_bag
from cloudattention_core.formats.point_files import can_write
from cloudattention_core.offline.output_paths import read_provenance
from cloudattention_core.offline.segment_job import SegmentJob
from cloudattention_core.runtime.device import WorkerInfo


@dataclass
class DirectorySummary:
    labeled_count: int = 0
    existing_count: int = 0
    failures: list[str] = field(default_factory=list)


def label_directory(
    job: SegmentJob,
    sources: list[Path],
    root: Path,
    output_directory: Path,
    output_suffix: str | None,
    overwrite: bool,
) -> DirectorySummary:
    """Label this torchrun worker's share of `sources`, which lie under `root`."""
    if root.resolve() == output_directory.resolve():
        raise InputError("the output directory must differ from the input directory")
    targets = {
        source: _name_output(source, output_directory / source.relative_to(root), output_suffix)
        for source in sources
    }
    outputs = {source: job.list_outputs(source, target) for source, target in targets.items()}
    uses = Counter(path.resolve() for source in sources for path in (source, *outputs[source]))
    _ = job.configuration  # a bad model is one error, not one for each file
    worker = WorkerInfo.from_environment()
    summary = DirectorySummary()
    share = sources[worker.rank :: worker.world_size]
    for source in tqdm(share, "labeling", unit=" files", disable=True if worker.rank else None):
        try:
            if any(uses[path.resolve()] > 1 for path in outputs[source]):
                raise InputError(
                    f"its output {targets[source]} is also another input, or its output"
                )
            if not overwrite and _is_up_to_date(job, source, outputs[source]):
                summary.existing_count += 1
                continue
            if problem := job.run(source, targets[source], overwrite=True).problem:
                raise InputError(problem)
            summary.labeled_count += 1
        except Exception as error:  # no file ends the run
            reraise_interruption(error)
            reason = describe_error(error)
            summary.failures.append(reason if str(source) in reason else f"{source}: {reason}")
    return summary


def _is_up_to_date(job: SegmentJob, source: Path, outputs: list[Path]) -> bool:
    """False if an output is missing. Raises InputError if one came from another input or model."""
    provenance = job.compute_provenance(source)
    for path in outputs:
        if read_provenance(path) not in (None, provenance):
            raise InputError(
                f"{path} was made from another version of the input, or with another model or other"
                " options; add --overwrite to replace it"
            )
    return all(read_provenance(path) == provenance for path in outputs)


def _name_output(source: Path, mirrored: Path, output_suffix: str | None) -> Path:
    if is_bag(source):
        file_name = mirrored.name.removesuffix(".zstd").removesuffix(".active")
        return mirrored if source.is_dir() else mirrored.with_name(file_name).with_suffix("")
    if output_suffix:
        return mirrored.with_suffix(output_suffix)
    return mirrored if can_write(mirrored) else mirrored.with_suffix(".pcd")
