"""The paper's recipes, shortened, on miniatures of the data sets as they are downloaded."""

import json

import numpy as np
import pytest

from cloudattention_core.training.recipe_file import load_recipe
from support.commands import run_command
from support.datasets import generate_yard


def write_rows(path, rows, delimiter=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.6f", delimiter)


def draw_sphere(rng):
    """Points and their normals."""
    xyz = rng.normal(size=(1100, 3))
    return np.tile(xyz / np.linalg.norm(xyz, axis=1, keepdims=True), 2)


def write_modelnet40(root, spec, rng):
    """As `modelnet40_normal_resampled`, which also lists ModelNet10's splits."""
    for number, split in enumerate(("train", "test"), start=1):
        names = [f"{class_name}_{number:04}" for class_name in spec.class_names]
        for class_name, name in zip(spec.class_names, names, strict=True):
            write_rows(root / class_name / f"{name}.txt", draw_sphere(rng), ",")
        (root / f"modelnet40_{split}.txt").write_text("\n".join(names) + "\n")
        (root / f"modelnet10_{split}.txt").write_text(names[1] + "\n")
    return set(spec.class_names)


def write_shapenetpart(root, spec, rng):
    """As `shapenetcore_partanno_segmentation_benchmark_v0_normal`."""
    synsets = {name: f"{2691156 + index:08}" for index, name in enumerate(spec.categories)}
    (root / "train_test_split").mkdir(parents=True)
    table = "".join(f"{name.capitalize()}\t{synset}\n" for name, synset in synsets.items())
    (root / "synsetoffset2category.txt").write_text(table)
    for split in ("train", "val", "test"):
        for name, synset in synsets.items():
            labels = [i for i, entry in enumerate(spec.classes) if entry.category == name]
            rows = np.column_stack([draw_sphere(rng), rng.choice(labels, 1100)])
            write_rows(root / synset / f"{split}.txt", rows)
        entries = [f"shape_data/{synset}/{split}" for synset in synsets.values()]
        (root / f"train_test_split/shuffled_{split}_file_list.json").write_text(json.dumps(entries))
    return set(synsets)


def write_s3dis(root, _, rng):
    """As `Stanford3dDataset_v1.2_Aligned_Version`, with its stairs and its corrupt line."""
    for area in range(1, 7):
        room = root / f"Area_{area}" / "hallway_6"
        xyz, label = generate_yard(rng)
        rows = np.column_stack([xyz / (2, 2, 1), rng.integers(256, size=xyz.shape)])
        write_rows(room / "hallway_6.txt", rows)
        write_rows(room / "Annotations/floor_1.txt", rows[label == 0])
        for name, part in zip(
            ("ceiling_1", "stairs_1"), np.split(rows[label == 1], 2), strict=True
        ):
            write_rows(room / f"Annotations/{name}.txt", part)
        (room.parent / f"Area_{area}_alignmentAngle.txt").write_text("hallway_6 0\n")
        (room.parent / ".DS_Store").write_bytes(b"\0")
    with (root / "Area_5/hallway_6/Annotations/ceiling_1.txt").open("a") as file:
        file.write("0.1 0.2 1.0 18\x105 187 183\n")
    return {"Area_5/hallway_6"}


@pytest.mark.parametrize(
    ("name", "write_data"),
    [
        ("modelnet40", write_modelnet40),
        ("shapenetpart", write_shapenetpart),
        ("ablation_gau", write_shapenetpart),
        ("s3dis", write_s3dis),
    ],
)
def test_a_recipe_trains_and_scores_the_official_test_split(name, write_data, tmp_path, capsys):
    spec = load_recipe(f"paper/{name}").model
    expected_groups = write_data(tmp_path / "data", spec, np.random.default_rng(0))
    options = f"--data {tmp_path}/data --device cpu"
    shortened = "--set training.epochs=0.1 --set training.round_samples=4"
    assert run_command(f"train paper/{name} -o {tmp_path}/run {options} {shortened}") == 0
    capsys.readouterr()
    assert run_command(f"evaluate {tmp_path}/run {options} --json") == 0
    report = json.loads(capsys.readouterr().out)
    assert set(report["per_class" if spec.task == "shape" else "per_group"]) == expected_groups
