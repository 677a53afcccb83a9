"""Data sets as they are downloaded."""

import numpy as np
import pytest

from cloudattention_core.formats.point_files import write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.sample import BACKGROUND_ID, LOW_BACKGROUND_ID, UNLABELED
from cloudattention_core.training.recipe_file import load_recipe

TETRAHEDRON = "4 4 0\n{}0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n"


def read_first_sample(root, model, file, content):
    (root / file).parent.mkdir(parents=True)
    (root / file).write_bytes(content)
    recipe = load_recipe(model, ["data.test_groups=[]"])
    return Dataset.open(root, "train", recipe)[0]


def test_s3dis_skips_and_counts_bad_lines_and_takes_stairs_for_clutter(tmp_path, caplog):
    text = b"1 2 3 4 5 6\n1 2 3 4\x10 5 6\n\n7 8 9 10 11 12\n1 2 3 103.0\x000000 6\n"
    sample = read_first_sample(tmp_path, "indoor", "Area_1/hall_1/Annotations/stairs_1.txt", text)
    assert sample.scan.xyz.tolist() == [[1, 2, 3], [7, 8, 9]]
    assert sample.label.tolist() == [12, 12]
    assert "skipped 2 bad lines" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "OFF\n" + TETRAHEDRON.format(""),
        "OFF" + TETRAHEDRON.format(""),
        "OFF\n\n" + TETRAHEDRON.format("\n"),
    ],
)
def test_modelnet_meshes_are_sampled_with_normals(tmp_path, text):
    scan = read_first_sample(tmp_path, "shapes", "cone/train/cone_0001.off", text.encode()).scan
    on_the_base = scan.xyz[:, 2] == 0
    assert on_the_base.mean() == pytest.approx(0.21, abs=0.03)
    assert (scan.normal[on_the_base] == (0, 0, -1)).all()


@pytest.mark.parametrize(("row", "expected"), [("0,1,0,0,1,0", [0, 0, 1]), ("0,0,1", [0, 0, 1])])
def test_resampled_modelnet_has_z_up_with_or_without_normals(tmp_path, row, expected):
    (tmp_path / "modelnet40_train.txt").write_text("cone_0001")
    sample = read_first_sample(tmp_path, "shapes", "cone/cone_0001.txt", row.encode())
    assert sample.scan.xyz.tolist() == [expected]


def test_nyu_labels_become_s3dis_labels_and_person(tmp_path):
    columns = {axis: np.ones(5, "f4") for axis in "xyz"} | {"label": np.uint8([0, 1, 20, 31, 4])}
    write_points(tmp_path / "train/0001.ply", PointFile(columns))
    recipe = load_recipe("indoor", ["data.layout=nyu"])
    assert Dataset.open(tmp_path, "train", recipe).items[0].read().label.tolist() == [
        UNLABELED,
        2,
        1,
        13,
        12,
    ]


def test_boxes_label_their_points_and_leave_the_unannotated_view_unknown(tmp_path):
    sequence = tmp_path / "sequences/kitti_1"
    xyz = np.float32([[10, 0, 1], [10, 1.1, 0], [10, 5, 0], [10, 5, 2], [10, 11, 0], [-10, 0, 0]])
    write_points(sequence / "velodyne/0.bin", PointFile(dict(zip("xyz", xyz.T, strict=True))))
    (sequence / "boxes").mkdir()
    (sequence / "boxes/0.txt").write_text("10 0 1 4 2 2 0 car 0\n")
    sample = Dataset.open(tmp_path, "train", load_recipe("outdoor", ["data.layout=boxes"]))[0]
    assert sample.label.tolist() == [5, LOW_BACKGROUND_ID, LOW_BACKGROUND_ID, BACKGROUND_ID, 255]
