"""Random changes that make a sample look like another sensor's, or another object's."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from cloudattention_core.geometry.grid_hash import compute_column_extremes
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.training.data.sample import Sample
from cloudattention_core.training.recipe import Augmentation

_MIN_POINTS = 64  # a change that would leave fewer points is not made


def draw_linear_transform(rng: Generator, settings: Augmentation) -> np.ndarray:
    """A 3 x 3 matrix that scales, mirrors and rotates a level cloud."""
    scale = rng.uniform(1 - settings.scale, 1 + settings.scale, 3)
    if settings.mirror:
        scale[0] *= rng.choice([-1, 1])
    yaws = {"none": 0.0, "quarter": 90.0 * int(rng.integers(4)), "any": rng.uniform(0, 360)}
    yaw = yaws[settings.turn]
    tilt = rng.uniform(-settings.tilt, settings.tilt, 2) * rng.random()
    if settings.keep_square and rng.random() < settings.keep_square:
        yaw, tilt = 90 * (yaw // 90), 0 * tilt
    matrix = Rotation.from_euler("zyx", [yaw, *tilt], degrees=True).as_matrix() * scale
    return get_up_rotation("y").T @ matrix if rng.random() < settings.lay_down else matrix


def select_sensor_view(sample: Sample, rng: Generator, settings: Augmentation) -> Sample:
    """A whole room, or what one sensor at its origin would see of it."""
    if rng.random() < settings.depth_camera:
        return _simulate_depth_camera(sample, rng)
    if rng.random() < settings.room_lidar:
        return _simulate_room_lidar(sample, rng)
    return sample


def perturb_sensor(sample: Sample, rng: Generator, settings: Augmentation) -> Sample:
    """Remove beams, field of view, points and fields, and add noise. z must be up."""
    if rng.random() < settings.sweep_errors:
        sample = _add_sweep_errors(sample, rng)
    if rng.random() < settings.drop_beams:
        stride = rng.integers(2, 5)
        sample = _select_points(
            sample, estimate_beam_indices(sample.scan.xyz) % stride == rng.integers(stride)
        )
    if rng.random() < settings.crop_view:
        x, y, _ = sample.scan.xyz.T
        heading = rng.uniform(0, 2 * math.pi)
        forward = x * math.cos(heading) + y * math.sin(heading)
        sample = _select_points(
            sample, forward > np.hypot(x, y) * math.cos(math.radians(rng.uniform(30, 120)))
        )
    if rng.random() < settings.thin:
        sample = _select_points(sample, rng.random(len(sample.label)) < rng.uniform(0.25, 1))
    scan = sample.scan
    xyz, intensity, rgb, normal = scan.xyz, scan.intensity, scan.rgb, scan.normal
    if settings.jitter:
        xyz = xyz + rng.standard_normal(xyz.shape, np.float32) * np.float32(
            settings.jitter * rng.random()
        )
    if intensity is not None:
        gamma = np.float32(math.exp(rng.normal(0, 0.25)))  # sensors differ in their response too
        intensity = None if rng.random() < settings.drop_intensity else np.abs(intensity) ** gamma
    if intensity is not None and rng.random() < settings.saturate_intensity:
        intensity = np.minimum(intensity, np.quantile(intensity[::16], rng.uniform(0.05, 0.6)))
    if rgb is not None:
        gain = (rng.uniform(0.7, 1.25) * rng.normal(1, 0.03, 3)).astype(np.float32)
        rgb = None if rng.random() < settings.drop_colour else rgb * gain
    if rng.random() < settings.drop_normals:
        normal = None
    return replace(
        sample, scan=replace(sample.scan, xyz=xyz, intensity=intensity, rgb=rgb, normal=normal)
    )


def warp_sample(sample: Sample, rng: Generator, amplitude: float) -> Sample:
    """Displace the points along smooth waves, which bends roads and ground."""
    if not amplitude:
        return sample
    xyz = sample.scan.xyz
    waves = rng.normal(0, 0.08 / amplitude, (3, 3)) * [
        [1],
        [1],
        [0],
    ]  # slopes come to a few degrees
    phases = (xyz - xyz[0]).astype(np.float32) @ waves.astype(np.float32) + np.float32(
        rng.uniform(0, 7, 3)
    )
    displaced = xyz + np.sin(phases) * np.float32(amplitude * rng.random(3) * (1, 1, 0.25))
    return replace(sample, scan=replace(sample.scan, xyz=displaced))


def estimate_beam_indices(xyz: np.ndarray) -> np.ndarray:
    """Each point's beam: by the azimuth's wraps if stored beam after beam, else by elevation."""
    azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])
    revolution = np.mod(azimuth - azimuth[0], 2 * np.pi)
    wraps = np.cumsum(np.diff(revolution, prepend=0) < -np.pi)
    if 8 <= wraps[-1] <= 256:
        return wraps
    elevation = np.arctan2(xyz[:, 2], np.hypot(xyz[:, 0], xyz[:, 1]))
    return np.floor(elevation / math.radians(1.33)).astype(np.int64)


def _select_points(sample: Sample, mask: np.ndarray) -> Sample:
    return sample.take(np.flatnonzero(mask)) if mask.sum() >= _MIN_POINTS else sample


def _add_sweep_errors(sample: Sample, rng: Generator) -> Sample:
    """Each beam gets a gain and a height error, and the revolution closes with a step."""
    xyz, intensity = sample.scan.xyz.copy(), sample.scan.intensity
    beam = estimate_beam_indices(xyz) % 256
    errors = (rng.normal(0, (0.25, 0.015), (256, 2)) * rng.random(2)).astype(np.float32)
    revolution = (np.arctan2(xyz[:, 1], xyz[:, 0]) / (2 * math.pi) + rng.integers(4) / 4) % 1
    xyz[:, 2] += errors[beam, 1] + revolution * rng.normal(0, 0.06)
    if intensity is not None:
        intensity = intensity * np.exp(errors[:, 0])[beam]
    return replace(sample, scan=replace(sample.scan, xyz=xyz, intensity=intensity))


def _simulate_depth_camera(sample: Sample, rng: Generator) -> Sample:
    """What a camera at the origin would see, with noise that grows with depth squared."""
    rays, visible = sample.scan.xyz, _find_visible(sample.scan.xyz)
    axes = Rotation.from_euler("ZY", [rng.uniform(0, 360), rng.uniform(-5, 35)], degrees=True)
    depth, left, up = (rays @ axes.as_matrix()).T
    half_view = rng.uniform(0.55, 1.0)  # the tangent of half the horizontal field of view
    inside = (depth > 0.3) & (abs(left) < half_view * depth) & (abs(up) < 0.75 * half_view * depth)
    error = rng.normal(0, rng.uniform(0, 0.004), len(rays)) * depth
    noisy = (sample.scan.xyz + rays * error[:, None]).astype(sample.scan.xyz.dtype)
    if (visible & inside).sum() < 16 * _MIN_POINTS:
        return sample
    return _select_points(replace(sample, scan=replace(sample.scan, xyz=noisy)), visible & inside)


def _simulate_room_lidar(sample: Sample, rng: Generator) -> Sample:
    """The rings that a spinning LiDAR would draw on the room. It sees no color."""
    rays, visible = sample.scan.xyz, _find_visible(sample.scan.xyz)
    flat = np.hypot(rays[:, 0], rays[:, 1])
    elevation, step = np.arctan2(rays[:, 2], flat), math.radians(rng.uniform(0.7, 3))
    on_beam = np.abs((elevation / step) % 1 - 0.5) * step * flat < 0.02  # within 2 cm of one
    inside = np.abs(elevation) < math.radians(rng.uniform(15, 45))
    return _select_points(
        replace(sample, scan=replace(sample.scan, rgb=None)), visible & on_beam & inside
    )


def move_to_viewpoint(sample: Sample, rng: Generator) -> Sample:
    """Translate a room so that the origin is a position where a sensor could be."""
    xyz = sample.scan.xyz
    low, high = xyz[::16].min(axis=0), xyz[::16].max(axis=0)
    sensor = low + (high - low) * rng.uniform(0.2, 0.8, 3)
    sensor[2] = low[2] + rng.uniform(0.3, 1.7)
    return replace(sample, scan=replace(sample.scan, xyz=(xyz - sensor).astype(np.float32)))


def crop_height(sample: Sample, pose: np.ndarray, rng: Generator) -> Sample:
    """Keep what lies under a cone around the origin. `pose` puts the ground at z = 0."""
    xyz = sample.scan.xyz
    height = xyz @ pose[2, :3] + pose[2, 3]
    slope = rng.uniform(0, 0.3) * rng.random() ** 2
    return _select_points(
        sample, height < rng.uniform(0.6, 1.5) + slope * np.hypot(xyz[:, 0], xyz[:, 1])
    )


def truncate_class(sample: Sample, class_id: int, rng: Generator) -> Sample:
    """Cut off most objects of a class at about hip height. z must be up."""
    points = np.flatnonzero(sample.label == class_id)
    xyz = sample.scan.xyz[points].astype(np.float32)
    floor, _ = compute_column_extremes(xyz, 0.5, np.zeros(len(xyz), bool))
    sector = ((np.arctan2(xyz[:, 1], xyz[:, 0]) + math.pi) * 2).astype(int)
    max_heights = np.where(rng.random(13) < 0.7, rng.uniform(0.7, 1.25, 13), np.inf)
    is_kept = np.ones(len(sample.label), bool)
    is_kept[points] = xyz[:, 2] - floor < max_heights[sector]
    return _select_points(sample, is_kept)


def _find_visible(rays: np.ndarray) -> np.ndarray:
    """For each point, whether nothing nearer hides it from the origin."""
    distance = np.sqrt(np.einsum("ij,ij->i", rays, rays)) + 1e-6
    column = ((np.arctan2(rays[:, 1], rays[:, 0]) + math.pi) * 20).astype(int)  # 3 degrees wide
    pixel = column * 41 + ((rays[:, 2] / distance + 1) * 20).astype(int)
    nearest = np.full(pixel.max() + 1, np.inf, distance.dtype)
    np.minimum.at(nearest, pixel, distance)
    return distance < 1.15 * nearest[pixel] + 0.15
