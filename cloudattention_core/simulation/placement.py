"""Stand a user's meshes in a sensor's view, in a scene that is already furnished."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import clutter, procedural
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.room import Room
from cloudattention_core.simulation.scene import BOX, CYLINDER, Scene, offset_position
from cloudattention_core.simulation.views import measure_ground_height

_MAX_REMOVED_RADIUS_M = 3.0  # what is larger is ground or a building
_MIN_SENSOR_CLEARANCE_M = 0.4
_MAX_GROUND_HEIGHT_M = 0.25
_LOAD_PROBABILITY = 0.3
_DECOY_PROBABILITY = 0.3
_SMALL_WIDTH_M = 1.0  # a narrower object is placed more often, since it gives few points
_WALL_PROBABILITY = 0.5


def place_meshes(
    scene: Scene,
    viewpoint: np.ndarray,
    heading: float,
    rng: Generator,
    meshes: Library,
    labels: Mapping[str, int],
) -> None:
    """Add a few of `meshes`, with the `labels` of their categories, and unlabeled decoys."""
    first_index = len(scene.instances)
    taken: list[tuple[np.ndarray, float]] = [(viewpoint * (1, 1, 0), _MIN_SENSOR_CLEARANCE_M)]
    smallest = min(asset.mesh.size[:2].max() for asset in meshes.assets)
    for _ in range(int(rng.integers(2, 9) * np.clip(_SMALL_WIDTH_M / smallest, 1, 3))):
        mesh, size, label = draw_object(rng, meshes, labels)
        radius = math.hypot(size[0], size[1]) / 2
        distance = radius + rng.uniform(0.7, 2.2 if isinstance(scene, Room) else 3.5) ** 2
        position = offset_position(viewpoint * (1, 1, 0), heading + rng.normal(0, 0.35), distance)
        yaw = rng.uniform(0, 2 * math.pi)
        if isinstance(scene, Room):
            position, yaw = _fit_into_room(scene, position, yaw, size, rng)
        else:
            position[2] = measure_ground_height(scene, position, rng)
        is_free = all(math.dist(position[:2], xyz[:2]) > 0.8 * radius + r for xyz, r in taken)
        if is_free and position[2] < _MAX_GROUND_HEIGHT_M:
            first_index -= _clear_site(scene, first_index, position, size, yaw)
            add_object(scene, rng, mesh, label, position, size, yaw)
            taken.append((position, 0.8 * radius))


def draw_object(
    rng: Generator, meshes: Library, labels: Mapping[str, int]
) -> tuple[Mesh, np.ndarray, int]:
    """A mesh, its size and its label; or a decoy, with the label 0."""
    category = str(rng.choice(list(labels)))
    mesh = meshes.draw(rng, category)
    if rng.random() > _DECOY_PROBABILITY:
        return mesh, mesh.size * rng.uniform(0.9, 1.1, 3), labels[category]
    if rng.random() < 0.4:
        generate = procedural.generate_table if rng.random() < 0.5 else procedural.generate_sofa
        furniture = procedural.draw_mesh(rng, generate)
        return furniture, furniture.size, 0
    shapes = BOX, CYLINDER, procedural.draw_mesh(rng, procedural.generate_lump)
    size = mesh.size * rng.uniform(0.2, 0.8, 3) + rng.uniform(0.05, 0.6, 3)
    return shapes[rng.integers(len(shapes))], size, 0


def add_object(
    scene: Scene,
    rng: Generator,
    mesh: Mesh,
    label: int,
    position: np.ndarray,
    size: np.ndarray,
    yaw: float,
) -> None:
    """In a random color, since CAD files have none, and at times with things lying on it."""
    alone = Scene(scene.library)
    finish = clutter.draw_finish(rng, scene.create_label(label), (0.15, 1), 0.2)
    alone.stand(mesh, finish, position, size, yaw)
    scene.instances += alone.instances
    if rng.random() < _LOAD_PROBABILITY:
        origin = position + np.array([0, 0, size[2] + 50])
        targets = [
            offset_position(position, yaw, *rng.uniform(-0.4, 0.4, 2) * size[:2])
            for _ in range(rng.poisson(min(1.5 * size[0] * size[1], 5)))
        ]
        rays = np.reshape(targets, (-1, 3)) - origin
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        _, tops = cast_rays(alone, origin, rays, np.full(len(rays), np.inf), 0, rng)
        for top in tops.xyz + origin:
            clutter.add_soft_object(scene, rng, top, (0.15, 0.15, 0.1), (0.5, 0.6, 0.4))


def _fit_into_room(
    room: Room, position: np.ndarray, yaw: float, size: np.ndarray, rng: Generator
) -> tuple[np.ndarray, float]:
    """Within the walls, and often square against the nearest."""
    is_at_wall = rng.random() < _WALL_PROBABILITY
    if is_at_wall:
        yaw = rng.integers(4) * math.pi / 2
    cos, sin = abs(math.cos(yaw)), abs(math.sin(yaw))
    limits = (room.size[:2] - np.array([[cos, sin], [sin, cos]]) @ size[:2]).clip(0) / 2
    xy = position[:2].clip(-limits, limits)
    if is_at_wall:
        axis = np.argmin(limits - np.abs(xy))
        xy[axis] = math.copysign(limits[axis], xy[axis])
    return np.append(xy, 0), yaw


def _clear_site(
    scene: Scene, count: int, position: np.ndarray, size: np.ndarray, yaw: float
) -> int:
    """Of the first `count` instances, remove those in this box. Returns how many they were."""
    kept = []
    for instance in scene.instances[:count]:
        offset = offset_position((0, 0, 0), -yaw, *(instance.center - position))
        overlaps = (np.abs(offset[:2]) < size[:2] / 2 + 0.6 * instance.radius).all()
        is_movable = instance.radius < _MAX_REMOVED_RADIUS_M and 0 < offset[2] < size[2] + 0.8
        if isinstance(scene, Room):
            is_movable &= (np.abs(instance.center[:2]) < scene.size[:2] / 2).all()
        if not (overlaps and is_movable):
            kept.append(instance)
    scene.instances[:count] = kept
    return count - len(kept)
