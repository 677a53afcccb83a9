"""Generate a straight street along x. The lane at y = 0 is kept clear for the sensor."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import people, street_objects
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.roadside import WORLD_RADIUS_M, add_roadside
from cloudattention_core.simulation.scene import BOX, Material, Scene


def generate_street(seed: int, library: Library | None = None) -> Scene:
    rng = np.random.default_rng(seed)
    scene = Scene(library)
    road = Material(street_objects.ROAD, rng.uniform(0.12, 0.3))
    scene.add(BOX, road, (0, 0, -0.5), (2 * WORLD_RADIUS_M, 2 * WORLD_RADIUS_M, 1))
    for side in (-1, 1):
        parked = rng.random() < 0.7
        curb = rng.uniform(4.2, 8) if parked else rng.uniform(2.2, 6)
        for x in _draw_positions(rng, 6, rng.uniform(9, 30)) if parked else ():
            yaw = rng.normal(0, 0.05) + rng.choice([0, math.pi])
            street_objects.add_vehicle(scene, rng, (x, side * (curb - 1.2), 0), yaw)
        for x in _draw_positions(rng, 15, 150):
            position = x, side * rng.uniform(1.7, max(1.8, curb - 2.6)), 0
            people.add_cyclist(
                scene,
                rng,
                position,
                rng.normal(0, 0.15) + (side > 0) * math.pi,
                street_objects.BICYCLIST,
            )
        paint = Material(street_objects.ROAD, rng.uniform(0.3, 0.8))
        for x in _draw_positions(rng, 8, 10) if rng.random() < 0.4 else ():
            scene.add(BOX, paint, (x, side * 1.7, 0), (4, 0.15, 0.004))
        add_roadside(scene, rng, side, curb)
    return scene


def _draw_positions(rng: Generator, min_gap: float, max_gap: float) -> Iterator[float]:
    x = -WORLD_RADIUS_M + rng.uniform(0, max_gap)
    while x < WORLD_RADIUS_M:
        yield x
        x += rng.uniform(min_gap, max_gap)
