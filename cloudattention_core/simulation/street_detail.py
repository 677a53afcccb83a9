"""Give a laid-out street or park the irregularity of a real one, for training."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import procedural, street_objects
from cloudattention_core.simulation.scene import BOX, ELLIPSOID, Instance, Material, Scene

_MAX_BASE_HEIGHT_M = 0.6  # a plant, a fence or a wall that is centered lower stands on the ground
_MIN_LANE_OFFSET_M = 5.0  # nothing is added closer to the x axis


def add_street_detail(scene: Scene, rng: Generator) -> None:
    """Facades, uneven plants and ground, yard clutter, and anything from full to empty curbs."""
    vehicle_fraction = rng.uniform(0.15, 1)
    greenery = rng.uniform(0.3, 4.5)
    lawn_roughness = math.exp(rng.uniform(math.log(0.004), math.log(0.05)))
    instances, scene.instances = scene.instances, []
    for instance in instances:
        label = instance.material.label & 0xFFFF
        is_vehicle = label in (street_objects.CAR, street_objects.TRUCK)
        if not is_vehicle or rng.random() < vehicle_fraction:
            scene.instances.append(_roughen(instance, label, lawn_roughness, rng))
    for instance in instances:
        is_boundary = instance.material.label in (street_objects.VEGETATION, street_objects.FENCE)
        if is_boundary and instance.center[2] < _MAX_BASE_HEIGHT_M:
            for _ in range(rng.poisson(greenery * min(instance.radius, 4) / 4)):
                along, outward = rng.uniform(-1, 1) * instance.radius, rng.uniform(0.8, 5)
                position = instance.center + np.array(
                    [along, outward * np.sign(instance.center[1]), 0]
                )
                if abs(position[1]) > _MIN_LANE_OFFSET_M:
                    _add_yard_object(scene, rng, position * (1, 1, 0), lawn_roughness)


def _roughen(instance: Instance, label: int, lawn_roughness: float, rng: Generator) -> Instance:
    mesh, material = instance.mesh, instance.material
    if label == street_objects.TERRAIN:
        material = replace(material, roughness=lawn_roughness * rng.uniform(0.6, 1.6))
    elif label == street_objects.BUILDING and rng.random() < 0.8:
        mesh = procedural.draw_mesh(rng, procedural.generate_building)
    elif label == street_objects.VEGETATION and mesh in (BOX, ELLIPSOID):
        generate = procedural.generate_cushion if mesh is BOX else procedural.generate_lump
        mesh = procedural.draw_mesh(rng, generate)
        material = replace(material, roughness=material.roughness * rng.uniform(0.3, 1.2))
    elif label == street_objects.FENCE:
        material = replace(material, roughness=rng.uniform(0, 0.16) ** 2)
    return instance._replace(mesh=mesh, material=material)


def _add_yard_object(
    scene: Scene, rng: Generator, position: np.ndarray, lawn_roughness: float
) -> None:
    """A bush, a mound, or masonry such as steps, a gatepost or a shed. Half is underground."""
    choice = rng.random()
    mesh = procedural.draw_mesh(rng, procedural.generate_lump)
    if choice < 0.55:
        roughness, gaps = rng.uniform((0.02, 0), (0.12, 0.6))
        material = Material(street_objects.VEGETATION, rng.uniform(0.15, 0.45), roughness, gaps)
        size = rng.uniform(0.6, 1.4, 3) * (1, 1, 1.6) * rng.uniform(0.8, 2) ** 2
    elif choice < 0.75:
        material = replace(street_objects.draw_grass(rng), roughness=lawn_roughness)
        size = rng.uniform((3, 2, 0.4), (12, 5, 1.8))
    else:
        mesh = BOX
        material = Material(street_objects.BUILDING, rng.uniform(0.1, 0.6), 0.005)
        size = rng.uniform((0.5, 0.5, 0.8), (2, 1.7, 2.3)) ** 2
    scene.add(mesh, material, position, size, rng.normal(0, 0.1))
