"""Generate a park: winding paths and paved squares in grass. A path passes through the origin."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import roadside, street_objects
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.roadside import WORLD_RADIUS_M
from cloudattention_core.simulation.scene import BOX, CYLINDER, Material, Scene, offset_position

_SEGMENT_M = 5.0


def generate_park(rng: Generator, library: Library) -> Scene:
    scene = Scene(library)
    grass = street_objects.draw_grass(rng)
    scene.stand(BOX, grass, (0, 0, -1), (2 * WORLD_RADIUS_M, 2 * WORLD_RADIUS_M, 1))
    paving = street_objects.draw_paving(rng)
    yaw = rng.uniform(0, 2 * math.pi)
    for start, start_yaw in (
        (np.zeros(3), yaw),
        (np.zeros(3), yaw + math.pi),
        *(
            (offset_position((0, 0, 0), yaw, rng.uniform(-8, 8)), rng.uniform(0, 7))
            for _ in range(2)
        ),
    ):
        _add_path(scene, rng, paving, start, start_yaw)
    for add, count in (
        (street_objects.add_tree, rng.integers(10, 70)),
        (street_objects.add_bush, rng.integers(25)),
        (street_objects.add_planting, rng.integers(6)),
        (street_objects.add_boundary, rng.integers(6)),
    ):
        for _ in range(count):
            add(
                scene,
                rng,
                offset_position((0, 0, 0), rng.uniform(0, 2 * math.pi), rng.uniform(6, 50)),
            )
    for _ in range(rng.integers(7)):
        position = offset_position((0, 0, 0), rng.uniform(0, 2 * math.pi), rng.uniform(25, 60))
        wall = Material(street_objects.BUILDING, rng.uniform(0.15, 0.5), 0.005, 0.03)
        scene.stand(BOX, wall, position, rng.uniform((8, 8, 4), (25, 14, 15)), rng.uniform(0, 2))
    return scene


def _add_path(
    scene: Scene, rng: Generator, paving: Material, position: np.ndarray, yaw: float
) -> None:
    width = rng.uniform(1.5, 5)
    curvature = rng.uniform(0, 0.3)
    for _ in range(10):
        is_square = rng.random() < 0.05
        diameter = rng.uniform(8, 20) if is_square else width
        scene.add(CYLINDER, paving, position, (diameter, diameter, 0.01))
        middle = offset_position(position, yaw, _SEGMENT_M / 2)
        scene.add(BOX, paving, middle, (_SEGMENT_M, width, 0.01), yaw)
        if rng.random() < 0.4:
            site = offset_position(middle, yaw, 0, rng.uniform(-0.8, 0.8) * width)
            roadside.add_roadside_group(scene, rng, site)
        position = offset_position(position, yaw, _SEGMENT_M)
        yaw += rng.normal(0, curvature)
