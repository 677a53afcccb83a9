"""Look at a result, in Rerun or as an image.

examples:
  cloudattention view labeled_bag
  cloudattention view scan.pcd -o scan.png
  cloudattention view drive.bag -o scan.png --scan 20

An input without labels is labeled first. Rerun is the extra `view`; an image needs no display.
"""

import itertools
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import (
    add_overwrite_option,
    add_scene_options,
    check_option_scopes,
    load_stream_settings,
)
from cloudattention_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_scene_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, help="a .png of one scan, or a Rerun .rrd of all"
    )
    parser.add_argument(
        "--scan", type=int, default=1, metavar="N", help="the scan to draw or start at (default: 1)"
    )
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.offline.output_paths import check_output, create_output
    from cloudattention_core.offline.views import generate_views
    from cloudattention_core.visualization.scene import draw_scene
    from cloudattention_core.visualization.timeline import show_timeline

    output = options.output
    check_option_scopes(options, ["a bag" if is_bag(options.input) else "a point file"])
    if options.scan < 1:
        raise InputError(f"--scan counts from 1, and is {options.scan}")
    if output:
        if output.suffix.lower() not in (".png", ".rrd"):
            raise InputError(f"{output} must end in .png or .rrd")
        check_output(output, options.overwrite, options.input)
    elif sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise InputError("there is no display to open the viewer on; add -o IMAGE.png")
    settings = load_stream_settings(options)
    views = generate_views(options.input, settings, options.topic, options.units, options.scan - 1)
    if (first := next(views, None)) is None:
        raise InputError(f"{options.input} has no scan {options.scan}")
    if not output:
        show_timeline(itertools.chain([first], views))
        return
    with create_output(output, options.overwrite) as path:
        if output.suffix.lower() == ".png":
            draw_scene(first, path)
        else:
            show_timeline(itertools.chain([first], views), path)
