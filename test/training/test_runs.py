import json
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from cloudattention_core import Segmenter
from cloudattention_core.cli.main import main
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.training.data.dataset import Dataset, open_supplements
from cloudattention_core.training.data.sampler import Sampler
from cloudattention_core.training.distributed import ProcessGroup
from cloudattention_core.training.recipe_file import load_recipe
from cloudattention_core.training.trainer import Trainer
from support import datasets

COMMAND = ["-m", "cloudattention_core"]
PARTS = [{"name": f"{kind} {i}", "category": kind} for kind in ("table", "lamp") for i in (1, 2)]


def get_train_arguments(recipe, data, run):
    return ["train", str(recipe), "--data", str(data), "-o", str(run), "--device", "cpu"]


def train_and_evaluate(recipe, data, capsys):
    assert main(get_train_arguments(recipe, data, run := recipe.parent / "run")) == 0
    capsys.readouterr()
    assert (
        main(
            ["evaluate", str(run), "--data", str(data), "--json", "--confusion", str(run / "c.png")]
        )
        == 0
    )
    assert (run / "c.png").stat().st_size
    assert list(run.glob("events.out.tfevents*"))
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def yard(tmp_path):
    """The arguments of `get_train_arguments`, for a scene model."""
    recipe = datasets.write_recipe(tmp_path, "scene", "semantickitti", ["ground", "post"], epochs=4)
    return recipe, datasets.write_scenes(tmp_path / "data", "semantickitti"), tmp_path / "run"


@pytest.mark.parametrize(
    ("layout", "optimizer"), [("semantickitti", "soap"), ("s3dis", "lamb"), ("folder", "adamw")]
)
def test_scenes_are_learned(tmp_path, capsys, layout, optimizer):
    recipe = datasets.write_recipe(
        tmp_path, "scene", layout, ["ground", "post"], optimizer=optimizer
    )
    report = train_and_evaluate(recipe, datasets.write_scenes(tmp_path / "data", layout), capsys)
    assert report["miou"] > 0.9
    assert np.sum(report["confusion"]) == 3 * 1800
    assert list(report["per_class"]) == ["ground", "post"]
    assert len(report["per_group"]) == 3


def test_shapes_are_learned_and_selected_on_a_slice_of_the_training_data(tmp_path, capsys):
    recipe = datasets.write_recipe(tmp_path, "shape", "modelnet", ["rod", "plate"], holdout=0.2)
    report = train_and_evaluate(recipe, datasets.write_shapes(tmp_path / "data"), capsys)
    assert (report["samples"], report["oa"], report["macc"]) == (8, 1, 1)


@pytest.mark.parametrize("normals", [True, False])
def test_parts_are_learned(tmp_path, capsys, normals):
    report = train_and_evaluate(
        datasets.write_recipe(tmp_path, "parts", "shapenetpart", PARTS),
        datasets.write_parts(tmp_path / "data", normals),
        capsys,
    )
    assert report["instance_miou"] > 0.85
    assert report["category_miou"] == pytest.approx(
        np.mean([g["instance_miou"] for g in report["per_group"].values()])
    )


def test_fine_tuning_replaces_the_head_and_keeps_the_credit(tmp_path, pytestconfig):
    recipe = pytestconfig.rootpath / "config/recipes/own_data.yaml"
    overrides = ["--set", "training.epochs=1", "--set", "training.round_samples=4"]
    assert (
        main(
            [
                *get_train_arguments(
                    recipe, datasets.write_scenes(tmp_path / "data", "folder"), tmp_path / "run"
                ),
                *overrides,
            ]
        )
        == 0
    )
    assert Segmenter.load(tmp_path / "run").class_names == ("ground", "background", "pallet")
    (card, tuned) = read_checkpoint(tmp_path / "run")
    (shipped_card, shipped) = read_checkpoint("outdoor")
    name = "encoder.stages.0.lau.query.weight"
    np.testing.assert_allclose(tuned[name], shipped[name], atol=0.01)
    assert card.training_data[:-1] == shipped_card.training_data
    assert card.training_data[-1].terms == "not stated"


