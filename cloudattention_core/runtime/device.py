"""Select the device that a network runs on, and read torchrun's environment."""

import os
from typing import NamedTuple

import torch

from cloudattention_core.errors import InputError


class WorkerInfo(NamedTuple):
    """This process's position among those that `torchrun` started; alone without it."""

    rank: int
    world_size: int
    local_rank: int
    local_world_size: int

    @classmethod
    def from_environment(cls) -> "WorkerInfo":
        defaults = {"RANK": 0, "WORLD_SIZE": 1, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1}
        return cls(*(int(os.environ.get(name, default)) for name, default in defaults.items()))

    def assign_device(self, name: str) -> str:
        """Workers that share a machine each take a GPU of their own."""
        if self.local_world_size > 1 and select_device(name).type == "cuda":
            return f"cuda:{self.local_rank}"
        return name


def select_device(name: str) -> torch.device:
    """One of cpu, cuda and cuda:N; or auto, which is CUDA when there is a GPU."""
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    available = ["cpu"]
    if gpu_count:
        available += ["cuda", *(f"cuda:{index}" for index in range(gpu_count))]
    if name == "auto":
        name = "cuda" if gpu_count else "cpu"
    if name not in available:
        raise InputError(f"no device '{name}' here; choose from auto, {', '.join(available)}")
    return torch.device(name, 0) if name == "cuda" else torch.device(name)
