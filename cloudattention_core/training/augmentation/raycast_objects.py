"""Ray-cast simulated people and objects into a real scan, along its own rays.

Unlike pasted ones, they show the sensor's pattern, cast shadows, and are hidden by what is nearer.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.simulation.placement import add_object
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.roadside import add_roadside_group
from cloudattention_core.simulation.scene import Scene
from cloudattention_core.training.augmentation.paste import compute_mean_intensity, find_placements
from cloudattention_core.training.data.sample import Sample

_SIMULATED_MEAN_INTENSITY = 0.28  # the mean intensity of a simulated street
_MAX_MESH_RANGE_M = 20.0

Insertion = tuple[
    Scan, np.ndarray, np.ndarray
]  # the new scan, its changed points, and their labels


def insert_raycast_objects(
    sample: Sample,
    rng: Generator,
    library: Library,
    count: int,
    ground: list[int],
    to_class_ids: Callable[[np.ndarray], np.ndarray],
) -> Sample:
    """Add objects at `count` sites on the `ground` classes. The scan is around its sensor, z up."""
    sites, weights = find_placements(sample, ground)
    ranges = np.hypot(sites[:, 0], sites[:, 1])
    weights = weights * ranges**1.5 * (ranges > 2.5) * (ranges < 50)  # points crowd near the sensor
    if not weights.any():
        return sample
    scene = Scene(library)
    for x, y, z in rng.choice(sites, count, p=weights / weights.sum()):
        add_roadside_group(scene, rng, (x, y, z))
    scan, hits, labels = _cast_into_scan(sample.scan, scene, float(np.median(sites[:, 2])), rng)
    label = sample.label.copy()
    label[hits] = to_class_ids(labels & 0xFFFF)
    return Sample(scan, label)


def insert_mesh(
    scan: Scan, is_ground: np.ndarray, rng: Generator, mesh: Mesh, size: np.ndarray, label: int
) -> Insertion:
    """Stand `mesh` on the ground, at the freest of a few sites. The scan is around its sensor."""
    radius = math.hypot(size[0], size[1]) / 2
    sites = scan.xyz[np.flatnonzero(is_ground)[::8]]
    ranges = np.hypot(sites[:, 0], sites[:, 1])
    weights = ranges * (ranges > radius + 0.4) * (ranges < _MAX_MESH_RANGE_M)
    if not weights.any():
        return scan, np.empty(0, int), np.empty(0, np.uint32)
    others = scan.xyz[np.flatnonzero(~is_ground)[::16]]
    site = min(
        rng.choice(sites, 3, p=weights / weights.sum()),
        key=lambda site: _is_in_cylinder(others, site, 0.8 * radius, size[2]).sum(),
    )
    scene = Scene()
    add_object(scene, rng, mesh, label, site, size, rng.uniform(0, 2 * math.pi))
    is_displaced = _is_in_cylinder(scan.xyz, site, radius, size[2] + 0.5) & ~is_ground
    return _cast_into_scan(scan, scene, float(site[2]), rng, is_displaced)


def _is_in_cylinder(xyz: np.ndarray, base: np.ndarray, radius: float, height: float) -> np.ndarray:
    x, y, z = (xyz - base).T
    return (x * x + y * y < radius**2) & (z < height)


def _cast_into_scan(
    scan: Scan, scene: Scene, floor: float, rng: Generator, is_displaced: Any = False
) -> Insertion:
    """Points with `is_displaced` hide nothing of the scene. `floor` is the z of the ground."""
    sensor = np.array([0, 0, 0 if floor < -0.1 else floor + 1.8])  # some frames lie on the ground
    xyz = scan.xyz.copy()
    rays = xyz - sensor.astype(xyz.dtype)
    lengths = np.sqrt(np.einsum("ij,ij->i", rays, rays)) + 1e-9
    limits = np.where(is_displaced, np.inf, lengths)
    noise = Lidar.noise if scan.rgb is None else rng.uniform(0, Lidar.noise)
    hits, sweep = cast_rays(scene, sensor, rays / lengths[:, None], limits, noise, rng)
    xyz[hits] = sweep.xyz + sensor
    intensity, rgb = scan.intensity, scan.rgb
    if intensity is not None:
        intensity = intensity.copy()
        intensity[hits] = sweep.intensity * compute_mean_intensity(scan) / _SIMULATED_MEAN_INTENSITY
    if rgb is not None:
        rgb = rgb.copy()
        rgb[hits] = (sweep.rgb * (0.6 + 0.3 * sweep.incidence[:, None])).clip(0, 255)
    return replace(scan, xyz=xyz, intensity=intensity, rgb=rgb), hits, sweep.label
