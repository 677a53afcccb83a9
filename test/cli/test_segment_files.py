import json
from pathlib import Path

import numpy as np
import pytest

from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from support import bags
from support.commands import read_tree, run_command
from support.scenes import scan_room


@pytest.mark.parametrize("suffix", ["pcd", "ply", "laz", "npy", "csv"])
def test_a_file_gets_the_python_calls_labels(outdoor, sweep, suffix):
    assert run_command(f"segment scan.bin -o out.{suffix} --objects --device cpu") == 0
    columns = read_points(Path(f"out.{suffix}")).columns
    expected = outdoor(sweep.xyz, sweep.intensity)
    np.testing.assert_array_equal(columns["class_id"], expected.class_id)
    np.testing.assert_array_equal(columns["instance_id"], expected.instance_id)
    np.testing.assert_allclose(columns["x"], sweep.xyz[:, 0], atol=1e-5)
    names = [entry["class_name"] for entry in json.loads(Path("out.json").read_text())]
    assert names == [detection.class_name for detection in expected.objects]


def test_label_files_use_semantickittis_ids(sweep):
    assert run_command("segment scan.bin -o scan.label") == 0
    assert np.mean(np.fromfile("scan.label", "<u4")[sweep.label == 40] == 40) > 0.9


def test_units_and_up_are_applied(outdoor, sweep):
    np.save("odd.npy", sweep.xyz[:, [0, 2, 1]].astype(float) * (1000, 1000, -1000))
    assert run_command("segment odd.npy -o out.npy --units mm --up y") == 0
    assert np.mean(np.load("out.npy")["class_id"] == outdoor(sweep.xyz).class_id) > 0.99


@pytest.mark.parametrize("suffix", ["pcd", "ply", "las", "npy", "csv"])
def test_a_users_field_of_the_same_name_is_kept(suffix):
    content = read_points(Path("scan.bin"))
    own = {name: np.full(len(content), 77, "u2") for name in fields.OUTPUTS}
    write_points(Path(f"mine.{suffix}"), PointFile(content.columns | own))
    assert run_command(f"segment mine.{suffix} -o out.{suffix}") == 0
    columns = read_points(Path(f"out.{suffix}")).columns
    for name in fields.OUTPUTS:
        assert set(columns[f"original_{name}"]) == {77}
        assert set(columns[name]) != {77}


def test_points_beyond_the_grids_range_are_counted(sweep, capsys):
    np.save("wide.npy", np.concatenate([sweep.xyz, [[5e5, 0, 0]] * 3]))
    assert run_command("segment wide.npy -o out.npy") == 1
    assert "3 points have no label" in capsys.readouterr().err


def test_overwrite_replaces_an_output_until_the_user_changes_it(capsys):
    assert run_command("segment scan.bin -o out.csv") == 0
    assert run_command("segment scan.bin -o out.csv") == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert run_command("segment scan.bin -o out.csv --overwrite") == 0
    Path("out.csv").write_text("corrected")
    assert run_command("segment scan.bin -o out.csv --overwrite") == 1
    assert Path("out.csv").read_text() == "corrected"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("segment missing.pcd -o out.pcd", "does not exist"),
        ("segment scan.bin -o scan.bin --overwrite", "would destroy the input"),
        ("segment scan.bin -o mine.pcd --overwrite", "did not write it"),
        ("segment scan.bin -o mine.ply --objects --overwrite", "mine.json exists"),
        ("segment scan.bin -o mine.bin --overwrite", "mine.label exists"),
        ("segment drive -o recordings --overwrite", "did not write it"),
        ("repair drive -o recordings --overwrite", "did not write it"),
        ("parts scan.bin -o mine.pcd --overwrite", "did not write it"),
        ("view scan.bin -o mine.png --overwrite", "did not write it"),
        ("evaluate outdoor --data . --confusion mine.png --overwrite", "did not write it"),
        ("train outdoor --data . -o .", "not a valid training state"),
        ("segment scan.bin -o out.doc", "must end in one of"),
        ("segment scan.bin -o out.pcd --model nope", "no model 'nope'"),
        ("segment drive -o out.json", "a ROS 2 bag, which is a directory"),
        ("segment drive -o out --units mm", "--units applies only"),
        ("segment scan.bin -o out.ply --format pcd", "--format applies only"),
        ("segment drive -o out --objects", "--objects applies only"),
        ("view drive -o out.png --units mm", "--units applies only"),
        ("segment scan.bin -o out.pcd --params-file a.yaml", "--params-file applies only"),
        ("segment scan.bin -o out.pcd --topic /a", "--topic applies only"),
        ("parts scan.bin -o out.pcd --category boat", "no category 'boat'"),
        ("classify mine.pcd", "mine.pcd"),
        ("evaluate outdoor --data .", "holds no test data"),
        ("view scan.bin -o out.jpg", "must end in .png"),
        ("info nope", "does not exist"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(capsys, line, reason):
    Path("recordings").mkdir()
    for name in (
        "mine.pcd",
        "mine.json",
        "mine.label",
        "mine.png",
        "state.pt",
        "recordings/a.mcap",
    ):
        Path(name).write_text("mine")
    bags.write_bag(Path("drive"), bags.generate_drive(1, columns=9))
    before = read_tree(".")
    assert run_command(line) == 1
    [error] = capsys.readouterr().err.splitlines()
    assert reason in error
    assert read_tree(".") == before


def test_label_files_have_one_meaning_for_each_id_under_auto(sweep):
    labels = []
    for name, xyz in (("room", scan_room().xyz), ("street", sweep.xyz)):
        np.save(f"{name}.npy", xyz)
        assert run_command(f"segment {name}.npy -o {name}.label") == 0
        labels.append(set(np.fromfile(f"{name}.label", "<u4") & 0xFFFF))
    assert {1001, 1002} <= labels[0]  # floor and wall
    assert labels[0] & labels[1] <= {30}  # person
