"""Label the parts of one shape.

examples:
  cloudattention parts car.ply -o parts.ply
  cloudattention parts chair.off -o parts.pcd --category chair

A PLY mesh keeps its vertices and faces. Other meshes become 4,096 points on their surface.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import (
    add_hardware_options,
    add_overwrite_option,
    add_up_option,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--model", default="parts", help="parts (default) or a checkpoint")
    parser.add_argument(
        "--category", help="what the shape is (default: car); `info parts` lists them"
    )
    add_up_option(parser)
    add_hardware_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    import numpy as np

    from cloudattention_core.formats.point_files import read_points, sample_ply_surface
    from cloudattention_core.offline.file_job import list_point_outputs, write_labeled_points
    from cloudattention_core.offline.output_paths import check_output, create_output
    from cloudattention_core.perception.part_segmenter import PartSegmenter
    from cloudattention_core.preprocessing.orientation import get_up_rotation
    from cloudattention_core.preprocessing.scan import Scan

    outputs = list_point_outputs(options.output)
    for output in outputs:
        check_output(output, options.overwrite, options.file)
    model = PartSegmenter.load(options.model, options.device, options.threads)
    content = read_points(options.file)
    shape = Scan.from_columns(content.columns)
    if surface := sample_ply_surface(options.file, content):  # vertices leave flat sides empty
        shape = Scan.from_arrays(
            np.concatenate([shape.xyz, Scan.from_columns(surface.columns).xyz])
        )
    [parts] = model.segment([shape], options.category, get_up_rotation(options.up))
    added = {name: values[: len(content)] for name, values in vars(parts).items()}
    for output in outputs:
        with create_output(output, options.overwrite) as path:
            write_labeled_points(path, content, added, model.spec)
    counts = zip(model.class_names, np.bincount(added["class_id"]), strict=False)
    print(f"{options.output}: " + ", ".join(f"{name} {count:,}" for name, count in counts if count))
