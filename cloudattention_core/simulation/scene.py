"""A scene: placed meshes with their materials. The world frame has z up, in meters."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import trimesh

from cloudattention_core.simulation.library import Library, load_library
from cloudattention_core.simulation.mesh import Mesh

Position = tuple[float, float, float] | np.ndarray

BOX, ELLIPSOID, CYLINDER = (
    Mesh(shape.vertices, shape.faces)
    for shape in (
        trimesh.creation.box(),
        trimesh.creation.icosphere(2),
        trimesh.creation.cylinder(1, 1, sections=32),
    )
)


@dataclass(frozen=True)
class Material:
    label: int  # the class in the low 16 bits and the instance above, as in SemanticKITTI
    reflectivity: float
    roughness: float = 0.0  # meters by which the surface scatters
    gaps: float = 0.0  # the fraction of rays that pass through, as with foliage or glass
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)  # multiplies the mesh's colors


class Instance(NamedTuple):
    mesh: Mesh
    material: Material
    center: np.ndarray
    to_unit: np.ndarray  # takes an offset from the center to the cube ±1
    radius: float  # of an upright cylinder that holds it


class Scene:
    def __init__(self, library: Library | None = None) -> None:
        self.library = library or load_library()
        self.instances: list[Instance] = []

    def add(
        self,
        mesh: Mesh,
        material: Material,
        center: Position,
        size: tuple | np.ndarray,
        yaw: float = 0,
        pitch: float = 0,
    ) -> None:
        """Add a mesh that is stretched to fill a box of `size`."""
        cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
        axes = np.array([[cy * cp, sy * cp, -sp], [-sy, cy, 0], [cy * sp, sy * sp, cp]])
        half = np.array(size) / 2
        radius = math.hypot(half[0] + abs(sp) * half[2], half[1])
        self.instances.append(
            Instance(mesh, material, np.array(center, float), axes / half[:, None], radius)
        )

    def stand(
        self,
        mesh: Mesh,
        material: Material,
        base: Position,
        size: tuple | np.ndarray,
        yaw: float = 0,
    ) -> None:
        """Like `add`, given the center of the box's underside."""
        self.add(mesh, material, np.add(base, (0, 0, size[2] / 2)), size, yaw)

    def add_asset(
        self,
        rng: np.random.Generator,
        category: str,
        material: Material,
        base: Position,
        yaw: float,
        variation: float = 0.1,
    ) -> np.ndarray:
        """Stand one of the library's meshes, scaled by up to `variation`. Returns its size."""
        mesh = self.library.draw(rng, category)
        size = mesh.size * rng.uniform(1 - variation, 1 + variation, 3)
        self.stand(mesh, material, base, size, yaw)
        return size

    def create_label(self, class_label: int) -> int:
        """A label with an instance id that no earlier one has."""
        return class_label | (len(self.instances) + 1) << 16


def offset_position(
    position: Position, yaw: float, forward: float, left: float = 0, up: float = 0
) -> np.ndarray:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.add(position, (cos * forward - sin * left, sin * forward + cos * left, up))
