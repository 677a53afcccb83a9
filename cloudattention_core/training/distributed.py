"""The processes that `torchrun` started for one job; a group of one without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

from cloudattention_core.runtime.device import WorkerInfo, select_device

Value = TypeVar("Value")


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Whether this is the process that writes and prints."""
        return self.rank == 0

    def gather(self, value: Value) -> list[Value]:
        """Every process's value, in order of rank. All must call this together."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    worker = WorkerInfo.from_environment()
    device = select_device(worker.assign_device(device_name))
    if device.type == "cuda":
        torch.cuda.set_device(device)  # Triton launches on the current device
    if worker.world_size == 1:
        yield ProcessGroup(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(device, worker.rank, worker.world_size)
    finally:
        distributed.destroy_process_group()
