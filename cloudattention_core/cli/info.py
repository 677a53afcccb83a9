"""Show a model's card, a recipe, or an input's fields and topics.

examples:
  cloudattention info outdoor
  cloudattention info own_data > mine.yaml
  cloudattention info scan.laz
  cloudattention info drive.bag
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from cloudattention_core.errors import InputError

_MAX_LISTED_INPUTS = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="MODEL_OR_INPUT",
        help="a model, a checkpoint, a shipped recipe, a point file, a bag or a directory",
    )


def run(options: Namespace) -> None:
    print("\n".join(_describe(options.subject)))


def _describe(subject: str) -> Iterable[str]:
    from cloudattention_core.formats.bags.discovery import is_bag
    from cloudattention_core.model.checkpoint import RUN_MODEL_NAME, SUFFIX, list_shipped_models
    from cloudattention_core.training.recipe_file import find_shipped_recipe

    path = Path(subject)
    if (
        subject in list_shipped_models()
        or path.suffix == SUFFIX
        or (path / RUN_MODEL_NAME).is_file()
    ):
        return _describe_model(subject)
    if path.exists():
        if is_bag(path):
            return _describe_bag(path)
        return _describe_directory(path) if path.is_dir() else _describe_file(path)
    if recipe_path := find_shipped_recipe(subject):
        return recipe_path.read_text().splitlines()
    raise InputError(
        f"{path} does not exist, and is none of the models {', '.join(list_shipped_models())}"
    )


def _describe_model(name: str) -> Iterator[str]:
    import yaml

    from cloudattention_core.model.checkpoint import read_checkpoint
    from cloudattention_core.spec.terms import describe_terms

    card, weights = read_checkpoint(name)
    spec = card.model
    yield f"{spec.name}: a {spec.task} model of {sum(a.size for a in weights.values()):,} weights"
    voxels = f"; {spec.voxel} m voxels" if spec.scene else ""
    yield f"input: {', '.join(spec.features)}; blocks of {spec.block_points:,} points{voxels}"
    yield "tokens: " + ", ".join(f"{s.tokens} x {s.width}" for s in spec.architecture.stages)
    yield "classes:"
    for class_id, entry in enumerate(spec.classes):
        note = entry.category or entry.role
        yield f"  {class_id:3} {entry.name}" + ("" if note == "other" else f" ({note})")
    yield f"terms: {describe_terms(card.training_data)}"
    yield f"trained for {card.training_seconds / 60:.0f} min on:"
    for credit in card.training_data:
        yield "  " + "; ".join(filter(None, [credit.name, credit.authors, credit.terms]))
    recipe = {
        section: {key: value for key, value in values.items() if value and key != "credits"}
        for section, values in card.recipe.items()
    }
    yield yaml.safe_dump({"recipe": recipe}, sort_keys=False, default_flow_style=None).rstrip()


def _describe_file(path: Path) -> Iterator[str]:
    import numpy as np

    from cloudattention_core.formats import fields
    from cloudattention_core.formats.point_files import read_points

    content = read_points(path)
    xyz = fields.get_positions(content.columns)
    xyz = xyz[np.isfinite(xyz).all(axis=1)]
    yield f"{path}: {_format_shape(content.height, len(content))}, {len(xyz):,} finite"
    yield f"fields: {_format_fields(content.columns)}"
    if len(xyz):
        axes = zip("xyz", xyz.T, strict=True)
        yield "extent: " + ", ".join(f"{axis} {v.min():.3f} to {v.max():.3f}" for axis, v in axes)
    if content.meters_per_unit:
        yield f"unit: {content.meters_per_unit[0]:g} m"
    if content.class_names:
        yield f"classes: {', '.join(content.class_names)}"


def _describe_bag(path: Path) -> Iterator[str]:
    from cloudattention_core.formats import fields, messages, pointcloud2
    from cloudattention_core.formats.bags.reader import Bag
    from cloudattention_core.formats.cloud_types import convert_to_pointcloud2

    bag = Bag(path)
    yield f"{path}: {sum(bag.counts.values()):,} messages"
    for topic, count in sorted(bag.counts.items(), key=lambda entry: entry[0].name):
        yield f"  {topic.name}: {count:,} x {topic.type}"
        for message in islice(bag.read_messages([topic.name]), int(topic.is_cloud)):
            try:
                data = convert_to_pointcloud2(topic.type, message.data)
                cloud = messages.deserialize(data, messages.CLOUD)
                points = pointcloud2.decode(cloud).reshape(-1)
            except InputError as error:
                yield f"    the first is malformed: {error}"
                continue
            shape = _format_shape(cloud.height, len(points))
            layout = _format_fields(fields.to_columns(points))
            yield f"    {shape} in '{cloud.header.frame_id}': {layout}"


def _describe_directory(path: Path) -> Iterator[str]:
    from cloudattention_core.formats.input_listing import list_inputs

    inputs = list_inputs(path)
    yield f"{path}: {len(inputs):,} point files or bags"
    yield from (f"  {entry.relative_to(path)}" for entry in inputs[:_MAX_LISTED_INPUTS])
    if len(inputs) > _MAX_LISTED_INPUTS:
        yield "  ..."


def _format_shape(height: int, count: int) -> str:
    return f"{count // height} x {height} points" if height > 1 else f"{count:,} points"


def _format_fields(columns: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {values.dtype.name}" + (f" x {values.shape[1]}" if values.ndim > 1 else "")
        for name, values in columns.items()
    )
