"""Copy the readable messages of a truncated or corrupt bag into a new, indexed one.

examples:
  cloudattention repair recording -o repaired

Use it on a recording that SIGKILL, a power cut or a failed write ended. The input is not changed.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import add_overwrite_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the new bag's directory")
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.formats.bags.writer import repair_bag
    from cloudattention_core.offline.output_paths import check_output, create_output

    check_output(options.output, options.overwrite, options.bag)
    with create_output(options.output, options.overwrite) as path:
        count = repair_bag(options.bag, path)
    print(f"{options.output}: {count:,} messages")
