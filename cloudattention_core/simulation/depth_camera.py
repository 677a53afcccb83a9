"""Stereo and time-of-flight cameras, with their noise, their holes and a lit color image."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from cloudattention_core.simulation.ray_caster import Sweep, cast_rays
from cloudattention_core.simulation.scene import Scene

_SUBPIXEL_STEPS = 16  # of a stereo camera's disparity
_EDGE_STEP = 0.08  # the relative depth step between adjacent pixels at an object's outline


@dataclass(frozen=True)
class DepthCamera:
    """It looks along +x, with z up. With a `baseline` it is stereo, or else time of flight."""

    width: int = 320
    height: int = 240
    field_of_view: float = 70.0  # degrees, horizontally
    baseline: float = 0.0  # meters
    min_range: float = 0.3
    max_range: float = 10.0
    noise: float = 0.002  # meters at a depth of 1 m; it grows with depth, for stereo squared
    filter_width: int = 0  # pixels of the driver's spatial filter, which also fills holes

    def capture(self, scene: Scene, pose: np.ndarray, rng: Generator) -> Sweep:
        """The valid pixels, in the camera's frame, which the 4 x 4 `pose` takes to the scene's."""
        focal_length = self.width / 2 / math.tan(math.radians(self.field_of_view) / 2)
        rows, columns = np.indices((self.height, self.width)).reshape(2, -1) + 0.5
        left, up = self.width / 2 - columns, self.height / 2 - rows
        pixels = np.stack([np.ones_like(left), left / focal_length, up / focal_length], axis=-1)
        rays = pixels @ pose[:3, :3].T / np.linalg.norm(pixels, axis=1, keepdims=True)
        hits, sweep = cast_rays(
            scene, pose[:3, 3], rays, np.full(len(rays), self.max_range), 0, rng
        )
        image = np.full((self.height, self.width), self.max_range)
        image.flat[hits] = sweep.xyz @ pose[:3, 0]
        measure = self._measure_stereo if self.baseline else self._measure_time_of_flight
        measured = measure(image.clip(0.01), rng)
        if self.filter_width:
            measured = self._filter_depth(np.where(measured > 0, measured, image), rng)
        depth = measured.flat[hits]

        # Dark and grazing surfaces return too little light, in patches.
        signal = sweep.incidence * sweep.intensity * np.exp(self._draw_field(rng, 12).flat[hits])
        valid = np.flatnonzero((depth > self.min_range) & (signal > rng.uniform(0, 0.012)))
        xyz = (pixels[hits] * depth[:, None]).astype(np.float32)
        light = 0.65 + 0.25 * sweep.incidence + 0.1 * self._draw_field(rng, 60).flat[hits]
        light *= 1 + rng.uniform(0, 0.3) ** 2 * self._draw_field(rng, 5).flat[hits]
        light *= 1 - rng.uniform(0, 0.5) * np.exp(-np.abs(sweep.xyz[:, 2] + pose[2, 3]))  # shadows
        rgb = sweep.rgb * light[:, None] * rng.normal((1.08, 0.97, 0.88), 0.05)
        return sweep._replace(xyz=xyz, rgb=rgb.clip(0, 255).astype(np.float32)).take(valid)

    def _measure_stereo(self, depth: np.ndarray, rng: Generator) -> np.ndarray:
        """Zero where the second imager cannot see the surface."""
        scale = self.baseline * 424 / math.tan(math.radians(self.field_of_view) / 2)  # 848 columns
        error = 0.8 * self._draw_field(rng, 6) + 0.4 * rng.standard_normal(depth.shape)
        disparity = scale * (1 / depth + self.noise * error)
        measured = scale * _SUBPIXEL_STEPS / np.round(disparity * _SUBPIXEL_STEPS).clip(1)
        second_column = np.arange(self.width) - scale / depth * self.width / 848
        occluder_column = np.minimum.accumulate(second_column[:, ::-1], axis=1)[:, ::-1]
        return np.where(second_column > occluder_column + 0.5, 0, measured)

    def _measure_time_of_flight(self, depth: np.ndarray, rng: Generator) -> np.ndarray:
        """A pixel on an outline is zero, or floats between the two surfaces."""
        near, far = ndimage.minimum_filter(depth, 2), ndimage.maximum_filter(depth, 2)
        flying = near + (far - near) * rng.random(depth.shape)
        flying[rng.random(depth.shape) > rng.uniform(0, 0.3)] = 0
        depth = np.where(far - near > _EDGE_STEP * near, flying, depth)
        error = rng.standard_normal(depth.shape) + self._draw_field(rng, 60)
        return depth * (1 + self.noise * error)

    def _filter_depth(self, depth: np.ndarray, rng: Generator) -> np.ndarray:
        """Thin things vanish, corners are rounded, and outlines are ragged or zero."""
        shifts = [0.25 * self.filter_width * self._draw_field(rng, 5) for _ in range(2)]
        warped = ndimage.map_coordinates(
            depth, np.indices(depth.shape) + shifts, order=0, mode="nearest"
        )
        disparity = ndimage.median_filter(1 / warped, self.filter_width)
        smooth = 1 / ndimage.gaussian_filter(disparity, rng.uniform(0.1, 0.35) * self.filter_width)
        is_outline = ndimage.morphological_gradient(smooth, 3) > 1.5 * _EDGE_STEP * smooth
        return np.where(is_outline, 0, smooth)

    def _draw_field(self, rng: Generator, cell_pixels: int) -> np.ndarray:
        """Smooth noise over the image, of about unit variance."""
        grid = 1.4 * rng.standard_normal(
            (self.height // cell_pixels + 2, self.width // cell_pixels + 2)
        )
        return ndimage.zoom(grid, np.divide((self.height, self.width), grid.shape), order=1)
