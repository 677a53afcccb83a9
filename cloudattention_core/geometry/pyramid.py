"""Every index that the network needs for a batch of blocks, computed outside the network."""

import importlib.util
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import torch

from cloudattention_core.geometry.search_cpu import CpuSearch

PARENTS = 3  # the k of the paper's equation 6


class Scale(Protocol):
    """What one stage of the network asks of the geometry."""

    @property
    def tokens(self) -> int: ...
    @property
    def radius(self) -> float: ...


class Level(NamedTuple):
    """One stage's M tokens, and their links to the N points or tokens of the stage before."""

    xyz: torch.Tensor  # [B, M, 3]
    ball: torch.Tensor  # [B, M, K] into the N, nearest first
    neighbors: torch.Tensor  # [B, M, K] into the M
    parents: torch.Tensor  # [B, N, 3] into the M
    weights: torch.Tensor  # [B, N, 3] the parents' normalized inverse squared distances


def supports_triton(device: torch.device) -> bool:
    """Whether the geometry can run on this device; otherwise it runs on the CPU."""
    return device.type == "cuda" and importlib.util.find_spec("triton") is not None


def build_pyramid(
    xyz: torch.Tensor, scales: Sequence[Scale], ball: int, neighbors: int, output_count: int
) -> list[Level]:
    """The levels over float32 blocks [B, N, 3].

    Only the first `output_count` points get parents. If that is 0, no token does either.
    """
    search: Any = CpuSearch
    if supports_triton(xyz.device):
        from cloudattention_core.geometry.search_triton import TritonSearch

        search = TritonSearch
    elif xyz.device.type != "cpu":
        on_cpu = build_pyramid(xyz.cpu(), scales, ball, neighbors, output_count)
        return [Level(*(part.to(xyz.device) for part in level)) for level in on_cpu]

    finer = search(xyz)
    children = finer if output_count == xyz.shape[1] else search(xyz[:, :output_count])
    # Farthest-point order is nested, so every level is a prefix of the first.
    order = finer.farthest(scales[0].tokens).long()
    samples = xyz.gather(1, order.unsqueeze(-1).expand(-1, -1, 3))
    levels = []
    for scale in scales:
        centers = samples[:, : scale.tokens].contiguous()
        tokens = search(centers)
        in_ball, _ = finer.nearest(tokens, ball, scale.radius)
        nearby, _ = tokens.nearest(tokens, min(neighbors, scale.tokens))
        parents, squared = tokens.nearest(children, PARENTS)
        levels.append(Level(centers, in_ball, nearby, parents, search.weigh(squared)))
        finer = tokens
        children = tokens if output_count else children
    return levels
