"""Load a recipe from YAML or from a model, with `extends` and command-line overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cloudattention_core.errors import InputError
from cloudattention_core.formats.yaml_file import parse_yaml
from cloudattention_core.model.checkpoint import list_shipped_models, read_checkpoint
from cloudattention_core.training.recipe import Recipe

_RECIPE_DIRECTORIES = ("config/recipes", "share/cloudattention_ros/config/recipes")
_INHERITED_CLASS_KEYS = (
    "color",
    "role",
    "gap",
    "min_score",
    "min_size",
    "min_voxels",
    "is_from_meshes",
    "spacing",
    "footprint",
    "category",
)


def load_recipe(source: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Read a YAML file or a model's own recipe, and apply overrides like `training.seed=1`."""
    values = _load_values(source, ())
    layouts = [text.partition("=")[2] for text in overrides if text.startswith("data.layout=")]
    if (
        layouts
        and isinstance(values.get("data"), dict)
        and layouts[-1] != values["data"].get("layout")
    ):
        del values["data"]  # nothing said of one layout holds for another
    for override in overrides:
        dotted_key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"'{override}' is not of the form section.key=value")
        change = parse_yaml(text, override)
        for key in reversed(dotted_key.split(".")):
            change = {key: change}
        values = _merge(values, change)
    recipe = Recipe.parse(_append_extra_classes(values), source)
    if _is_yaml(Path(source)) or overrides:
        _check_labels_are_distinct(recipe, source)
    return recipe


def find_shipped_recipe(name: str) -> Path | None:
    """For `own_data` or `config/recipes/own_data.yaml`, in a clone or in the install prefix."""
    relative = name.removeprefix("config/recipes/").removesuffix(".yaml") + ".yaml"
    for parent in Path(__file__).parents:
        for directory in _RECIPE_DIRECTORIES:
            if (parent / directory / "own_data.yaml").is_file():
                path = parent / directory / relative
                return path if path.is_file() and not Path(relative).is_absolute() else None
    return None


def _load_values(source: str | Path, descendants: tuple[Path, ...]) -> dict[str, Any]:
    path = Path(source)
    if source not in list_shipped_models() and not path.exists():
        path = find_shipped_recipe(str(source)) or path
    if not _is_yaml(path):
        return Recipe.from_card(read_checkpoint(source)[0]).model_dump(mode="json")
    if path.resolve() in descendants:
        raise InputError(f"{path} extends itself")
    values = parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a recipe: it has no sections")
    if "extends" not in values:
        return values
    parent = str(values.pop("extends"))
    sibling = path.parent / parent
    base = _load_values(sibling if sibling.is_file() else parent, (*descendants, path.resolve()))
    if isinstance(values.get("data"), dict) and "layout" in values["data"]:
        base.pop("data", None)  # nothing said of the parent's data holds for other data
    base.get("model", {}).pop("calibration", None)  # nor does its calibration, for other weights
    return _merge(base, values)


def _append_extra_classes(values: dict[str, Any]) -> dict[str, Any]:
    """`model.extra_classes` follow `model.classes`, which a recipe then need not repeat."""
    model = values.get("model")
    if isinstance(model, dict) and "extra_classes" in model:
        extra = model.pop("extra_classes") or []
        if not isinstance(extra, list) or not isinstance(model.get("classes"), list):
            raise InputError("model.extra_classes must be a list, and needs model.classes")
        model["classes"] = model["classes"] + extra
    return values


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _merge(base: Any, changes: Any, key: str = "") -> Any:
    if key == "classes" and isinstance(base, list) and isinstance(changes, list):
        return [_inherit_class(entry, base) for entry in changes]
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    if changes.keys() & {"epochs", "minutes"}:  # a new length replaces the old, in either unit
        base = base | {"epochs": None, "minutes": None}
    return base | {name: _merge(base.get(name), value, name) for name, value in changes.items()}


def _inherit_class(entry: Any, base_classes: list[Any]) -> Any:
    """A class keeps the settings of the parent's class of the same name, except its labels."""
    if isinstance(entry, str):
        entry = {"name": entry}
    for parent in base_classes:
        if (
            isinstance(entry, dict)
            and isinstance(parent, dict)
            and parent.get("name") == entry.get("name")
        ):
            return {key: parent[key] for key in _INHERITED_CLASS_KEYS if key in parent} | entry
    return entry


def _check_labels_are_distinct(recipe: Recipe, source: object) -> None:
    owners: dict[int, str] = {}
    for entry in recipe.model.classes:
        for label in entry.labels:
            if owners.setdefault(label, entry.name) != entry.name:
                raise InputError(
                    f"{source}: the classes '{owners[label]}' and '{entry.name}'"
                    f" both have the label {label}"
                )
