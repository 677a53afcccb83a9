"""Run the command line in this process."""

from pathlib import Path

from cloudattention_core.cli.main import main


def run_command(line):
    return main(line.split())


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}
