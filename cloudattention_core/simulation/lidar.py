"""LiDARs: spinning ones, and the non-repeating rosette and dome patterns."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation.ray_caster import Sweep, cast_rays
from cloudattention_core.simulation.scene import Scene

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class ScanningSensor:
    """What all LiDARs share. A subclass gives the pattern."""

    max_range: float
    noise: float  # meters along the ray

    def generate_angles(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The azimuth and the elevation of each ray, in radians."""
        raise NotImplementedError

    def capture(self, scene: Scene, pose: np.ndarray, rng: Generator) -> Sweep:
        """The returns in the sensor's frame, which the 4 x 4 `pose` takes to the scene's."""
        azimuth, elevation = self.generate_angles(rng)
        flat = np.cos(elevation)
        rays = np.stack(
            [flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=-1
        )
        limits = np.full(len(rays), self.max_range)
        _, sweep = cast_rays(scene, pose[:3, 3], rays @ pose[:3, :3].T, limits, self.noise, rng)
        return sweep._replace(xyz=sweep.xyz @ pose[:3, :3].astype(np.float32))


def distort_intensity(sweep: Sweep, rng: Generator) -> Sweep:
    """As real units report it: varying with incidence, range and stains, and zero where dark."""
    distance = np.linalg.norm(sweep.xyz, axis=1)
    stains = np.sin(sweep.xyz @ (rng.normal(0, 1, (3, 4)) * (0.3, 0.8, 2, 5))).sum(axis=1)
    log_gain = rng.uniform(0, 0.2) * stains + rng.uniform(0, 0.3) * np.log(sweep.incidence + 0.05)
    log_gain += rng.uniform(0, 0.3) * np.sin(rng.uniform(1, 8) * np.log(distance + 1))
    intensity = sweep.intensity * np.exp(log_gain)
    min_signal = rng.uniform(0, 0.006) * distance * rng.exponential(1, len(distance))
    intensity[intensity < min_signal] = 0
    return sweep._replace(intensity=intensity.clip(0, 1).astype(np.float32))


@dataclass(frozen=True)
class Lidar(ScanningSensor):
    """A spinning LiDAR. Its returns come beam after beam."""

    beams: int = 64
    columns: int = 2000
    lowest: float = -24.8  # degrees of elevation
    highest: float = 2.0
    height: float = 1.73  # meters over z = 0, for `sweep`
    max_range: float = 80.0
    noise: float = 0.015

    def generate_angles(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        elevation = np.radians(np.linspace(self.highest, self.lowest, self.beams))
        azimuth = (np.arange(self.columns) + 0.5) * 2 * math.pi / self.columns - math.pi
        return np.tile(azimuth, self.beams), elevation.repeat(self.columns)

    def sweep(self, scene: Scene, x: float = 0, y: float = 0, seed: int = 0) -> Sweep:
        """Scan the scene from (x, y), level and facing along +x."""
        pose = np.eye(4)
        pose[:3, 3] = x, y, self.height
        return self.capture(scene, pose, np.random.default_rng(seed))


@dataclass(frozen=True)
class RosetteLidar(ScanningSensor):
    """Two counter-rotating prisms, which draw petals that are densest at the center of the view."""

    points: int = 24_000
    field_of_view: float = 70.0  # degrees
    max_range: float = 80.0
    noise: float = 0.02

    def generate_angles(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        turns = 2 * math.pi * (np.arange(self.points) / 800 + rng.uniform(0, 100))
        deflection = np.exp(1j * turns) + np.exp(-1j * turns / _GOLDEN_RATIO)
        deflection *= math.radians(self.field_of_view) / 4
        return deflection.real, deflection.imag


@dataclass(frozen=True)
class DomeLidar(ScanningSensor):
    """A view all around and mostly upwards, filled evenly by a pattern that does not repeat."""

    points: int = 20_000
    lowest: float = -7.0  # degrees of elevation
    highest: float = 52.0
    max_range: float = 40.0
    noise: float = 0.02

    def generate_angles(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        steps = np.arange(self.points) + rng.uniform(0, 1e4)
        fraction = 2 * np.abs(steps / (200 * _GOLDEN_RATIO) % 1 - 0.5)
        elevation = np.radians(self.lowest + fraction * (self.highest - self.lowest))
        return 2 * math.pi * steps / (170 * math.sqrt(2)), elevation
