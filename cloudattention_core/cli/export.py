"""Write a model's network as ONNX.

example:
  cloudattention export outdoor -o outdoor.onnx

It needs the `export` extra. docs/python.md says how to compute the network's inputs.
"""

import importlib.util
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import add_overwrite_option
from cloudattention_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name, a checkpoint or a run's directory")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.interop.onnx_export import export_onnx
    from cloudattention_core.offline.output_paths import check_output, create_output

    if options.output.suffix.lower() != ".onnx":
        raise InputError(f"{options.output} must end in .onnx")
    if not importlib.util.find_spec("onnxscript"):
        raise InputError("onnxscript is missing; pip install onnxscript")
    check_output(options.output, options.overwrite)
    with create_output(options.output, options.overwrite) as path:
        input_names = export_onnx(options.model, path)
    print(f"{options.output}: logits from {', '.join(input_names)}")
