"""scenes that are generated as they are read, with the meshes of `added_meshes.npz`.

Only those meshes have labels. Where `backgrounds/` holds a user's scans, half are made from them.
"""

from functools import partial
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.simulation.library import Library, load_library, read_library
from cloudattention_core.simulation.placement import draw_object, place_meshes
from cloudattention_core.simulation.views import simulate_view
from cloudattention_core.spec.card import ModelSpec
from cloudattention_core.training.augmentation.raycast_objects import insert_mesh
from cloudattention_core.training.data.layouts import simulated
from cloudattention_core.training.data.sample import TEACHER, UNLABELED, Item, Sample, Split
from cloudattention_core.training.recipe import Recipe

MESHES_NAME = "added_meshes.npz"
BACKGROUNDS_NAME = "backgrounds"

# None is a seed of `simulate`, the demo or a test.
_SEEDS = {"train": range(10**7, 10**7 + 20_000), "test": range(2 * 10**7, 2 * 10**7 + 60)}
_MESH_LABEL = 1000  # in the simulator, of the first added class; above all of the simulator's own


def find_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    if not (root / MESHES_NAME).is_file():
        raise InputError(
            f"'{recipe.model.name}' learned from meshes, and {root} has none;"
            " name that data's layout, as in --set data.layout=folder"
        )
    return list_items(root, split, recipe)


def list_items(root: Path, split: Split, recipe: Recipe) -> list[Item]:
    """Without meshes in `root`, the scenes have no label but the teacher's."""
    path = root / MESHES_NAME
    generator = _SceneGenerator(recipe.model, read_library(path) if path.is_file() else Library([]))
    files = (path,) if path.is_file() else ()
    backgrounds = simulated.list_items(root / BACKGROUNDS_NAME / split)
    items = []
    for seed in _SEEDS[split]:
        if backgrounds and seed % 2:
            background = backgrounds[seed // 2 % len(backgrounds)]
            read = partial(generator.insert_meshes, background, seed)
            items.append(Item(str(seed), "your scans", background.files, read, is_cached=False))
        else:
            read = partial(generator.simulate, seed)
            items.append(Item(str(seed), "simulated scenes", files, read, is_cached=False))
    return items


class _SceneGenerator:
    def __init__(self, spec: ModelSpec, meshes: Library) -> None:
        self._domain = spec.infer_domain()
        self._meshes = meshes
        added = [
            entry for entry in spec.classes if entry.name in meshes.categories and entry.labels
        ]
        self._mesh_labels = {entry.name: _MESH_LABEL + i for i, entry in enumerate(added)}
        self._sample_labels = np.array([TEACHER, *(entry.labels[0] for entry in added)])
        self._library = load_library().omit_categories({name.lower() for name in self._mesh_labels})

    def simulate(self, seed: int) -> Sample:
        populate = partial(place_meshes, meshes=self._meshes, labels=self._mesh_labels)
        scan, labels = simulate_view(
            self._domain, seed, self._library, populate if self._mesh_labels else None
        )
        return Sample(scan, self._to_sample_labels(labels))

    def insert_meshes(self, background: Item, seed: int) -> Sample:
        """The background's label is 1 on the ground."""
        rng = np.random.default_rng(seed)
        sample = background.read()
        scan, is_ground = sample.scan, sample.label == 1
        label = np.full(len(scan), UNLABELED)
        for _ in range(rng.integers(1, 4) if self._domain == "indoor" else rng.integers(3, 12)):
            scan, hits, labels = insert_mesh(
                scan, is_ground, rng, *draw_object(rng, self._meshes, self._mesh_labels)
            )
            label[hits] = self._to_sample_labels(labels)
            is_ground[hits] = False
        return Sample(scan, label)

    def _to_sample_labels(self, labels: np.ndarray) -> np.ndarray:
        return self._sample_labels[((labels & 0xFFFF).astype(int) - _MESH_LABEL + 1).clip(0)]
