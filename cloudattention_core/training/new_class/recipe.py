"""The recipe that gives a model one more class."""

import itertools
from collections.abc import Sequence

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.spec.card import Credit, LabelClass, ModelSpec, generate_color
from cloudattention_core.training.recipe import Augmentation, Data, Recipe, Schedule

_LOGIT_OFFSET = -1.2  # the object is far more common in training than in use
_AUGMENTATION = Augmentation(
    scale=0.08, tilt=3, jitter=0.005, thin=0.15, drop_intensity=0.4, drop_colour=0.5
)


def build_recipe(
    base: ModelSpec,
    base_model: str,
    name: str,
    meshes: Sequence[Mesh],
    minutes: float,
    has_scans: bool,
) -> Recipe:
    """`base_model` is the name or path of the model that `base` describes."""
    classes = (*base.classes, _describe_class(base, name, meshes))
    offsets = base.calibration.offsets | {name: _LOGIT_OFFSET}
    changes = {
        "name": f"{base.name}+{name}",
        "classes": classes,
        "calibration": base.calibration.model_copy(update={"offsets": offsets}),
    }
    spec = ModelSpec.parse(base.model_dump() | changes, "add-class")
    sources = [f"the meshes of {name}", *(["the scans that they were placed in"] * has_scans)]
    credits = tuple(Credit(name=source, terms="not stated") for source in sources)
    schedule = Schedule(
        minutes=minutes,
        batch=6,
        repeats=3,
        round_samples=12,
        optimizer="soap",
        learning_rate=0.005,
        warmup_steps=20,
        weight_decay=0,
        lovasz=0.5,
        start_from=base_model,
    )
    data = Data(layout="generated", credits=credits)
    return Recipe(model=spec, data=data, augmentation=_AUGMENTATION, training=schedule)


def check_class_name(base: ModelSpec, name: str) -> None:
    if base.task != "scene":
        raise InputError(f"'{base.name}' is a {base.task} model, and add-class needs a scene model")
    if not name.strip() or not name.isprintable():
        raise InputError(f"the class needs a printable name, not {name!r}")
    if name.lower() in map(str.lower, base.class_names):
        raise InputError(f"'{base.name}' already has the class '{name}'")


def _describe_class(base: ModelSpec, name: str, meshes: Sequence[Mesh]) -> LabelClass:
    used_labels = {label for entry in base.classes for label in entry.labels}
    label = next(i for i in itertools.count(len(base.classes)) if i not in used_labels)
    _, middle, longest = np.sort([mesh.size for mesh in meshes]).min(axis=0)
    return LabelClass(
        name=name,
        color=generate_color(len(base.classes)),
        role="object",
        labels=(label,),
        min_score=0.55,
        min_size=round(0.3 * middle, 3),  # a smaller cluster is stray labels
        min_voxels=int(np.clip(0.3 * middle * longest / base.voxel**2, 2, 8)),
        is_from_meshes=True,
    )
