"""Batches for the training loop. A round's samples are cut into blocks and shuffled together."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.pyramid import Level
from cloudattention_core.model.network import CloudAttention
from cloudattention_core.runtime.thread_pool import create_thread_pool
from cloudattention_core.training.data.sampler import Sampler
from cloudattention_core.training.distributed import ProcessGroup
from cloudattention_core.training.recipe import Schedule


class Batch(NamedTuple):
    blocks: Tensor  # [B, N, 3 + channels]
    labels: Tensor  # [B, N]
    levels: list[Level]  # empty where a GPU computes them itself

    def select(self, rows: Tensor) -> "Batch":
        levels = [Level(*(part[rows] for part in level)) for level in self.levels]
        return Batch(self.blocks[rows], self.labels[rows], levels)

    def rotate(self, yaws: Tensor) -> "Batch":
        """Rotate each block about z by `yaws` [B], which leaves its neighbor indices valid."""

        def rotate_xy(points: Tensor) -> Tensor:
            cos, sin = yaws.cos()[:, None], yaws.sin()[:, None]
            x, y = points[..., 0], points[..., 1]
            xy = torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)
            return torch.cat([xy, points[..., 2:]], dim=-1)

        levels = [level._replace(xyz=rotate_xy(level.xyz)) for level in self.levels]
        return Batch(rotate_xy(self.blocks), self.labels, levels)


def load_rounds(
    sampler: Sampler,
    network: CloudAttention,
    schedule: Schedule,
    process_group: ProcessGroup,
    loader_count: int,
    first_index: int,
) -> Generator[list[Batch], None, None]:
    """This process's rounds from index `first_index` on, prepared ahead by `loader_count` cores."""
    size = schedule.round_samples
    starts = itertools.count(
        (first_index * process_group.size + process_group.rank) * size, process_group.size * size
    )
    draw_ranges = (range(start, start + size) for start in starts)
    if process_group.device.type == "cpu":
        source = _load_in_threads(sampler, network, draw_ranges, loader_count)
    else:
        source = _load_in_processes(sampler, draw_ranges, loader_count, process_group.device)
    with closing(source):
        for index, round_batch in enumerate(source, first_index):
            row_count = len(round_batch.blocks)
            # Every process must take the same number of steps; a short round repeats some blocks.
            steps = max(1, round(np.mean(process_group.gather(row_count)) / schedule.batch))
            rng = np.random.default_rng([schedule.seed, 2, index, process_group.rank])
            batches: list[Batch] = []
            for repeat in range(schedule.repeats):
                order = np.resize(rng.permutation(row_count), (steps, schedule.batch))
                blocks = round_batch
                if repeat:
                    yaws = torch.from_numpy(rng.uniform(0, 2 * np.pi, row_count)).float()
                    blocks = round_batch.rotate(yaws.to(process_group.device))
                batches += map(blocks.select, torch.from_numpy(order).to(process_group.device))
            yield batches


def _load_in_threads(
    sampler: Sampler, network: CloudAttention, draw_ranges: Iterator[range], threads: int
) -> Generator[Batch, None, None]:
    """For the CPU, where loading includes the neighbor search and runs mostly outside the GIL."""

    def prepare(draw: int) -> Batch:
        blocks, labels = map(torch.from_numpy, sampler.draw_blocks(draw))
        return Batch(blocks, labels, network.build_levels(blocks[..., :3].contiguous()))

    pool = create_thread_pool(threads)
    pending = [pool.submit(prepare, draw) for draw in next(draw_ranges)]
    try:
        for draw_range in draw_ranges:
            blocks, labels, pyramids = zip(*(future.result() for future in pending), strict=True)
            pending = [pool.submit(prepare, draw) for draw in draw_range]
            levels = [
                Level(*map(torch.cat, zip(*level, strict=True)))
                for level in zip(*pyramids, strict=True)
            ]
            yield Batch(torch.cat(blocks), torch.cat(labels), levels)
    finally:
        pool.shutdown(cancel_futures=True)


def _load_in_processes(
    sampler: Sampler, draw_ranges: Iterator[range], processes: int, device: torch.device
) -> Generator[Batch, None, None]:
    """For a GPU, which consumes more than threads can prepare under one GIL."""
    sampler.draw_blocks(0)  # compiles the kernels once, before the fork
    loader = DataLoader(
        _RoundDataset(sampler),
        batch_size=None,
        sampler=draw_ranges,
        num_workers=processes,
        worker_init_fn=lambda _: threadpool_limits(1),
        multiprocessing_context="fork",
        pin_memory=True,
    )
    for result in loader:
        if isinstance(result, InputError):
            raise result
        blocks, labels = (tensor.to(device, non_blocking=True) for tensor in result)
        yield Batch(blocks, labels, [])


class _RoundDataset(Dataset):
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    def __getitem__(self, draw_range: range) -> Any:
        try:
            blocks, labels = zip(*map(self._sampler.draw_blocks, draw_range), strict=True)
        except InputError as error:
            return error  # raised here, DataLoader would put a traceback into its message
        return np.concatenate(blocks), np.concatenate(labels)
