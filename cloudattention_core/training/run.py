"""A run's directory: the state that resumes it, and the model that it has produced so far."""

import dataclasses
import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.model.checkpoint import RUN_MODEL_NAME
from cloudattention_core.spec.card import Credit, ModelCard
from cloudattention_core.training.data.sample import Item
from cloudattention_core.training.recipe import Recipe

RUN_VERSION = 2  # 2 adds the data's checksum, and the recipe as it was requested
_STATE_NAME = "state.pt"


@dataclass
class Progress:
    rounds: int = 0
    seconds: float = 0
    points: int = 0  # through the network
    best: float = -1  # score on the held-out slice


class Run:
    """Opening one loads its state, if it has any. The directory may hold no other run."""

    def __init__(self, directory: Path, recipe: Recipe) -> None:
        self.directory = directory
        self.model_path = directory / RUN_MODEL_NAME
        self.recipe = recipe  # what is trained; for a resumed run, as stored
        self.progress = Progress()
        self.credits: list[Credit] = []  # of its data, and of the model that it started from
        self._requested_recipe = recipe
        self._identity: dict[str, Any] = {}
        self._state = _load_state(directory / _STATE_NAME)
        if self._state:
            self._adopt_state(self._state)
        elif self.model_path.exists():
            raise InputError(f"{directory} already holds a model; train into another directory")

    @property
    def trainer_state(self) -> dict[str, Any] | None:
        return self._state.get("learner")

    def bind_data(self, items: Sequence[Item], checksum: int, process_count: int) -> None:
        """Raises InputError if the run began with other data, or another number of processes."""
        self._identity = {
            "data": hashlib.sha256(repr([item.name for item in items]).encode()).hexdigest(),
            "content of the data": checksum,
            "number of processes": process_count,
        }
        for key, value in self._identity.items():
            if self._state.get(key, value) != value:
                self._refuse_difference(key)

    def save_state(self, trainer_state: dict[str, Any]) -> None:
        state = {
            "version": RUN_VERSION,
            "recipe": self.recipe.model_dump(mode="json"),
            "requested recipe": self._requested_recipe.model_dump(mode="json"),
            "learner": trainer_state,
            "progress": dataclasses.asdict(self.progress),
            **self._identity,
        }
        with write_atomically(self.directory / _STATE_NAME) as temporary_path:
            torch.save(state, temporary_path)

    def build_card(self) -> ModelCard:
        return ModelCard(
            model=self.recipe.model,
            recipe=self.recipe.model_dump(mode="json", exclude={"model"}),
            training_data=tuple(dict.fromkeys(self.credits)),
            training_seconds=round(self.progress.seconds),
        )

    def _adopt_state(self, state: dict[str, Any]) -> None:
        if state["version"] > RUN_VERSION:
            raise InputError(f"{self.directory} was written by a newer CloudAttention")
        stored = Recipe.parse(state["recipe"], self.directory)
        if state["version"] == 1:
            is_same_run = _is_same_request(stored, self.recipe)
        else:
            is_same_run = self.recipe in (
                stored,
                Recipe.parse(state["requested recipe"], self.directory),
            )
        if not is_same_run:
            self._refuse_difference("recipe")
        self.recipe = stored
        self.progress = Progress(**state["progress"])

    def _refuse_difference(self, key: str) -> None:
        raise InputError(
            f"{self.directory} holds a run with a different {key}; use another directory"
        )


def _is_same_request(stored: Recipe, requested: Recipe) -> bool:
    """For version 1, ignoring what a recipe inherits from shipped models, which have changed."""
    class_count = len(stored.model.classes)
    return (
        stored.model.name == requested.model.name
        and stored.model.class_names == requested.model.class_names[:class_count]
        and stored.data.layout == requested.data.layout
        and stored.training.seed == requested.training.seed
        and stored.training.minutes == requested.training.minutes
    )


def _load_state(path: Path) -> dict[str, Any]:
    """Empty if there is no file. PyTorch writes checksums, and does not verify them."""
    if not path.exists():
        return {}
    with translate_parse_errors(path, "training state"):
        with zipfile.ZipFile(path) as archive:
            if corrupt_member := archive.testzip():
                raise ValueError(f"{corrupt_member} does not match its checksum")
        state = torch.load(path, map_location="cpu", weights_only=True)
        if not isinstance(state, dict) or not {"version", "recipe", "learner"} <= state.keys():
            raise ValueError("cloudattention did not write it")
    return state
