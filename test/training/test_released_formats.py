"""A recipe, a checkpoint and an interrupted run that release 0.1.0 wrote."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from cloudattention_core.errors import InputError
from cloudattention_core.perception.segmenter import Segmenter
from cloudattention_core.training.recipe_file import load_recipe
from cloudattention_core.training.run import Run
from support import datasets
from support.commands import run_command

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_1_0"


def test_a_checkpoint_gives_the_probabilities_that_it_did():
    xyz, _ = datasets.generate_yard(np.random.default_rng(9))
    probability = Segmenter.load(RELEASE / "model.safetensors", "cpu")(xyz).probability
    np.testing.assert_allclose(
        probability[::100], np.loadtxt(RELEASE / "probabilities.txt"), atol=0.01
    )


def test_an_interrupted_run_resumes(tmp_path):
    run = shutil.copytree(RELEASE, tmp_path / "run")
    data = datasets.write_scenes(tmp_path / "data", "semantickitti")
    line = f"train {run}/recipe.yaml --data {data} -o {run} --device cpu"
    assert Run(run, load_recipe(run / "recipe.yaml")).progress.rounds == 10
    assert run_command(line) == 0
    assert Run(run, load_recipe(run / "recipe.yaml")).progress.rounds == 20
    xyz, label = datasets.generate_yard(np.random.default_rng(9))
    assert np.mean(Segmenter.load(run, "cpu")(xyz).class_id == label) > 0.95


def test_another_recipe_does_not_resume_it():
    with pytest.raises(InputError, match="different recipe"):
        Run(RELEASE, load_recipe(RELEASE / "recipe.yaml", ["training.seed=1"]))
