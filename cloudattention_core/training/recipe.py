"""A recipe: the model, its data, the augmentation and the schedule."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from cloudattention_core.settings import Settings
from cloudattention_core.spec.card import Credit, ModelCard, ModelSpec
from cloudattention_core.training.data.sample import BACKGROUND_ID

Fraction = Annotated[float, Field(ge=0, le=1)]
SYNTHETIC_LAYOUTS = ("simulated", "generated")
_TASKS = {
    "semantickitti": "scene",
    "s3dis": "scene",
    "folder": "scene",
    "nyu": "scene",
    "boxes": "scene",
    "simulated": "scene",
    "generated": "scene",
    "modelnet": "shape",
    "shapenetpart": "parts",
}


Layout = Literal[
    "semantickitti",
    "s3dis",
    "nyu",
    "boxes",
    "simulated",
    "generated",
    "modelnet",
    "shapenetpart",
    "folder",
]


class Supplement(Settings):
    """A further data set to train on."""

    directory: str  # absolute, or relative to the parent of --data
    layout: Layout
    share: Fraction  # of draws


class Data(Settings):
    layout: Layout
    supplements: tuple[Supplement, ...] = ()
    test_groups: tuple[str, ...] = ()  # sequences or areas kept for testing, absent train/ and val/
    label_field: str | None = None  # in a directory's files; by default the usual names are tried
    cuboid_classes: dict[str, str | None] = Field(default_factory=dict)  # by the tool's name
    ignore: (
        tuple[int, ...] | Literal["unlisted"]
    ) = ()  # labels that no class has, and that are allowed
    up: str = "auto"  # an axis; auto is z, unless the layout or a pixel grid shows another
    units: Literal["m", "cm", "mm", "ft", "us-ft", "in"] | None = None  # of a directory's files
    balance_groups: Fraction = 0  # at 1, each sequence or class of shape is drawn equally often
    group_weights: dict[str, PositiveFloat] = Field(default_factory=dict)  # factors on top of that
    simulated_share: Fraction = 0  # of draws; simulated streets carry SemanticKITTI's labels
    simulated_objects: NonNegativeInt = 0  # maximum sites in a scan for ray-cast objects
    meshes: str | None = None  # the simulator's library, found as a supplement's directory is
    pasted_objects: NonNegativeInt = 0  # maximum objects copied into a scan from other scans
    inserted_people: NonNegativeInt = 0  # maximum people inserted into an indoor scan
    credits: tuple[Credit, ...] = ()


class Augmentation(Settings):
    """Fractions are the probability that a sample is changed in that way."""

    turn: Literal["none", "quarter", "any"] = "any"  # about the vertical
    keep_square: Fraction = 0  # turn by quarters and do not tilt, as CAD models are
    mirror: bool = True
    scale: Annotated[float, Field(ge=0, lt=1)] = 0.1  # each axis by up to this fraction
    tilt: NonNegativeFloat = 0  # degrees
    jitter: NonNegativeFloat = 0  # standard deviation, in the cloud's units
    warp: NonNegativeFloat = 0  # bend the cloud by up to this much, in its units
    mix: Fraction = 0  # swap wedges with a second sample, and learn from both
    lay_down: Fraction = 0  # shapes: make y the vertical, as many mesh files have it
    thin: Fraction = 0  # keep a random part of the points
    sweep_errors: Fraction = 0  # a spinning LiDAR's unequal beams, and its motion during the turn
    drop_beams: Fraction = 0
    crop_view: Fraction = 0  # keep a sector of the field of view
    crop_height: Fraction = 0  # keep what lies under a low LiDAR's top beam
    truncate_people: Fraction = 0  # keep only their lower part, and all of their surroundings
    depth_camera: Fraction = 0  # keep what a depth camera in the room would see, with its noise
    room_lidar: Fraction = 0  # or else, what a spinning LiDAR in the room would see
    drop_intensity: Fraction = 0
    saturate_intensity: Fraction = 0
    drop_colour: Fraction = 0
    drop_normals: Fraction = 0


class Schedule(Settings):
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None  # a time budget; with epochs too, the shorter applies
    batch: Annotated[int, Field(ge=2)] = 16  # blocks, for each process
    optimizer: Literal["lamb", "adamw", "soap"] = "adamw"
    learning_rate: PositiveFloat = 0.002  # the peak, from which it anneals along a cosine
    warmup_steps: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 0.01
    label_smoothing: Fraction = 0
    lovasz: NonNegativeFloat = 0  # weight of the Lovász-softmax loss beside cross-entropy
    full_voxel: PositiveInt = 1  # points from which a voxel always counts in the loss
    round_samples: PositiveInt = 16  # samples shuffled together; a run can resume after any round
    repeats: PositiveInt = 1  # passes over a round's blocks; later ones are rotated about z
    holdout: Annotated[float, Field(ge=0, lt=1)] = (
        0  # fraction of the data that selects the weights
    )
    start_from: str | None = None  # a model to fine-tune
    rehearsal: Annotated[float, Field(ge=0, lt=1)] = 0.4  # of draws, if the data lacks its classes
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_length(self) -> "Schedule":
        if self.epochs is None and self.minutes is None:
            raise ValueError("give epochs or minutes")
        return self


class Recipe(Settings):
    model: ModelSpec
    data: Data
    augmentation: Augmentation = Augmentation()
    training: Schedule

    @model_validator(mode="after")
    def _check_task(self) -> "Recipe":
        for layout in self.layouts:
            if _TASKS[layout] != self.model.task:
                raise ValueError(f"the layout '{layout}' holds no {self.model.task} data")
        if sum(supplement.share for supplement in self.data.supplements) >= 1:
            raise ValueError("the shares of data.supplements must add up to less than 1")
        if "boxes" in self.layouts and len(self.model.classes) > BACKGROUND_ID:
            raise ValueError(f"the layout 'boxes' allows at most {BACKGROUND_ID} classes")
        if self.data.inserted_people and "person" not in self.model.class_names:
            raise ValueError("data.inserted_people needs a class named 'person'")
        if self.training.repeats > 1 and self.model.task != "scene":
            raise ValueError("training.repeats rotates blocks, which suits only scene models")
        if self.augmentation.mix and len(self.model.categories) > 1:
            raise ValueError("augmentation.mix would join shapes of different categories")
        return self

    @property
    def layouts(self) -> list[Layout]:
        return [self.data.layout, *(supplement.layout for supplement in self.data.supplements)]

    def replace_layout(self, layout: Layout) -> "Recipe":
        """For reading a further data set."""
        up = "z" if layout in SYNTHETIC_LAYOUTS else self.data.up
        data = self.data.model_copy(update={"layout": layout, "test_groups": (), "up": up})
        return self.model_copy(update={"data": data})

    @classmethod
    def from_card(cls, card: ModelCard) -> "Recipe":
        """The recipe that a model was trained with."""
        return cls.parse({**card.recipe, "model": card.model}, card.model.name)
