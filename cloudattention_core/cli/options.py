"""Options that several subcommands share, and the inputs that each option applies to."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cloudattention_core.errors import InputError

if TYPE_CHECKING:
    from cloudattention_core.pipeline.settings import StreamSettings

InputKind = Literal["a point file", "a directory of point files", "a bag", "one bag"]

# An option that is given must act on at least one input. Those not listed apply to all.
OPTION_SCOPES: dict[str, tuple[InputKind, ...]] = {
    "units": ("a point file", "a directory of point files"),
    "objects": ("a point file", "a directory of point files"),
    "format": ("a directory of point files", "one bag"),
    "every": ("one bag",),
    "topic": ("a bag",),
    "params_file": ("a bag",),
    "drop_topics": ("a bag",),
}


def check_option_scopes(options: Namespace, kinds: Collection[InputKind]) -> None:
    for name, scope in OPTION_SCOPES.items():
        if getattr(options, name, None) and not set(scope) & set(kinds):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(
                f"{flag} applies only to {' or '.join(scope)}, and {options.input} is not"
            )


def load_stream_settings(options: Namespace) -> "StreamSettings":
    """From `--params-file`, and then the options that were given."""
    from cloudattention_core.pipeline.parameter_file import read_parameter_file
    from cloudattention_core.pipeline.settings import StreamSettings
    from cloudattention_core.runtime.device import WorkerInfo
    from cloudattention_core.runtime.thread_pool import resolve_thread_count

    path = getattr(options, "params_file", None)
    values = read_parameter_file(path) if path else {}
    given = {name: getattr(options, name) for name in ("model", "device", "threads", "up")}
    values |= {name: value for name, value in given.items() if value is not None}
    worker = WorkerInfo.from_environment()
    if worker.local_world_size > 1:  # torchrun's workers share a machine
        values.setdefault("threads", max(1, resolve_thread_count(None) // worker.local_world_size))
        values["device"] = worker.assign_device(values.get("device", "auto"))
    return StreamSettings.parse(values, path or "options")


def add_params_file_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--params-file", type=Path, metavar="YAML", help="for bags: the node's parameters"
    )


def add_hardware_options(parser: ArgumentParser, default_device: str | None = "auto") -> None:
    parser.add_argument(
        "--device", default=default_device, help="auto (default), cpu, cuda or cuda:N"
    )
    parser.add_argument("--threads", type=int, help="maximum CPU cores to use (default: up to 8)")


def add_up_option(parser: ArgumentParser, has_auto: bool = False) -> None:
    axes = ["z", "-z", "y", "-y", "x", "-x"]
    if has_auto:
        axes.insert(0, "auto")
    parser.add_argument(
        "--up",
        choices=axes,
        default=None if has_auto else "z",
        type=str.lower,
        metavar="AXIS",
        help=f"the axis that points up: {', '.join(axes)} (default: {axes[0]})",
    )


def add_scene_options(parser: ArgumentParser, takes_files: bool = True) -> None:
    inputs = "a point file, a bag, or a directory of them" if takes_files else "a bag"
    parser.add_argument("input", type=Path, help=inputs)
    parser.add_argument(
        "--model", help="auto (default), outdoor, indoor, each also with _open, or a checkpoint"
    )
    add_topic_option(parser)
    if takes_files:
        add_units_option(parser, "of a point file's coordinates (default: as the file says, or m)")
    add_up_option(parser, has_auto=True)
    add_hardware_options(parser, default_device=None)


def add_topic_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a bag's cloud topic, if it has several; repeat it for several sensors",
    )


def add_units_option(parser: ArgumentParser, description: str) -> None:
    units = "m", "cm", "mm", "ft", "us-ft", "in"
    parser.add_argument("--units", choices=units, type=str.lower, help=description)


def add_set_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SECTION.KEY=VALUE",
        help="override the recipe",
    )


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an earlier output of cloudattention"
    )
