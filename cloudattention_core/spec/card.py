"""Everything a checkpoint says about itself. With the weights, it is all that a model needs."""

import colorsys
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from cloudattention_core.errors import InputError
from cloudattention_core.settings import Settings
from cloudattention_core.spec.architecture import Architecture

NO_LABEL = 255
FEATURE_CHANNELS = {"relief": 6, "intensity": 2, "rgb": 4, "position": 3, "normal": 3, "surface": 9}
_MAX_INDOOR_VOXEL_M = 0.1

Byte = Annotated[int, Field(ge=0, le=255)]
Feature = Literal["relief", "intensity", "rgb", "position", "normal", "surface"]
Domain = Literal["indoor", "outdoor"]
Task = Literal["scene", "shape", "parts"]


class LabelClass(Settings):
    name: str = Field(min_length=1)
    color: tuple[Byte, Byte, Byte]
    role: Literal["ground", "object", "other"] = "other"
    labels: tuple[Annotated[int, Field(ge=0, lt=2**16)], ...]  # its ids in the training data
    gap: PositiveFloat | None = None  # meters that separate two objects; by default 2.5 voxels
    min_score: float = Field(0, ge=0, le=1)  # an object reaches it, with eight more points at 0
    min_size: float = Field(0, ge=0)  # meters, that two of an object's three dimensions must reach
    min_voxels: PositiveInt = 8  # a smaller cluster is mostly stray labels
    spacing: PositiveFloat | None = None  # meters between centers, from which a cluster is split
    footprint: tuple[PositiveFloat, PositiveFloat] | None = None  # typical length and width
    category: str | None = None  # of a part: the kind of shape that has it
    is_from_meshes: bool = False  # `add-class` added it, with a head of its own


class SceneRule(Settings):
    """How a scene becomes blocks. Lengths are in meters."""

    voxel: PositiveFloat
    overlap: float = Field(0.05, ge=0, le=0.5)  # minimum fraction of a block that is context
    column: PositiveFloat | None = None  # use vertical columns this wide instead of median splits
    coarsen: bool = False  # merge voxels on flat ground, overhead and in distant tall columns


class Calibration(Settings):
    """Corrections to the logits, found on held-out data. They apply after training."""

    temperature: PositiveFloat = 1  # over 1 lowers the confidence
    offsets: dict[str, float] = Field(default_factory=dict)  # added first, by class name


class ModelSpec(Settings):
    """What a model takes, how it is built and what it predicts."""

    name: str
    task: Task
    domain: Domain | None = None  # the scenes that it suits
    classes: tuple[LabelClass, ...] = Field(min_length=2, max_length=NO_LABEL)
    default_category: str | None = None  # of a shape whose category is not given
    features: tuple[Feature, ...] = Field(min_length=1)
    block_points: int = Field(ge=16, le=65536)
    scene: SceneRule | None = None
    architecture: Architecture
    calibration: Calibration = Calibration()

    @field_validator("classes", mode="before")
    @classmethod
    def _complete_classes(cls, entries: Any) -> Any:
        """A class may be a bare name. Its label defaults to its index, its color to a new hue."""
        if not isinstance(entries, list | tuple):
            return entries
        entries = [{"name": str(e)} if isinstance(e, str | int) else e for e in entries]
        return [
            {"labels": [i], "color": generate_color(i), **entry}
            if isinstance(entry, dict)
            else entry
            for i, entry in enumerate(entries)
        ]

    @model_validator(mode="after")
    def _check_consistency(self) -> "ModelSpec":
        allowed_features = (
            {"relief", "intensity", "rgb"}
            if self.task == "scene"
            else {"position", "normal", "surface"}
        )
        if not allowed_features.issuperset(self.features):
            raise ValueError(
                f"a {self.task} model's features are {', '.join(sorted(allowed_features))}"
            )
        if (self.task == "scene") != (self.scene is not None):
            raise ValueError("a scene model needs the 'scene' section, and no other takes it")
        if self.task == "parts" and not all(entry.category for entry in self.classes):
            raise ValueError("every part needs a category")
        if len(set(self.class_names)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if unknown := self.calibration.offsets.keys() - self.class_names:
            raise ValueError(f"calibration.offsets names '{min(unknown)}', which is not a class")
        if self.architecture.stages[0].tokens > self.block_points:
            raise ValueError("the first stage has more tokens than a block has points")
        return self

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.classes)

    @property
    def added_ids(self) -> list[int]:
        return [i for i, entry in enumerate(self.classes) if entry.is_from_meshes]

    @property
    def added_names(self) -> tuple[str, ...]:
        return tuple(self.classes[i].name for i in self.added_ids)

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entry.category for entry in self.classes if entry.category))

    @property
    def channels(self) -> int:
        """Input channels besides x, y and z. A parts model's last ones name the category."""
        return sum(FEATURE_CHANNELS[name] for name in self.features) + len(self.categories)

    @property
    def voxel(self) -> float:
        assert self.scene is not None
        return self.scene.voxel

    def get_category_index(self, category: str | None) -> int:
        known = [name.lower() for name in self.categories]
        if category is None and self.default_category in self.categories:
            category = self.default_category
        if category is None and len(known) == 1:
            return 0
        if category is None or category.lower() not in known:
            problem = f"has no category '{category}'" if category else "needs a category"
            raise InputError(f"the model '{self.name}' {problem}; it knows {', '.join(known)}")
        return known.index(category.lower())

    def infer_domain(self) -> Domain:
        """For a card that states none, as those of 0.1.0 do, by the voxel size."""
        return self.domain or ("indoor" if self.voxel <= _MAX_INDOOR_VOXEL_M else "outdoor")

    def get_ids_with_role(self, role: str) -> list[int]:
        return [i for i, entry in enumerate(self.classes) if entry.role == role]


class Credit(Settings):
    """A data set that the weights learned from."""

    name: str
    authors: str = ""
    terms: str = ""


class ModelCard(Settings):
    model: ModelSpec
    recipe: dict[str, Any] = Field(default_factory=dict)  # the recipe's other sections
    training_data: tuple[Credit, ...] = ()
    training_seconds: float = 0


def build_palette(classes: Sequence[LabelClass]) -> np.ndarray:
    """uint8 [256, 3]: the color of each class id, and dark gray for the others."""
    colors = np.full((256, 3), 70, np.uint8)
    colors[: len(classes)] = np.reshape([entry.color for entry in classes], (-1, 3))
    return colors


def generate_color(index: int) -> tuple[int, int, int]:
    """Golden-ratio steps keep any number of hues apart."""
    rgb = colorsys.hsv_to_rgb(index * 0.618 % 1, 0.7, 0.95 - 0.2 * (index % 2))
    red, green, blue = (round(255 * channel) for channel in rgb)
    return red, green, blue