def test_a_killed_run_resumes_to_the_same_weights(yard):
    recipe, data, run = yard
    overrides = ["--set", "training.epochs=60", "--set", "training.optimizer=soap"]
    with subprocess.Popen(
        [sys.executable, *COMMAND, *get_train_arguments(*yard), *overrides]
    ) as process:
        while not (run / "model.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    killed = read_checkpoint(run)[1]
    assert (
        main([*get_train_arguments(*yard), *overrides])
        == main([*get_train_arguments(recipe, data, run.with_name("whole")), *overrides])
        == 0
    )
    resumed, uninterrupted = read_checkpoint(run)[1], read_checkpoint(run.with_name("whole"))[1]
    assert not np.array_equal(killed["head.classify.bias"], uninterrupted["head.classify.bias"])
    np.testing.assert_equal(resumed, uninterrupted)


def test_two_processes_train_one_model_and_count_each_sample_once(yard, capsys, monkeypatch):
    def run_torchrun(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = ["--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}"]
        command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address]
        return subprocess.check_output([*command, *COMMAND, *arguments], text=True, timeout=300)

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    _, data, run = yard
    assert (
        run_torchrun(*get_train_arguments(*yard), "--set", "training.epochs=30").count(
            "The model is"
        )
        == 1
    )
    scoring = ["evaluate", str(run), "--data", str(data), "--json", "--device", "cpu"]
    distributed = json.loads(run_torchrun(*scoring))
    main(scoring)
    assert distributed["confusion"] == json.loads(capsys.readouterr().out)["confusion"]
    assert distributed["samples"] == 3
    assert distributed["miou"] > 0.9


@pytest.mark.parametrize(
    ("labels", "override", "reason"),
    [
        (np.zeros(5), "training.seed=0", "has 5 labels for 1,800 points"),
        (np.full(1800, 9), "training.seed=0", "has the label 9, which no class has"),
        (np.zeros(1800), "training.learning_rate=1.0e+30", "became NaN"),
        (None, "data.layout=s3dis", "holds no train data"),
    ],
)
def test_bad_data_stops_a_run_with_the_cause(yard, capsys, labels, override, reason):
    if labels is not None:
        labels.astype("u4").tofile(yard[1] / "train/sequences/00/labels/0.label")
    assert main([*get_train_arguments(*yard), "--set", override]) == 1
    assert reason in capsys.readouterr().err


def test_another_recipe_cannot_take_over_a_runs_directory(yard, capsys):
    assert (
        main(get_train_arguments(*yard)),
        main([*get_train_arguments(*yard), "--set", "training.seed=1"]),
    ) == (0, 1)
    assert "different recipe" in capsys.readouterr().err


def test_corrected_labels_are_noticed(yard, capsys):
    assert main(get_train_arguments(*yard)) == 0
    np.ones(1800, "u4").tofile(yard[1] / "train/sequences/00/labels/0.label")
    assert main(get_train_arguments(*yard)) == 1
    assert "different content of the data" in capsys.readouterr().err


def test_a_corrupt_state_is_refused(yard, capsys):
    assert main(get_train_arguments(*yard)) == 0
    data = bytearray((yard[2] / "state.pt").read_bytes())
    data[80_000:84_096] = bytes(4096)
    (yard[2] / "state.pt").write_bytes(data)
    assert main(get_train_arguments(*yard)) == 1
    assert "state.pt is truncated, corrupt" in capsys.readouterr().err


def test_data_that_cannot_teach_the_recipe_is_reported(yard, tmp_path, capsys, caplog):
    ignored = [
        "--set",
        "model.classes=[{name: a, labels: [5]}, {name: b, labels: [6]}]",
        "--set",
        "data.ignore=unlisted",
    ]
    assert main([*get_train_arguments(*yard), *ignored]) == 1
    assert "every label is ignored" in capsys.readouterr().err
    recipe = datasets.write_recipe(
        tmp_path, "shape", "modelnet", ["rod", "plate", "ring"], epochs=1
    )
    arguments = get_train_arguments(
        recipe, datasets.write_shapes(tmp_path / "shapes"), tmp_path / "run"
    )
    assert main([*arguments, "--set", "model.features=[position, normal]"]) == 0
    assert "no training sample has the classes: ring" in caplog.text
    assert "the data has no normals" in caplog.text


def test_a_class_takes_its_pretrained_row_by_name(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: outdoor\nmodel: {classes: [pallet, vehicle]}")
    trainer = Trainer(load_recipe(tmp_path / "a.yaml"), ProcessGroup(torch.device("cpu")))
    card, weights = read_checkpoint("outdoor")
    trainer.load_pretrained(card, weights)
    np.testing.assert_array_equal(
        trainer.network.head.classify.weight[1].detach(), weights["head.classify.weight"][5]
    )


def test_a_supplement_supplies_its_share_of_the_draws(yard):
    supplements = "data.supplements=[{directory: extra, layout: semantickitti, share: 0.75}]"
    extra = datasets.write_scenes(yard[1].with_name("extra"), "semantickitti")
    for path in extra.rglob("*.label"):
        np.full(1800, 2, "u4").tofile(path)
    recipe = load_recipe(yard[0], [supplements, "model.classes=[ground, post, extra]"])
    sampler = Sampler(
        Dataset.open(yard[1], "train", recipe), recipe, open_supplements(yard[1], recipe)
    )
    assert np.mean([2 in sampler.draw_blocks(draw)[1] for draw in range(100)]) == pytest.approx(
        0.75, abs=0.12
    )
