"""Label a point file, a bag, or a directory of them.

examples:
  cloudattention segment scan.pcd -o labeled.ply --objects
  cloudattention segment drive.bag -o labeled --topic /velodyne_points
  cloudattention segment drive.bag -o scans --format pcd --every 50
  cloudattention segment velodyne/ -o labels/ --format label
  torchrun --nproc-per-node 4 -m cloudattention_core segment scans/ -o labeled/

A bag becomes a ROS 2 bag or, with --format, a file for each scan. A directory run skips finished
outputs, so running it again resumes.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from cloudattention_core.cli.options import (
    InputKind,
    add_overwrite_option,
    add_params_file_option,
    add_scene_options,
    check_option_scopes,
    load_stream_settings,
)
from cloudattention_core.errors import InputError

if TYPE_CHECKING:
    from cloudattention_core.offline.scan_export import ScanSelection
    from cloudattention_core.offline.segment_job import SegmentJob


def add_arguments(parser: ArgumentParser) -> None:
    add_scene_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a file, whose suffix is its format, or a directory",
    )
    parser.add_argument(
        "--format",
        metavar="SUFFIX",
        type=lambda text: "." + text.lower().lstrip("."),
        help="of a directory's or a bag's output files, such as pcd or label",
    )
    parser.add_argument("--every", type=int, metavar="N", help="with --format: every Nth scan")
    parser.add_argument(
        "--objects", action="store_true", help="also write each file's objects, as OUTPUT.json"
    )
    add_params_file_option(parser)
    parser.add_argument(
        "--drop-topics", action="store_true", help="for bags: keep only TF of the original topics"
    )
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.runtime.device import WorkerInfo

    if not options.input.exists():
        raise InputError(f"{options.input} does not exist")
    if options.input.is_dir() and not is_bag(options.input):
        return _run_directory(options)
    check_option_scopes(
        options, ["a bag", "one bag"] if is_bag(options.input) else ["a point file"]
    )
    if WorkerInfo.from_environment().rank:
        return 0
    summary = _create_job(options, _select_scans(options)).run(
        options.input, options.output, options.overwrite
    )
    print(f"{options.output}: {summary.description}")
    if summary.problem:
        raise InputError(f"{options.input}: {summary.problem}")
    return 0


def _run_directory(options: Namespace) -> int:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.formats.input_listing import list_inputs
    from cloudattention_core.offline.directory_job import label_directory

    if not (sources := list_inputs(options.input, skip=options.output)):
        raise InputError(f"{options.input} holds no point files or bags")
    kinds: set[InputKind] = {
        "a bag" if is_bag(s) else "a directory of point files" for s in sources
    }
    check_option_scopes(options, kinds)
    summary = label_directory(
        _create_job(options),
        sources,
        options.input,
        options.output,
        options.format,
        options.overwrite,
    )
    print(
        f"{options.output}: {summary.labeled_count} labelled,"
        f" {summary.existing_count} already there, {len(summary.failures)} failed"
    )
    for failure in summary.failures:
        print(f"cloudattention: {failure}", file=sys.stderr)
    return 1 if summary.failures else 0


def _select_scans(options: Namespace) -> "ScanSelection | None":
    from cloudattention_core.offline.scan_export import ScanSelection

    if options.every is not None and (options.every < 1 or not options.format):
        raise InputError("--every must be 1 or more, and needs --format, as in --format pcd")
    if options.format and options.drop_topics:
        raise InputError("--drop-topics applies only to an output bag, and --format writes files")
    return ScanSelection(options.format, options.every or 1) if options.format else None


def _create_job(options: Namespace, selection: "ScanSelection | None" = None) -> "SegmentJob":
    from cloudattention_core.offline.segment_job import SegmentJob

    settings = load_stream_settings(options)
    return SegmentJob(
        settings, options.units, options.topic, not options.drop_topics, options.objects, selection
    )
