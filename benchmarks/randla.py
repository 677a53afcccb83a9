"""`randla.py CLOUD.npy...`: time Open3D-ML's RandLA-Net, in an environment of its own.

It has its SemanticKITTI settings, and untrained weights, which cost the same as trained ones.
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import open3d
import open3d.ml.torch as ml3d
import torch
import yaml

SETTINGS = Path(open3d.__file__).parent / "_ml3d/configs/randlanet_semantickitti.yml"


def build_model():
    model = ml3d.models.RandLANet(**yaml.safe_load(SETTINGS.read_text())["model"])
    model.device = torch.device("cpu")
    return model


def run_forward_pass(model, data):
    """Logits [N, classes] and indices of the 45,056 points around the first point."""
    size = min(model.cfg.num_points, len(data["point"]) // 256 * 256)
    index = data["search_tree"].query(data["point"][[0]], k=size, return_distance=False)[0]
    index = np.random.default_rng(0).permutation(index)
    model.trans_point_sampler = lambda pc, **_: (pc[index], index, None)
    inputs = model.transform(data, {"split": "test"})
    batch = ml3d.dataloaders.DefaultBatcher().collate_fn([inputs])
    return model(batch)[0], index


@torch.inference_mode()
def time_one_pass(files):
    """Grid, neighbors and one forward pass. That covers part of a scan, in its favor."""
    model = build_model().eval()
    seconds = []
    for file in files:
        xyz = np.load(file)[:, :3]
        start = time.perf_counter()
        data = model.preprocess({"point": xyz}, {"split": "test"})
        logits, index = run_forward_pass(model, data)
        labels = np.zeros(len(data["point"]), np.int64)
        labels[index] = logits.argmax(dim=1)
        labels[data["proj_inds"]]
        seconds.append(time.perf_counter() - start)
    return {
        "seconds": seconds,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    print(json.dumps(time_one_pass(sys.argv[1:])))
