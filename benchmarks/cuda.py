"""`python -m benchmarks.cuda`: check and time the CUDA path, with no ROS and no network."""

import itertools
import sys

import numpy as np
import torch

from benchmarks import inputs, python_calls
from benchmarks.__main__ import print_row
from cloudattention_core import InputError, Segmenter
from cloudattention_core.geometry.pyramid import supports_triton
from cloudattention_core.model.network import CloudAttention, build_network
from cloudattention_core.runtime.device import select_device

MIN_AGREEMENT = 0.995


def measure_index_agreement(network: CloudAttention, device: torch.device) -> float:
    xyz = 10 * torch.rand(2, 6144, 3, generator=torch.Generator().manual_seed(0))
    pairs = zip(network.build_levels(xyz), network.build_levels(xyz.to(device)), strict=True)
    parts = ((ours, theirs.cpu()) for levels in pairs for ours, theirs in zip(*levels, strict=True))
    return min(torch.isclose(a, b, atol=1e-4).float().mean().item() for a, b in parts)


def measure_label_agreement(model: str, case: str, device: str) -> float:
    cpu, other = Segmenter.load(model, "cpu"), Segmenter.load(model, device)
    clouds = [
        (cloud[:, :3], cloud[:, 3]) for cloud in itertools.islice(inputs.generate_clouds(case), 3)
    ]
    return min(np.mean(cpu(*cloud).class_id == other(*cloud).class_id) for cloud in clouds)


def main(name: str = "cuda") -> int:
    device = select_device(name)
    print(
        "The network runs on",
        device,
        "and the geometry on",
        device if supports_triton(device) else "cpu",
    )
    agreements = {
        "indices": measure_index_agreement(
            build_network(Segmenter.load("outdoor", "cpu").spec), device
        )
    }
    for model, case in (
        ("outdoor", "64 beams"),
        ("outdoor", "1,000,000 points"),
        ("indoor", "depth frame"),
    ):
        agreements[f"labels, {case}"] = measure_label_agreement(model, case, name)
    for title, agreement in agreements.items():
        print(f"{title:30}{agreement:10.2%} as on the CPU")
    print(f"{'':30}{'median ms':>10}{'p99 ms':>10}{'MB':>8}")
    print_row("64 beams, host to host", python_calls.time_scene("64 beams", None, 50, name), None)
    for model in ("shapes", "parts"):
        print_row("8 shapes", python_calls.time_shapes(model, 50, name), None)
    print_row("training, 100,000 voxels", python_calls.time_training(name), None)
    return int(min(agreements.values()) < MIN_AGREEMENT)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except InputError as error:
        sys.exit(f"cloudattention: {error}")
