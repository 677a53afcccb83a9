"""Score a model with the paper's metrics.

examples:
  cloudattention evaluate outdoor --data streets
  cloudattention evaluate runs/mine --data scans --json --confusion confusion.png

DIR is a data set as downloaded, whose test split is scored, or the directory of one split.
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from cloudattention_core.cli.options import (
    add_hardware_options,
    add_overwrite_option,
    add_set_option,
)
from cloudattention_core.errors import InputError

_TITLES = {
    "oa": "OA",
    "macc": "mAcc",
    "miou": "mIoU",
    "instance_miou": "ins. mIoU",
    "category_miou": "cat. mIoU",
    "ece": "ECE",
}
_SCORE_KEYS = {
    "scene": ("oa", "macc", "miou", "ece"),
    "shape": ("oa", "macc"),
    "parts": ("instance_miou", "category_miou"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name, a checkpoint or a run's directory")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--json", action="store_true", help="print the scores as fractions, in JSON"
    )
    parser.add_argument(
        "--confusion", type=Path, metavar="IMAGE.png", help="draw the confusion matrix"
    )
    add_set_option(parser)
    add_hardware_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.model.checkpoint import read_checkpoint
    from cloudattention_core.offline.output_paths import check_output, create_output
    from cloudattention_core.training.data.dataset import Dataset
    from cloudattention_core.training.distributed import join_process_group
    from cloudattention_core.training.evaluation import evaluate
    from cloudattention_core.training.recipe_file import load_recipe

    if options.confusion:
        if options.confusion.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg"):
            raise InputError(f"{options.confusion} must end in .png, .jpg, .pdf or .svg")
        check_output(options.confusion, options.overwrite)
    card, weights = read_checkpoint(options.model)
    recipe = load_recipe(options.model, options.set)
    card = card.model_copy(
        update={"model": recipe.model, "recipe": recipe.model_dump(mode="json", exclude={"model"})}
    )
    dataset = Dataset.open(options.data, "test", recipe)
    with join_process_group(options.device) as process_group:
        report = evaluate(card, weights, dataset, process_group, options.threads)
    if not process_group.is_main_process:
        return
    print(json.dumps(report) if options.json else _format_tables(report, card.model.task))
    if options.confusion:
        from cloudattention_core.visualization.confusion import draw_confusion

        with create_output(options.confusion, options.overwrite) as path:
            draw_confusion(report["confusion"], card.model.class_names, path)


def _format_tables(report: dict[str, Any], task: str) -> str:
    groups = report.get("per_group", {})
    width = max(map(len, ["class", *groups, *report["per_class"]]))

    def format_row(name: str, *cells: object) -> str:
        texts = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return (name.ljust(width) + "".join(text.rjust(11) for text in texts)).rstrip()

    keys = ("samples", *_SCORE_KEYS[task])
    lines = [format_row("class", "accuracy" if task == "shape" else "IoU")]
    lines += [format_row(name, score) for name, score in report["per_class"].items()]
    lines += ["", format_row("", *(_TITLES.get(key, key) for key in keys))]
    for name, scores in [*groups.items(), ("all", report)]:
        lines.append(format_row(name, *(scores.get(key, "") for key in keys)))
    return "\n".join(lines)
