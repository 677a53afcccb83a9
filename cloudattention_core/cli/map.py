"""Fuse a bag's scans into one labeled map, without the trails of what moved.

example:
  cloudattention map drive.bag -o map.ply

The bag needs odometry on /tf. The map is in that frame, with a point for each voxel.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import (
    add_overwrite_option,
    add_params_file_option,
    add_scene_options,
    load_stream_settings,
)
from cloudattention_core.errors import InputError

_RESOLUTION_LIMITS_M = (0.02, 2.0)


def add_arguments(parser: ArgumentParser) -> None:
    add_scene_options(parser, takes_files=False)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a point file, whose suffix is its format"
    )
    parser.add_argument(
        "--resolution", type=float, default=0.1, metavar="METERS", help="of a voxel (default: 0.1)"
    )
    add_params_file_option(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.formats.point_files import WRITABLE_SUFFIXES
    from cloudattention_core.offline.map_job import build_map
    from cloudattention_core.offline.output_paths import check_output, create_output
    from cloudattention_core.pipeline.configuration import Configuration

    suffixes = [suffix for suffix in WRITABLE_SUFFIXES if suffix != ".bin"]  # it has no labels
    low, high = _RESOLUTION_LIMITS_M
    if not options.input.exists():
        raise InputError(f"{options.input} does not exist")
    if not is_bag(options.input):
        raise InputError(f"{options.input} is not a bag; a map needs a bag with odometry on /tf")
    if options.output.suffix.lower() not in suffixes:
        raise InputError(f"{options.output} must end in one of {' '.join(suffixes)}")
    if not low <= options.resolution <= high:
        raise InputError(f"--resolution must be from {low} to {high} m, not {options.resolution}")
    check_output(options.output, options.overwrite, options.input)
    configuration = Configuration.load(load_stream_settings(options))
    with create_output(options.output, options.overwrite) as path:
        description = build_map(
            options.input, path, configuration, options.topic, options.resolution
        )
    print(f"{options.output}: {description}")
