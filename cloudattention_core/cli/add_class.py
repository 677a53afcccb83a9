"""Teach a model a new object from its meshes, without labeled data.

examples:
  cloudattention add-class pallet pallet.stl --units mm --model indoor_open -o runs/pallet
  cloudattention add-class cone a.obj b.glb --model runs/pallet -o runs/both --scans drive.mcap

A mesh is OBJ, STL, PLY, GLB or OFF. Run the same command again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import (
    add_hardware_options,
    add_topic_option,
    add_units_option,
    add_up_option,
)
from cloudattention_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="of the new class")
    parser.add_argument("meshes", type=Path, nargs="+", metavar="MESH")
    parser.add_argument("--model", required=True, help="to start from: a name, checkpoint or run")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="RUN", help="the run's directory"
    )
    parser.add_argument(
        "--scans", type=Path, metavar="INPUT", help="your own bag or point files, unlabeled"
    )
    add_topic_option(parser)
    parser.add_argument("--minutes", type=float, default=5, help="of training (default: 5)")
    add_units_option(parser, "of the meshes (default: m)")
    add_up_option(parser)
    add_hardware_options(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.pipeline.settings import StreamSettings
    from cloudattention_core.training.new_class.job import AddClassJob

    if not 0 < options.minutes < float("inf"):
        raise InputError(f"--minutes must be positive and finite, not {options.minutes}")
    if options.topic and not (options.scans and is_bag(options.scans)):
        raise InputError("--topic applies only to a bag under --scans")
    given = {name: getattr(options, name) for name in ("model", "device", "threads")}
    settings = StreamSettings.parse({k: v for k, v in given.items() if v is not None}, "options")
    job = AddClassJob(
        name=options.name,
        mesh_paths=options.meshes,
        units=options.units or "m",
        up=options.up,
        settings=settings,
        minutes=options.minutes,
        scans=options.scans,
        topic_names=options.topic,
    )
    for line in job.run(options.output):
        print(line, flush=True)
