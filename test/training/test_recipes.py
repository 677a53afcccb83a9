from pathlib import Path

import pytest

from cloudattention_core import InputError
from cloudattention_core.model.network import build_network
from cloudattention_core.training.recipe_file import load_recipe

RECIPES = Path(__file__).parents[2] / "config" / "recipes"


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_builds_a_network(path):
    spec = load_recipe(path).model
    assert build_network(spec).head.classify.out_features == len(spec.classes)


@pytest.mark.parametrize(
    ("name", "epochs", "classes"),
    [("modelnet40", 150, 40), ("shapenetpart", 200, 50), ("s3dis", 200, 13)],
)
def test_the_papers_protocol(name, epochs, classes):
    recipe = load_recipe(RECIPES / f"paper/{name}.yaml")
    schedule = recipe.training
    assert (schedule.optimizer, schedule.batch, schedule.epochs, len(recipe.model.classes)) == (
        "lamb",
        16,
        epochs,
        classes,
    )
    assert schedule.lovasz == schedule.label_smoothing == 0


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("training.learning_rat=1", "did you mean 'learning_rate'"),
        ("model.architecture.scales=[4, 2]", "scales must increase"),
        ("training={seed: 1, seed: 2}", "repeats the key 'seed'"),
        ("model.classes=[{name: person, labels: [1]}, b]", "both have the label 1"),
        ("training.batch=many", "training.batch"),
        ("model.calibration.offsets.persn=1", "'persn', which is not a class"),
    ],
)
def test_an_invalid_override_is_named(override, reason):
    with pytest.raises(InputError, match=reason):
        load_recipe("outdoor", [override])


def test_shapes_of_different_categories_are_not_mixed():
    with pytest.raises(InputError, match="different categories"):
        load_recipe(RECIPES / "paper/shapenetpart.yaml", ["augmentation.mix=0.5"])


def test_class_names_stay_as_typed_and_inherit_by_name(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: own_data.yaml\nmodel: {classes: [off, 010, 1:30]}")
    assert load_recipe(tmp_path / "a.yaml").model.class_names == ("off", "010", "1:30")
    (tmp_path / "b.yaml").write_text("extends: outdoor\nmodel: {classes: [pallet, vehicle]}")
    vehicle = load_recipe("outdoor").model.classes[5]
    assert load_recipe(tmp_path / "b.yaml").model.classes[1] == vehicle.model_copy(
        update={"labels": (1,)}
    )


@pytest.mark.parametrize("name", ["own_data", "config/recipes/own_data.yaml"])
def test_a_shipped_recipe_is_found_from_any_directory(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert load_recipe(name).model.name == "mine"
