"""Run a checkpoint's network over blocks, on the CPU or a GPU."""

import copy
import logging
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from cloudattention_core.errors import DeviceError, InputError
from cloudattention_core.kernels.simd import LANES
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.preprocessing.network_input import NetworkInput
from cloudattention_core.runtime.cuda_backend import CudaBackend
from cloudattention_core.runtime.device import select_device
from cloudattention_core.runtime.inference_module import InferenceModule
from cloudattention_core.runtime.self_check import check_backend, generate_blocks
from cloudattention_core.runtime.thread_pool import (
    configure_allocator,
    create_thread_pool,
    resolve_thread_count,
)
from cloudattention_core.spec.card import ModelCard, Task

RunnerType = TypeVar("RunnerType", bound="ModelRunner")

_MAX_CPU_BATCH_POINTS = 32_768  # fewer make threads queue for the GIL, and more leave the cache
_TASK_DESCRIPTIONS = {
    "scene": "labels scenes (Segmenter, `cloudattention segment`)",
    "shape": "classifies shapes (Classifier, `cloudattention classify`)",
    "parts": "labels parts (PartSegmenter, `cloudattention parts`)",
}


class Prediction(NamedTuple):
    """For each point of an input, or for a shape as a whole."""

    class_id: np.ndarray  # uint8
    probability: np.ndarray  # float32, of that class
    ground_probability: np.ndarray  # float32, of all ground classes together

    def take(self, indices: np.ndarray) -> "Prediction":
        return Prediction(*(values.take(indices) for values in self))


class ModelRunner:
    """A loaded model and its thread pool: what Segmenter, Classifier and PartSegmenter share."""

    task: Task

    def __init__(
        self,
        card: ModelCard,
        weights: dict[str, np.ndarray],
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.card = card
        self.spec = card.model
        if self.spec.task != self.task:
            raise InputError(f"the model '{self.spec.name}' {_TASK_DESCRIPTIONS[self.spec.task]}")
        self.device = select_device(device)
        self.threads = resolve_thread_count(threads)
        self.fallback_reason: str | None = None  # why `auto` runs on the CPU despite a GPU
        self._pools: dict[int, ThreadPoolExecutor] = {}
        # In a serial thread, since OpenMP's threads deadlock in a forked child.
        self._module = self._get_pool().submit(InferenceModule, self.spec, weights).result()
        self._cuda: CudaBackend | None = None
        configure_allocator()
        if self.device.type == "cuda":
            self._start_cuda(may_fall_back=device == "auto")

    @classmethod
    def load(
        cls: type[RunnerType], model: str | Path, device: str = "auto", threads: int | None = None
    ) -> RunnerType:
        """Load a shipped model by name, or a checkpoint by path. `threads` caps the cores used."""
        return cls(*read_checkpoint(model), device, threads)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.spec.class_names

    def _get_pool(self) -> ThreadPoolExecutor:
        if os.getpid() not in self._pools:  # threads do not survive a fork
            self._pools[os.getpid()] = create_thread_pool(self.threads)
        return self._pools[os.getpid()]

    def _start_cuda(self, may_fall_back: bool) -> None:
        try:
            module = copy.deepcopy(self._module).to(self.device)
            backend = CudaBackend(module, generate_blocks(self.spec, 0)[0], self.device)
            check_backend(backend, self._infer_on_cpu, self.spec, backend.max_batch)
            self._cuda = backend
        except Exception as error:  # drivers, wheels and Triton's compiler raise many types
            reason = f"{self.device} is unusable: {' '.join(str(error).split())[:300]}"
            if not may_fall_back:
                raise DeviceError(reason) from error
            self.device = torch.device("cpu")
            self.fallback_reason = f"{reason}; running on the CPU"
            logging.getLogger(__name__).warning(self.fallback_reason)

    def _infer_on_cpu(self, blocks: np.ndarray, output_count: int | None = None) -> np.ndarray:
        return self._module(torch.from_numpy(blocks), output_count).numpy()

    def _predict(self, inputs: Sequence[NetworkInput]) -> list[Prediction]:
        per_point = self.spec.task != "shape"
        outputs = [np.empty((3, len(c.xyz) if per_point else 1), np.float32) for c in inputs]
        blocks = [(i, b) for i, cloud in enumerate(inputs) for b in range(len(cloud.blocks.owned))]

        def run_batch(batch: list[tuple[int, int]]) -> None:
            arrays = np.concatenate([inputs[i].gather_blocks(slice(b, b + 1)) for i, b in batch])
            owned_count = max(int(inputs[i].blocks.owned[b]) for i, b in batch)
            output_count = min(owned_count + -owned_count % LANES, self.spec.block_points)
            results = self._cuda(arrays) if self._cuda else self._infer_on_cpu(arrays, output_count)
            for (i, b), result in zip(batch, results, strict=True):
                members, owned = inputs[i].blocks
                indices = members[b, : owned[b]].astype(np.intp) if per_point else np.zeros(1, int)
                for row, values in zip(outputs[i], result, strict=True):
                    row[indices] = values[: len(indices)]

        if self._cuda:
            for start in range(0, len(blocks), self._cuda.max_batch):
                run_batch(blocks[start : start + self._cuda.max_batch])
        else:
            batches_per_thread = math.ceil(
                len(blocks) * self.spec.block_points / (self.threads * _MAX_CPU_BATCH_POINTS)
            )
            count = min(len(blocks), self.threads * batches_per_thread)
            list(self._get_pool().map(run_batch, [blocks[i::count] for i in range(count)]))
        return [Prediction(ids.astype(np.uint8), *probabilities) for ids, *probabilities in outputs]
