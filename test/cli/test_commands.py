"""The commands other than `segment`, `train` and `evaluate`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from matplotlib.image import imread
from plyfile import PlyData

from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from support import bags
from support.commands import run_command


def find_drawn_classes(path, model):
    pixels = (imread(path)[:600, :, :3] * 255).round()  # without the legend
    return {entry.name for entry in model.spec.classes if (pixels == entry.color).all(axis=2).any()}


def test_meshes_are_classified_and_keep_their_faces(capsys):
    mesh = trimesh.creation.cone(0.5, 1.5)
    mesh.export("cone.off")
    mesh.export("cone.ply", encoding="ascii")
    assert run_command("classify cone.off cone.ply --json") == 0
    assert [json.loads(line)["class_name"] for line in capsys.readouterr().out.splitlines()] == [
        "cone"
    ] * 2
    assert run_command("parts cone.ply -o parts.ply") == 0
    output = PlyData.read("parts.ply")
    np.testing.assert_array_equal(np.stack(output["face"]["vertex_indices"]), mesh.faces)
    assert output["vertex"]["class_id"].max() < 4


def test_an_image_shows_the_classes_colors(outdoor):
    assert run_command("view scan.bin -o scan.png") == 0
    assert find_drawn_classes("scan.png", outdoor) >= set(outdoor.class_names[:6])


def test_an_image_shows_the_labels_that_cloudcompare_saved(outdoor):
    content = read_points(Path("scan.bin"))
    write_points(
        Path("edited.ply"),
        PointFile(content.columns | {"scalar_class_id": np.full(len(content), 6.0)}),
    )
    assert run_command("view edited.ply -o scan.png") == 0
    assert find_drawn_classes("scan.png", outdoor) == {"person"}


def test_a_bag_becomes_a_rerun_recording():
    pytest.importorskip("rerun")
    bags.write_bag(Path("drive"), bags.generate_drive())
    assert run_command("view drive -o drive.rrd") == 0
    assert Path("drive.rrd").stat().st_size > 100_000


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("outdoor", "CC BY-NC-SA"),
        ("scan.bin", "intensity float32"),
        ("drive", "/points: 4 x"),
        ("own_data", "extends: outdoor"),
    ],
)
def test_info_describes_its_subject(capsys, subject, expected):
    bags.write_bag(Path("drive"), bags.generate_drive())
    assert run_command(f"info {subject}") == 0
    assert expected in capsys.readouterr().out


def test_a_closed_pipe_is_not_reported():
    command = [sys.executable, "-m", "cloudattention_core", "info", "outdoor"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
