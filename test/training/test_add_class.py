from pathlib import Path

import numpy as np
import pytest
import trimesh

from cloudattention_core import Segmenter
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.simulation.scene import CYLINDER, Material
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.layouts import generated
from cloudattention_core.training.new_class.meshes import load_mesh
from cloudattention_core.training.recipe_file import load_recipe
from support.commands import run_command
from support.scenes import create_floor, render_depth_frame

DRUM = trimesh.creation.cylinder(0.3, 0.9)
INDOOR = read_checkpoint("indoor_open")[0].model


@pytest.fixture(autouse=True)
def use_short_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(generated._SEEDS, "test", range(4))
    DRUM.export("drum.stl")


def add_class(name, model, run, options=""):
    return run_command(
        f"add-class {name} drum.stl --model {model} -o {run} --minutes 1e-4 {options}"
    )


@pytest.mark.parametrize("suffix", ["obj", "STL", "ply", "glb"])
def test_each_format_is_read_upright_and_in_meters(suffix):
    path = Path(f"a.{suffix}")
    lying = trimesh.Trimesh(DRUM.vertices[:, [0, 2, 1]] * 1000, DRUM.faces)
    lying.export(path, suffix.lower())
    np.testing.assert_allclose(load_mesh(path, "mm", "y", INDOOR).size, (0.6, 0.6, 0.9), 1e-3)


@pytest.mark.parametrize(
    ("scale", "options", "units"),
    [(1000, "", "mm"), (100, "", "cm"), (39.37, "", "in"), (1, "--units mm", "m")],
)
def test_an_implausible_size_is_refused_with_the_likely_units(capsys, scale, options, units):
    DRUM.copy().apply_scale(scale).export("drum.stl")
    assert add_class("drum", "indoor_open", "run", options) == 1
    assert f"with --units {units} it is 0.9 m" in capsys.readouterr().err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "model", "reason"),
    [("Chair", "indoor_open", "already has the class"), ("drum", "shapes", "needs a scene model")],
)
def test_an_unsuitable_model_is_refused(capsys, name, model, reason):
    assert add_class(name, model, "run") == 1
    assert reason in capsys.readouterr().err


def test_classes_are_added_in_turn_and_leave_the_other_labels_alone(capsys):
    assert add_class("drum", "indoor_open", "first") == 0
    assert add_class("drum", "indoor_open", "first") == 0
    assert "Held-out placements in simulated scenes: drum" in capsys.readouterr().out
    assert Path("first/samples.png").stat().st_size > 10_000
    assert add_class("keg", "first", "second") == 0

    old, new = Segmenter.load("indoor_open", "cpu"), Segmenter.load("second", "cpu")
    assert new.class_names == (*old.class_names, "drum", "keg")
    assert [entry.role for entry in new.spec.classes[14:]] == ["object", "object"]
    scene = create_floor()
    scene.stand(CYLINDER, Material(1, 0.3), (3, 0, 0), (0.3, 0.3, 2))
    xyz = render_depth_frame(scene, 1.2, 15, max_range=6)[0]
    before, after = (model(xyz, up="-y").class_id for model in (old, new))
    is_old_class = after < 14
    assert is_old_class.sum() > 1000
    np.testing.assert_array_equal(after[is_old_class], before[is_old_class])

    scenes = Dataset.open(Path("second"), "train", load_recipe("second"))
    assert {14, 15} <= set(np.concatenate([scenes[i].label for i in range(10)]))
    assert run_command("info second") == 0
    assert "terms: any use that these allow" in capsys.readouterr().out

    Path("first/added_meshes.npz").unlink()
    assert add_class("keg", "first", "third") == 1
    assert "keeping the class 'drum' needs its meshes" in capsys.readouterr().err


def test_meshes_are_placed_along_the_rays_of_a_users_scans(capsys, sweep):
    Path("scans").mkdir()
    for name in "ab":
        np.column_stack([sweep.xyz, sweep.intensity]).tofile(f"scans/{name}.bin")
    assert add_class("drum", "outdoor_open", "run", "--scans scans") == 0
    assert "Held-out placements in your scans" in capsys.readouterr().out
    assert not list(Path("run").rglob("*.ply"))
    assert run_command("export run -o run.onnx") == 0
