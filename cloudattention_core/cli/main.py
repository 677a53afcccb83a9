"""Parse the command line, run a subcommand, and report a user's error in one line."""

import argparse
import importlib
import logging
import os
import signal
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from cloudattention_core import __version__
from cloudattention_core.errors import DeviceError, InputError, describe_error, reraise_interruption

COMMANDS = (
    "segment",
    "map",
    "classify",
    "parts",
    "train",
    "add-class",
    "evaluate",
    "view",
    "info",
    "export",
    "repair",
    "simulate",
    "meshes",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _build_parser().parse_args(
        _join_axes(sys.argv[1:] if arguments is None else arguments)
    )
    logging.basicConfig(format="cloudattention: %(message)s")
    try:
        with _exit_on_termination():
            status = options.run(options) or 0
            sys.stdout.flush()
            return status
    except (
        BrokenPipeError
    ):  # as from `| head`; Python would report it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, DeviceError, OSError, MemoryError) as error:
        print(f"cloudattention: {describe_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _build_parser() -> ArgumentParser:
    parser = _Parser(prog="cloudattention", description="Label point clouds from any sensor.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"cloudattention_core.cli.{name.replace('-', '_')}")
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit, so that partial outputs are removed."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        handled = []
    for number in handled:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    except SystemError as error:
        reraise_interruption(error)
        raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _join_axes(arguments: Sequence[str]) -> list[str]:
    """`--up -y` as `--up=-y`, since argparse takes the axis for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--up"]:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
