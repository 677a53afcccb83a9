"""`python -m benchmarks.drive_map STREETS DRIVE`: a map's mIoU, beside that of its single scans.

DRIVE is a bag of STREETS' validation sequence 08. Each point takes the nearest map point's class.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.tracks import fuse_scans
from cloudattention_core.cli.main import main as run_command
from cloudattention_core.formats.point_files import read_points
from cloudattention_core.training import metrics
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe_file import load_recipe


def main(streets: str, drive: str) -> None:
    recipe = load_recipe("outdoor")
    dataset = Dataset.open(Path(streets), "test", recipe)
    truths = [dataset[i].label for i, item in enumerate(dataset.items) if item.group == "08"]
    with tempfile.TemporaryDirectory() as directory:
        run_command(["map", drive, "--model", "outdoor", "-o", f"{directory}/map.ply"])
        columns = read_points(Path(directory, "map.ply")).columns
        tree = KDTree(np.column_stack([columns[axis] for axis in "xyz"]))
        map_class_id = np.array(columns["class_id"])
    matrices = {"single scans": 0, "map": 0}
    for truth, fused in zip(truths, fuse_scans(Path(drive)), strict=True):
        prepared = fused.segmented.prepared
        pose = prepared.tracking_frame.from_cloud
        nearest = tree.query(prepared.scan.xyz @ pose[:3, :3].T + pose[:3, 3])[1]
        for name, predicted in zip(
            matrices, (fused.get_class_ids(), map_class_id[nearest]), strict=True
        ):
            matrices[name] += metrics.compute_confusion(truth, predicted, len(recipe.model.classes))
    for name, matrix in matrices.items():
        print(f"{name}: {metrics.summarize(matrix)['miou']:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
