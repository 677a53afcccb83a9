"""A library of meshes by category, stored as one NumPy archive with their credits."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from cloudattention_core.errors import translate_parse_errors
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.spec.card import Credit

SAMPLE_LIBRARY = Path(__file__).with_name("sample_meshes.npz")
_HELD_OUT_STRIDE = 6
_MILLIMETER = 0.001
_NUMBER = re.compile(r" \d+$")  # that ends a generated mesh's name


class Asset(NamedTuple):
    mesh: Mesh
    category: str
    name: str
    author: str
    terms: str


class Library:
    def __init__(self, assets: Sequence[Asset]) -> None:
        self.assets = assets
        self._by_category: dict[str, list[Asset]] = defaultdict(list)
        for asset in assets:
            self._by_category[asset.category].append(asset)

    @property
    def categories(self) -> set[str]:
        return {asset.category for asset in self.assets}

    def omit_categories(self, names: Collection[str]) -> "Library":
        """With a prop standing in for each of those categories, so that scenes can be built."""
        prop = self._by_category["prop"][0]
        return Library(
            [
                prop._replace(category=asset.category) if asset.category in names else asset
                for asset in self.assets
            ]
        )

    def draw(self, rng: Generator, category: str) -> Mesh:
        assets = self._by_category[category]
        return assets[rng.integers(len(assets))].mesh

    def select_split(self, is_held_out: bool) -> "Library":
        """Every sixth mesh of a category is held out. A category's only mesh is in both splits."""
        return Library(
            [
                asset
                for assets in self._by_category.values()
                for index, asset in enumerate(assets)
                if len(assets) == 1 or (index % _HELD_OUT_STRIDE == 1) == is_held_out
            ]
        )

    def list_credits(self) -> list[Credit]:
        """One for each author and license, which names all of their meshes."""
        names: dict[tuple[str, str], set[str]] = defaultdict(set)
        for asset in self.assets:
            names[asset.author, " ".join(asset.terms.split())].add(_NUMBER.sub("", asset.name))
        return [
            Credit(name=", ".join(sorted(titles)), authors=author, terms=terms)
            for (author, terms), titles in sorted(names.items())
        ]

    def write(self, path: Path) -> None:
        arrays = {"credits": np.array(json.dumps([asset[1:] for asset in self.assets]))}
        for index, (mesh, *_) in enumerate(self.assets):
            arrays[f"vertices{index}"] = np.round(mesh.vertices.T / _MILLIMETER).astype(np.int32)
            arrays[f"faces{index}"] = mesh.faces.T
            arrays[f"colors{index}"] = mesh.colors
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


@functools.cache
def load_library(path: Path = SAMPLE_LIBRARY) -> Library:
    """Read once for each process."""
    return read_library(path)


def read_library(path: Path) -> Library:
    with (
        path.open("rb") as file,
        translate_parse_errors(path, "mesh library"),
        np.load(file) as arrays,
    ):
        assets = []
        for index, credit in enumerate(json.loads(str(arrays["credits"]))):
            vertices = arrays[f"vertices{index}"].T * _MILLIMETER
            mesh = Mesh(vertices, arrays[f"faces{index}"].T, arrays[f"colors{index}"])
            assets.append(Asset(mesh, *credit))
    return Library(assets)
