"""Fine-tuning on data that lacks some classes also rehearses simulated scenes, under a teacher."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from cloudattention_core.model.checkpoint import find_checkpoint, read_checkpoint
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.layouts import generated
from cloudattention_core.training.data.sample import UNKNOWN_ID
from cloudattention_core.training.recipe import Recipe

_LOGGER = logging.getLogger(__name__)


def needs_teacher(recipe: Recipe, absent_names: Sequence[str]) -> bool:
    """Whether the starting model has a class that the data lacks. Warns of other absent ones."""
    spec, schedule = recipe.model, recipe.training
    known_names: Sequence[str] = ()
    can_rehearse = spec.task == "scene" and len(spec.classes) <= UNKNOWN_ID and schedule.rehearsal
    if schedule.start_from and can_rehearse:
        known_names = read_checkpoint(schedule.start_from)[0].model.class_names
    if lost_names := [name for name in absent_names if name not in known_names]:
        _LOGGER.warning("no training sample has the classes: %s", ", ".join(lost_names))
    return len(lost_names) < len(absent_names)


def add_rehearsal(
    supplements: list[tuple[Dataset, float]], recipe: Recipe
) -> list[tuple[Dataset, float]]:
    """`supplements`, with generated scenes for the fraction `training.rehearsal` of draws."""
    if recipe.data.layout == "generated":
        return supplements
    share = recipe.training.rehearsal
    items = generated.list_items(_find_start_directory(recipe), "train", recipe)
    scenes = Dataset(items, recipe.replace_layout("generated"))
    return [*((dataset, s * (1 - share)) for dataset, s in supplements), (scenes, share)]


def copy_added_meshes(recipe: Recipe, data_root: Path, output_directory: Path) -> None:
    """Keep them beside the model, for the next run that starts from it."""
    if recipe.training.start_from and recipe.model.added_names:
        is_new = recipe.data.layout == "generated"
        source = (data_root if is_new else _find_start_directory(recipe)) / generated.MESHES_NAME
        target = output_directory / generated.MESHES_NAME
        if source.is_file() and not target.exists():
            shutil.copyfile(source, target)


def _find_start_directory(recipe: Recipe) -> Path:
    assert recipe.training.start_from
    return find_checkpoint(recipe.training.start_from).parent
