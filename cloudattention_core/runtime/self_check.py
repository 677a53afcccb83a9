"""Compare an accelerator's predictions with the CPU's before any scan depends on them."""

from collections.abc import Callable

import numpy as np

from cloudattention_core.errors import DeviceError
from cloudattention_core.spec.card import ModelSpec

Backend = Callable[[np.ndarray], np.ndarray]

MIN_AGREEMENT = 0.98
_PROBABILITY_TOLERANCE = 0.05


def generate_blocks(spec: ModelSpec, seed: int) -> np.ndarray:
    """Two blocks [2, block_points, 3 + channels] of a wavy surface with random features."""
    rng = np.random.default_rng(seed)
    blocks = rng.normal(size=(2, spec.block_points, 3 + spec.channels))
    blocks[..., 2] = np.sin(3 * blocks[..., 0]) / 4
    blocks[..., :3] *= 2 * spec.architecture.stages[0].radius
    return blocks.astype(np.float32)


def check_backend(backend: Backend, reference: Backend, spec: ModelSpec, max_batch: int) -> None:
    """Raise DeviceError unless both agree on two inputs. The second exposes a stale replay."""
    for seed in (1, 2):
        blocks = generate_blocks(spec, seed)[:max_batch]
        difference = np.abs(backend(blocks) - reference(blocks))
        agreement = (difference < _PROBABILITY_TOLERANCE).all(axis=1).mean()
        if agreement < MIN_AGREEMENT:
            raise DeviceError(
                f"{agreement:.1%} of its labels match the CPU's, and {MIN_AGREEMENT:.0%} must"
            )
