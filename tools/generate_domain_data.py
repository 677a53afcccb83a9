"""`python -m tools.generate_domain_data DATA [domain_open]`: write what that model learns.

DATA holds the data sets of the `indoor` and `outdoor` recipes, whose training splits are read. Each
output is the sample that the model is given of one scan, labeled 0 indoors and 1 outdoors. They go
to DATA/domain or, from the simulated sets alone, to DATA/domain_open.
"""

import sys
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.training.augmentation.transforms import (
    move_to_viewpoint,
    perturb_sensor,
    select_sensor_view,
)
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.layouts.simulated import (
    read_credits,
    write_credits,
    write_scan,
)
from cloudattention_core.training.recipe import Augmentation
from cloudattention_core.training.recipe_file import load_recipe

# Directory, layout, domain, and views of each scan.
SOURCES = (
    ("simulated_indoor", "simulated", "indoor", 1),
    ("nyu", "nyu", "indoor", 1),
    ("s3dis", "s3dis", "indoor", 24),
    ("simulated_outdoor", "simulated", "outdoor", 1),
    ("streets", "semantickitti", "outdoor", 8),
    ("boxes", "boxes", "outdoor", 12),
)
ROOM_VIEWS = Augmentation(depth_camera=0.25, room_lidar=0.5)
STREET_VIEWS = Augmentation(drop_beams=0.3, crop_view=0.4)


def draw_view(sample, layout, rng):
    if layout == "s3dis":
        xyz = select_sensor_view(move_to_viewpoint(sample, rng), rng, ROOM_VIEWS).scan.xyz
        if rng.random() < 0.2:  # a map of several rooms
            offsets = np.ptp(xyz, axis=0) * (1, 1, 0) * rng.integers(0, 4, (6, 3))
            xyz = np.concatenate([xyz[::4] + offset for offset in offsets])
        return xyz
    if layout not in ("semantickitti", "boxes"):
        return sample.scan.xyz
    xyz = perturb_sensor(sample, rng, STREET_VIEWS).scan.xyz
    max_range = rng.uniform(8, 25) if rng.random() < 0.6 else np.inf
    return xyz[np.linalg.norm(xyz, axis=1) < max_range]


def main(root: Path, name: str = "domain") -> None:
    rng = np.random.default_rng(0)
    for directory, layout, domain, view_count in SOURCES:
        if name == "domain_open" and layout != "simulated":
            continue
        if name == "domain_open":
            write_credits(root / name, read_credits(root / directory))
        overrides = [f"data.layout={layout}", "data.ignore=unlisted"]
        dataset = Dataset.open(root / directory, "train", load_recipe(domain, overrides))
        for index, item in enumerate(tqdm(dataset.items, directory)):
            sample = item.read()
            for view in range(view_count):
                xyz = Scan.from_arrays(draw_view(sample, layout, rng)).sampled_returns.astype("f4")
                if len(xyz) >= 256:
                    labels = np.full(len(xyz), domain == "outdoor")
                    split = "val" if index % 12 == 5 else "train"
                    path = root / name / split / f"{directory}_{index}_{view}.ply"
                    write_scan(path, Scan(xyz), labels.astype("u4"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
