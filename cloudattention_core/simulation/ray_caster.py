"""Cast rays from one origin into a scene."""

import math
from typing import NamedTuple

import numpy as np

from cloudattention_core.kernels.jit import inline, kernel
from cloudattention_core.kernels.simd import LANES
from cloudattention_core.simulation.mesh import STACK_SIZE, cross, dot, intersect_mesh
from cloudattention_core.simulation.scene import Scene

_SECTORS = 1024  # of azimuth; an instance is tried only against the rays of those that it spans
_PER_RADIAN = _SECTORS / (2 * math.pi)
_HIT = np.dtype([("range", "f8"), ("instance", "i4"), ("incidence", "f4"), ("rgb", "u1", 4)])


class Sweep(NamedTuple):
    """The returns, in the order of their rays, around the origin."""

    xyz: np.ndarray  # [N, 3] float32
    intensity: np.ndarray  # [N] float32, 0 to 1
    label: np.ndarray  # [N] uint32; see `Material.label`
    rgb: np.ndarray  # [N, 3] float32, the unlit color from 0 to 255
    incidence: np.ndarray  # [N] float32, the cosine between the ray and the surface's normal

    def take(self, indices: np.ndarray) -> "Sweep":
        return Sweep(*(values.take(indices, axis=0) for values in self))


def cast_rays(
    scene: Scene,
    origin: np.ndarray,
    rays: np.ndarray,
    limits: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Sweep]:
    """Which of the unit `rays` [N, 3] meet a surface within their `limits`, and their returns.

    `noise` is the standard deviation of the range, in meters.
    """
    sector = np.floor(np.arctan2(rays[:, 1], rays[:, 0]) * _PER_RADIAN).astype(np.int16) % _SECTORS
    order = np.argsort(sector, kind="stable")
    starts = np.searchsorted(sector[order], np.arange(_SECTORS + 1))
    sorted_rays = rays.take(order, 0).astype(np.float64, copy=False), starts, rng.random(len(rays))
    sorted_hits = np.zeros(len(rays), _HIT)
    sorted_hits["range"] = limits[order]
    sorted_hits["instance"] = -1
    for index, (mesh, material, center, to_unit, radius) in enumerate(scene.instances):
        placement = origin - center, to_unit, radius
        _cast_at_instance(
            mesh.hierarchy, placement, index, float(material.gaps), sorted_rays, sorted_hits
        )

    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    ray_indices = np.flatnonzero(sorted_hits["instance"][positions] >= 0)
    hits = sorted_hits.take(positions[ray_indices])
    materials = [instance.material for instance in scene.instances]

    def get_property(name: str, dtype: type = np.float32) -> np.ndarray:
        values: np.ndarray = np.array([getattr(material, name) for material in materials], dtype)
        return values.take(hits["instance"], axis=0)

    scatter = np.hypot(noise, get_property("roughness") * np.minimum(1 + hits["range"] / 8, 3))
    ranges = hits["range"] + rng.normal(size=len(hits)) * scatter
    intensity = (get_property("reflectivity") * rng.normal(1, 0.2, len(hits))).clip(0, 1)
    return ray_indices, Sweep(
        (rays.take(ray_indices, 0) * ranges[:, None]).astype(np.float32),
        intensity.astype(np.float32),
        get_property("label", np.uint32),
        hits["rgb"][:, :3] * get_property("tint").reshape(-1, 3),
        hits["incidence"],
    )


@inline
def _multiply(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@inline
def _misses_unit_cube(start: tuple, step: tuple, limit: float) -> bool:
    near, far = 0.0, limit
    for axis in range(3):
        a, b = (-1.0001 - start[axis]) / step[axis], (1.0001 - start[axis]) / step[axis]
        near, far = max(near, min(a, b)), min(far, max(a, b))
    return near >= far


@inline
def _compute_incidence(triangles: np.ndarray, face: int, to_unit: np.ndarray, step: tuple) -> float:
    leaf, lane = divmod(face, LANES)
    first_edge = triangles[leaf, 3, lane], triangles[leaf, 4, lane], triangles[leaf, 5, lane]
    second_edge = triangles[leaf, 6, lane], triangles[leaf, 7, lane], triangles[leaf, 8, lane]
    normal = cross(first_edge, second_edge)
    world_normal = _multiply(to_unit.T, normal[0], normal[1], normal[2])
    return abs(dot(normal, step)) / math.sqrt(dot(world_normal, world_normal))


@kernel
def _cast_at_instance(
    hierarchy: tuple,
    placement: tuple,
    index: int,
    gaps: float,
    sorted_rays: tuple,
    hits: np.ndarray,
) -> None:
    """Overwrite the `hits` of the rays that meet this instance first."""
    boxes, triangles, colors = hierarchy
    offset, to_unit, radius = placement
    rays, starts, random_values = sorted_rays
    x, y, z = offset
    start = _multiply(to_unit, x, y, z)
    distance = math.hypot(x, y)
    half_angle = math.asin(radius / distance) if distance > radius else math.pi
    first = math.floor((math.atan2(-y, -x) - half_angle) * _PER_RADIAN)
    stack = np.empty(STACK_SIZE, np.int64)
    for sector in range(first, first + min(int(2 * half_angle * _PER_RADIAN) + 2, _SECTORS)):
        for i in range(starts[sector % _SECTORS], starts[sector % _SECTORS + 1]):
            hit = hits[i]
            if hit.range < distance - radius:
                continue
            step = _multiply(to_unit, rays[i, 0], rays[i, 1], rays[i, 2])
            if _misses_unit_cube(start, step, hit.range):
                continue
            if gaps > 0 and (random_values[i] + 0.618 * index) % 1 < gaps:
                continue
            hit_range, face = intersect_mesh(boxes, triangles, stack, start, step, hit.range)
            if face >= 0:
                hit.range, hit.instance = hit_range, index
                hit.incidence = _compute_incidence(triangles, face, to_unit, step)
                for channel in range(3):
                    hit.rgb[channel] = colors[face, channel]
