"""Training and evaluation on a user's own point files."""

import json
from pathlib import Path

import numpy as np
import pytest

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe_file import load_recipe
from support.commands import run_command
from support.scenes import WALL, add_block, create_floor, render_depth_frame


@pytest.fixture(autouse=True)
def write_scan(tmp_path, monkeypatch, sweep):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    np.column_stack([sweep.xyz, sweep.intensity]).tofile("scan.bin")


def open_dataset(*overrides):
    return Dataset.open(
        Path("data"), "test", load_recipe("outdoor", ["data.layout=folder", *overrides])
    )


def measure_accuracy(model, capsys):
    capsys.readouterr()
    assert (
        run_command(f"evaluate {model} --data data --set data.layout=folder --json --device cpu")
        == 0
    )
    return json.loads(capsys.readouterr().out)["oa"]


@pytest.mark.parametrize("name", ["a.ply", "a.las", "a.bin"])
def test_segments_own_output_is_read_with_the_models_ids(capsys, name):
    assert run_command(f"segment scan.bin -o data/{name} --device cpu") == 0
    assert measure_accuracy("outdoor", capsys) > 0.97


def test_an_organized_depth_file_is_leveled_as_segment_does(capsys):
    scene = add_block(create_floor(), WALL, (4, 5), (-1, 9), (0, 3))
    xyz, _, _ = render_depth_frame(scene, 1.2, 15, max_range=6)
    write_points(Path("frame.pcd"), PointFile(dict(zip("xyz", xyz.T, strict=True)), height=120))
    assert run_command("segment frame.pcd -o data/a.pcd --device cpu") == 0
    assert measure_accuracy("indoor", capsys) > 0.99


def write_labeled(**labels):
    content = read_points(Path("scan.bin"))
    columns = {name: np.full(len(content), value, "u1") for name, value in labels.items()}
    write_points(Path("data/a.ply"), PointFile(content.columns | columns))


def test_the_users_labels_take_precedence_over_segments():
    write_labeled(classification=48, class_id=5, probability=1, instance_id=1)
    assert set(open_dataset()[0].label) == {1}


def test_several_label_fields_are_refused_until_one_is_named():
    write_labeled(classification=48, label=40)
    with pytest.raises(InputError, match=r"several label fields \(label, classification\)"):
        open_dataset()[0]
    assert set(open_dataset("data.label_field=label")[0].label) == {0}


def test_test_groups_that_match_nothing_are_refused():
    write_labeled(label=40)
    with pytest.raises(InputError, match="test_groups names '08'"):
        open_dataset("data.test_groups=[08, 07]")
