"""From a bag to annotation tools, and from their files to training data."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cloudattention_core import InputError
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe_file import load_recipe
from support.bags import generate_drive, write_bag
from support.commands import run_command

CENTER, SIZE, ANGLES = (6.0, 2.0, -1.6), (5.0, 2.0, 1.0), (0.1, -0.2, 0.7)
PALLET_ID = 7
RECIPE = "{extends: outdoor, model: {extra_classes: [pallet]}, data: {layout: folder}}"


@pytest.fixture(autouse=True)
def write_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(RECIPE)


def open_dataset(root, *overrides):
    return Dataset.open(Path(root), "train", load_recipe("mine.yaml", overrides))


def write_text(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def name_axes(**vectors):
    return {key: dict(zip("xyz", vector, strict=True)) for key, vector in vectors.items()}


def write_sustech(class_name="Pallet", center=CENTER):
    psr = name_axes(position=center, scale=SIZE, rotation=ANGLES)
    write_text("data/label/b.json", [{"psr": psr, "obj_type": class_name, "obj_id": "1"}])
    write_text("data/label/a.json", [])
    return "data/lidar"


def write_supervisely():
    geometry = name_axes(position=CENTER, dimensions=SIZE, rotation=ANGLES)
    figure = {"objectKey": "k", "geometryType": "cuboid_3d", "geometry": geometry}
    objects = [{"key": "k", "classTitle": "pallet"}]
    write_text("data/ds0/ann/b.pcd.json", {"objects": objects, "figures": [figure]})
    return "data/ds0/pointcloud"


def write_datumaro():
    box = {
        "type": "cuboid_3d",
        "label_id": 1,
        "position": CENTER,
        "scale": SIZE,
        "rotation": ANGLES,
    }
    categories = {"label": {"labels": [{"name": "cart"}, {"name": "pallet"}]}}
    items = [{"id": "a", "annotations": []}, {"id": "b", "annotations": [box]}]
    write_text("data/annotations/default.json", {"categories": categories, "items": items})
    return "data/point_clouds/default"


def write_tracklets():
    def format_tags(names, values):
        return "".join(f"<{n}>{v}</{n}>" for n, v in zip(names, values, strict=True))

    pose = format_tags(("tx", "ty", "tz", "rx", "ry", "rz"), CENTER + ANGLES)
    track = format_tags(("objectType", "first_frame", *"whl"), ("pallet", 1, *SIZE))
    write_text(
        "data/tracklet_labels.xml",
        "<!DOCTYPE boost_serialization><boost_serialization><tracklets>"
        f"<item>{track}<poses><item>{pose}</item></poses></item>"
        "</tracklets></boost_serialization>",
    )
    write_text("data/frame_list.txt", "0 a\n1 b\n")
    return "data/velodyne_points/data"


def write_frames(directory, sweep):
    for name in "ab":
        columns = dict(zip("xyz", sweep.xyz.T, strict=True))
        write_points(Path(directory, f"{name}.pcd"), PointFile(columns))


@pytest.mark.parametrize(
    "write", [write_sustech, write_supervisely, write_datumaro, write_tracklets]
)
def test_a_cuboid_labels_its_points_and_no_others(sweep, write):
    write_frames(write(), sweep)
    rx, ry, rz = (
        Rotation.from_euler(*pair).as_matrix() for pair in zip("xyz", ANGLES, strict=True)
    )
    is_inside = (np.abs((sweep.xyz - CENTER) @ (rx @ ry @ rz)) < np.divide(SIZE, 2)).all(axis=1)
    assert is_inside.sum() > 50
    for root in ("data", shutil.make_archive("export", "zip", "data")):
        [sample] = open_dataset(root)
        np.testing.assert_array_equal(sample.label, np.where(is_inside, PALLET_ID, NO_LABEL))


def test_a_cuboid_of_an_unknown_class_is_refused_until_it_is_renamed(sweep):
    write_frames(write_sustech("Pedestrian"), sweep)
    with pytest.raises(InputError, match="cuboid of 'Pedestrian'"):
        open_dataset("data")[0]
    assert 6 in open_dataset("data", "data.cuboid_classes={Pedestrian: person}")[0].label


@pytest.mark.parametrize("value", [None, float("nan"), float("inf")])
def test_a_cuboid_without_a_position_is_refused(sweep, value):
    write_frames(write_sustech(center=(value, 0, 0)), sweep)
    with pytest.raises(InputError, match="missing or infinite number"):
        open_dataset("data")


def test_cloudcompares_own_format_is_named():
    Path("a.bin").write_bytes(b"CCB2" + bytes(60))
    with pytest.raises(InputError, match="CloudCompare's own format"):
        read_points(Path("a.bin"))


def test_an_export_without_its_scans_is_refused():
    write_supervisely()
    with pytest.raises(InputError, match="Save images"):
        open_dataset("data")


def test_exported_scans_are_corrected_and_trained_on(capsys):
    write_bag(Path("drive"), generate_drive(5))
    assert run_command("segment drive -o scans --format pcd --every 2 --device cpu") == 0
    paths = sorted(Path("scans").iterdir())
    assert [path.suffix for path in paths] == [".pcd"] * 3

    # CloudCompare saves a copy, with prefixed float fields, no comments, and NaN where unset.
    columns = read_points(paths[0]).columns
    saved = {n if n in "xyz" else f"scalar_{n}": v.astype("f4") for n, v in columns.items()}
    saved["scalar_class_id"][:100] = 20  # the first id after the table of `auto`
    saved["scalar_class_id"][100:200] = np.nan
    write_points(paths[0].with_name(f"{paths[0].stem} - Cloud.ply"), PointFile(saved))
    os.utime(paths[0], (0, 0))
    dataset = open_dataset("scans")
    assert len(dataset) == 3
    expected = [PALLET_ID] * 100 + [NO_LABEL] * 100 + columns["class_id"][200:].tolist()
    np.testing.assert_array_equal(dataset[0].label, expected)

    schedule = "--set training.start_from=outdoor --set training.minutes=1e-4"
    assert (
        run_command(
            f"train mine.yaml --data scans -o run {schedule} --set training.round_samples=4"
        )
        == 0
    )
    assert run_command("evaluate run --data scans") == 0
    assert run_command("info run") == 0
    assert "terms: non-commercial use only" in capsys.readouterr().out


@pytest.mark.parametrize("options", ["--every 2", "--format pcd --every 0", "--format e57"])
def test_an_invalid_selection_of_scans_is_refused(options):
    write_bag(Path("drive"), generate_drive(1))
    assert run_command(f"segment drive -o scans {options}") == 1
    assert not Path("scans").exists()
