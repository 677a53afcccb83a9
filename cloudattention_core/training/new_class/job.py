"""Add a class to a model: check the inputs, train, and score on placements that were held out."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cloudattention_core.errors import InputError
from cloudattention_core.model.checkpoint import find_checkpoint, read_checkpoint
from cloudattention_core.offline.output_paths import check_output, create_output
from cloudattention_core.perception.segmenter import Segmenter
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.simulation.library import Asset, Library, read_library
from cloudattention_core.spec.card import ModelSpec
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.layouts.generated import BACKGROUNDS_NAME, MESHES_NAME
from cloudattention_core.training.distributed import join_process_group
from cloudattention_core.training.loop import train
from cloudattention_core.training.new_class.backgrounds import write_backgrounds
from cloudattention_core.training.new_class.meshes import load_mesh
from cloudattention_core.training.new_class.recipe import build_recipe, check_class_name
from cloudattention_core.training.recipe import Recipe
from cloudattention_core.training.run import Run
from cloudattention_core.visualization.samples import draw_samples

PICTURE_NAME = "samples.png"
_PICTURE_CANDIDATES = 24  # samples


@dataclass
class AddClassJob:
    name: str
    mesh_paths: Sequence[Path]
    units: str
    up: str
    settings: StreamSettings  # with the model to start from
    minutes: float
    scans: Path | None = None
    topic_names: Sequence[str] = ()

    def run(self, output_directory: Path) -> Iterator[str]:
        """Yields the lines of its report, as it goes."""
        base = read_checkpoint(self.settings.model)[0].model
        check_class_name(base, self.name)
        meshes = [load_mesh(path, self.units, self.up, base) for path in self.mesh_paths]
        for path, mesh in zip(self.mesh_paths, meshes, strict=True):
            yield "{}: {:.2f} x {:.2f} m, and {:.2f} m high".format(path, *mesh.size)
        assets = [Asset(mesh, self.name, self.name, "", "") for mesh in meshes]
        library = Library([*self._load_earlier_meshes(base), *assets])
        recipe = build_recipe(
            base, self.settings.model, self.name, meshes, self.minutes, bool(self.scans)
        )
        is_resumed = _check_directory(output_directory, recipe)
        with tempfile.TemporaryDirectory(prefix="cloudattention-") as temporary_directory:
            root = Path(temporary_directory)
            library.write(root / MESHES_NAME)
            if self.scans:
                configuration = Configuration.load(self.settings)
                write_backgrounds(
                    self.scans, root / BACKGROUNDS_NAME, configuration, self.topic_names
                )
            if not is_resumed:
                size = max(float(mesh.size.max()) for mesh in meshes)
                dataset = Dataset.open(root, "train", recipe)
                _draw_samples(dataset, recipe.model, size, output_directory / PICTURE_NAME)
            yield f"Check the size and the up axis in {output_directory / PICTURE_NAME}"
            with join_process_group(self.settings.device) as process_group:
                train(recipe, root, output_directory, process_group, self.settings.threads)
            yield from self._report_scores(Dataset.open(root, "test", recipe), output_directory)

    def _load_earlier_meshes(self, base: ModelSpec) -> Sequence[Asset]:
        """Those of the classes that were added before, which training must see again."""
        names = base.added_names
        path = find_checkpoint(self.settings.model).with_name(MESHES_NAME)
        assets = read_library(path).assets if names and path.is_file() else []
        if missing := set(names) - {asset.category for asset in assets}:
            raise InputError(
                f"keeping the class '{min(missing)}' needs its meshes in {path}; give --model"
                " the directory that add-class wrote"
            )
        return [asset for asset in assets if asset.category in names]

    def _report_scores(self, dataset: Dataset, output_directory: Path) -> Iterator[str]:
        old, new = (
            Segmenter.load(model, self.settings.device, self.settings.threads)
            for model in (self.settings.model, output_directory)
        )
        added = new.spec.added_ids
        counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(added) + 1, 2)))
        for index in tqdm(range(len(dataset)), "scoring", leave=False, disable=None):
            sample = dataset[index]
            before, after = (
                model.segment(sample.scan, Orientation(np.eye(3))).class_id for model in (old, new)
            )
            masks = [(sample.label == i, after == i) for i in added]
            is_other = ~np.isin(sample.label, added)
            rows = [((true & found).sum(), (true | found).sum()) for true, found in masks]
            rows.append(((before == after)[is_other].sum(), is_other.sum()))
            counts[dataset.items[index].group] += rows
        for group, totals in counts.items():
            *ious, agreement = 100 * totals[:, 0] / totals[:, 1].clip(1)
            scores = (
                f"{new.class_names[i]} {iou:.1f} IoU" for i, iou in zip(added, ious, strict=True)
            )
            yield (
                f"Held-out placements in {group}: {', '.join(scores)};"
                f" {agreement:.1f}% of the other points keep their label"
            )
        yield f"The model is {find_checkpoint(output_directory)}"


def _check_directory(directory: Path, recipe: Recipe) -> bool:
    """Whether it holds this very run. Raises InputError if it holds anything in the way."""
    is_resumed = Run(directory, recipe).trainer_state is not None
    if directory.is_file() or (not is_resumed and (directory / MESHES_NAME).exists()):
        raise InputError(f"{directory} is in use; choose another output")
    if not is_resumed:
        check_output(directory / PICTURE_NAME, overwrite=True)
    return is_resumed


def _draw_samples(dataset: Dataset, spec: ModelSpec, object_size: float, path: Path) -> None:
    class_id = len(spec.classes) - 1
    samples = (dataset[index] for index in range(_PICTURE_CANDIDATES))
    views = ((sample.scan.xyz, sample.label == class_id) for sample in samples)
    with create_output(path, overwrite=True) as temporary_path:
        draw_samples(views, spec.classes[class_id], object_size, temporary_path)
