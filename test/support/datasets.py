"""Tiny data sets in each layout, and recipes small enough to learn them in seconds."""

import json

import numpy as np
import yaml

from cloudattention_core.formats.point_files import write_points
from cloudattention_core.formats.point_files.content import PointFile

STAGES = [
    {"tokens": 64, "width": 16, "pool_width": 16, "radius": 0.6},
    {"tokens": 16, "width": 32, "pool_width": 16, "radius": 1.2, "global_heads": 1},
]


def write_recipe(directory, task, layout, classes, **training):
    model = {
        "name": "tiny",
        "task": task,
        "classes": classes,
        "block_points": 256,
        "architecture": {"stages": STAGES},
    }
    model |= (
        {"features": ["relief"], "scene": {"voxel": 0.15}}
        if task == "scene"
        else {"features": ["position"]}
    )
    schedule = {"epochs": 15, "batch": 4, "learning_rate": 0.01, "round_samples": 8} | training
    path = directory / "recipe.yaml"
    path.write_text(
        yaml.safe_dump({"model": model, "data": {"layout": layout}, "training": schedule})
    )
    return path


def generate_yard(rng):
    """Ground (0) with two posts (1) on it."""
    ground = rng.uniform((-2, -2, 0), (2, 2, 0.01), (1200, 3))
    posts = rng.uniform((0, 0, 0.2), (0.3, 0.3, 2), (2, 300, 3)) + rng.uniform(
        -1.5, 1.5, (2, 1, 3)
    ) * (1, 1, 0)
    return np.concatenate([ground, *posts]).astype(np.float32), np.repeat([0, 1], [1200, 600])


def write_scenes(root, layout):
    rng = np.random.default_rng(0)
    for split, i in [("train", i) for i in range(4)] + [("val", i) for i in range(3)]:
        xyz, label = generate_yard(rng)
        if layout == "folder":
            columns = {**dict(zip("xyz", xyz.T, strict=True)), "Label": label.astype("u1")}
            write_points(root / split / f"{i}{('.ply', '.pcd', '.las')[i % 3]}", PointFile(columns))
        elif layout == "semantickitti":
            np.pad(xyz, ((0, 0), (0, 1))).tofile(
                _create_parent(root / f"{split}/sequences/0{i}/velodyne/0.bin")
            )
            (label.astype("u4") | 7 << 16).tofile(
                _create_parent(root / f"{split}/sequences/0{i}/labels/0.label")
            )
        else:
            for class_id, name in enumerate(("ceiling", "floor")):  # S3DIS's classes 0 and 1
                rows = np.pad(xyz[label == class_id], ((0, 0), (0, 3)))
                np.savetxt(
                    _create_parent(root / f"{split}/Area_1/room_{i}/Annotations/{name}_1.txt"),
                    rows,
                    "%.3f",
                )
    return root


def write_shapes(root):
    """Rods and plates, as resampled ModelNet."""
    rng = np.random.default_rng(0)
    for split, numbers in (("train", range(8)), ("test", range(8, 12))):
        names = [f"{class_name}_{i:04}" for class_name in ("rod", "plate") for i in numbers]
        _create_parent(root / f"modelnet2_{split}.txt").write_text("\n".join(names))
        for name in names:
            xyz = rng.uniform(-1, 1, (256, 3)) * ((0.1, 0.1, 1) if "rod" in name else (1, 1, 0.1))
            np.savetxt(_create_parent(root / name[:-5] / f"{name}.txt"), xyz, "%.4f", ",")
    return root


def write_parts(root, normals):
    """Tables and lamps, whose parts are their lower and upper halves."""
    rng = np.random.default_rng(0)
    _create_parent(root / "synsetoffset2category.txt").write_text("Table\t01\nLamp\t02\n")
    for split, numbers in (("train", range(6)), ("val", [6]), ("test", [7, 8])):
        entries = [(synset, i) for synset in ("01", "02") for i in numbers]
        listed = json.dumps([f"shape_data/{synset}/{i}" for synset, i in entries])
        _create_parent(root / f"train_test_split/shuffled_{split}_file_list.json").write_text(
            listed
        )
        for synset, i in entries:
            xyz = rng.uniform(-1, 1, (300, 3))
            upper = xyz[:, 2] > 0
            if normals:
                np.savetxt(
                    _create_parent(root / synset / f"{i}.txt"),
                    np.column_stack([xyz, xyz, upper + 2 * (synset == "02")]),
                )
            else:
                np.savetxt(_create_parent(root / synset / f"points/{i}.pts"), xyz)
                np.savetxt(_create_parent(root / synset / f"points_label/{i}.seg"), upper + 1, "%d")
    return root


def _create_parent(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
