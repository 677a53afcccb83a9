"""Classify the shape in each file.

examples:
  cloudattention classify chair.off lamp.pcd
  cloudattention classify --up y --json meshes/*.obj

A shape may have any scale, position and point count, or be a mesh.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import add_hardware_options, add_up_option
from cloudattention_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--model", default="shapes", help="shapes (default) or a checkpoint")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    add_up_option(parser)
    add_hardware_options(parser)


def run(options: Namespace) -> int:
    from cloudattention_core.formats.point_files import read_points, sample_ply_surface
    from cloudattention_core.perception.classifier import Classifier
    from cloudattention_core.preprocessing.orientation import get_up_rotation
    from cloudattention_core.preprocessing.scan import Scan

    classifier = Classifier.load(options.model, options.device, options.threads)
    status = 0
    for path in options.files:
        try:
            content = read_points(path)
            shape = Scan.from_columns((sample_ply_surface(path, content) or content).columns)
            [result] = classifier.classify([shape], get_up_rotation(options.up))
        except (InputError, OSError) as error:
            reason = str(error) if str(path) in str(error) else f"{path}: {error}"
            print(f"cloudattention: {reason}", file=sys.stderr)
            status = 1
            continue
        if options.json:
            print(json.dumps({"file": str(path), **vars(result)}))
        else:
            print(f"{path}: {result.class_name} ({result.probability:.0%})")
    return status
