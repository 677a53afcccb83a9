"""The objects of a simulated street. Each function adds one at (x, y), on ground at z."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation.people import add_two_wheeler
from cloudattention_core.simulation.scene import BOX, CYLINDER, ELLIPSOID, Material, Position, Scene

# SemanticKITTI's ids.
CAR, BICYCLE, TRUCK, PERSON, BICYCLIST = 10, 11, 18, 30, 31
ROAD, PARKING, SIDEWALK, BUILDING, FENCE, OTHER_STRUCTURE = 40, 44, 48, 50, 51, 52
VEGETATION, TRUNK, TERRAIN, POLE, SIGN = 70, 71, 72, 80, 81


def draw_grass(rng: Generator) -> Material:
    return Material(TERRAIN, rng.uniform(0.22, 0.5), rng.uniform(0.015, 0.07))


def draw_paving(rng: Generator) -> Material:
    return Material(SIDEWALK, rng.uniform(0.15, 0.4), rng.uniform(0, 0.006))


def add_vehicle(scene: Scene, rng: Generator, position: Position, yaw: float) -> None:
    is_truck = rng.random() < 0.12
    label = scene.create_label(TRUCK if is_truck else CAR)
    paint = Material(label, rng.uniform(0.03, 0.45), 0.008, rng.uniform(0, 0.3) ** 2)
    sizes = [(4.8, 1.9, 2), (7, 2.4, 3.1)] if is_truck else [(3.6, 1.7, 1.35), (4.9, 2.05, 1.75)]
    mesh = scene.library.draw(rng, "truck" if is_truck else "car")
    scene.stand(mesh, paint, position, rng.uniform(sizes[0], sizes[1]), yaw)


def add_bicycle(scene: Scene, rng: Generator, position: Position) -> None:
    metal = Material(scene.create_label(BICYCLE), rng.uniform(0.03, 0.4), 0.01)
    add_two_wheeler(scene, rng, metal, position, rng.uniform(0, 2 * math.pi))


def add_tree(scene: Scene, rng: Generator, position: Position) -> None:
    """A mesh, or a trunk under porous ellipsoids, which scatter as a dense crown does."""
    if rng.random() < 0.35:
        leaves = Material(VEGETATION, rng.uniform(0.2, 0.45), rng.uniform(0.01, 0.04))
        scene.add_asset(rng, "tree", leaves, position, rng.uniform(0, 2 * math.pi), 0.35)
        return
    stem, crown, thickness = rng.uniform(1.8, 4), rng.uniform(2.5, 6), rng.uniform(0.15, 0.6)
    trunk = Material(TRUNK, rng.uniform(0.2, 0.4), 0.01)
    scene.add(
        CYLINDER,
        trunk,
        np.add(position, (0, 0, stem / 2)),
        (thickness, thickness, stem + 1),
        rng.uniform(0, 6),
        rng.normal(0, 0.05),
    )
    for _ in range(5):
        leaves = Material(VEGETATION, rng.uniform(0.25, 0.45), 0.15, rng.uniform(0.3, 0.7))
        center = np.add(position, (0, 0, stem + crown * 0.4)) + rng.normal(0, crown / 6, 3)
        scene.add(ELLIPSOID, leaves, center, tuple(crown * rng.uniform(0.5, 0.9, 3)))


def add_bush(scene: Scene, rng: Generator, position: Position) -> None:
    size = rng.uniform((0.9, 0.8, 1), (5, 2, 4))
    for shrink in (1, 0.8):
        leaves = Material(VEGETATION, rng.uniform(0.25, 0.45), 0.07, 0.5 * shrink**6)
        scene.add(ELLIPSOID, leaves, np.add(position, (0, 0, 0.2)), tuple(size * shrink))


def add_pole(scene: Scene, rng: Generator, position: Position) -> None:
    if rng.random() < 0.2:
        metal = Material(POLE, rng.uniform(0.15, 0.5))
        scene.add_asset(rng, "street lamp", metal, position, rng.uniform(0, 2 * math.pi))
        return
    height_m, thickness = float(rng.choice([1.0, 2.6, 3.0, 5.0, 7.0])), rng.uniform(0.07, 0.25)
    scene.add(
        CYLINDER,
        Material(POLE, rng.uniform(0.15, 0.5)),
        np.add(position, (0, 0, height_m / 2)),
        (thickness, thickness, height_m),
    )
    if 2 < height_m < 4:
        scene.add(
            BOX,
            Material(SIGN, 0.9),
            np.add(position, (0, 0, height_m)),
            (0.04, 0.65, 0.65),
            rng.normal(0, 0.3),
        )


def add_shrub(scene: Scene, rng: Generator, position: Position) -> None:
    """A plant about as large as a person, sometimes on a stem."""
    width_m, height_m = rng.uniform(0.4, 1.3), rng.uniform(0.7, 2.4)
    leaves = Material(
        VEGETATION, rng.uniform(0.1, 0.5), rng.uniform(0.06, 0.14), rng.uniform(0.2, 0.7)
    )
    stem = rng.uniform(0.6, 2.2) * (rng.random() < 0.35)
    if stem:
        trunk, thickness = Material(TRUNK, rng.uniform(0.2, 0.4), 0.01), rng.uniform(0.06, 0.4)
        scene.add(CYLINDER, trunk, position, (thickness, thickness, 2 * stem + 0.6))
    for _ in range(3):
        center = np.add(position, (0, 0, stem + 0.4 * height_m)) + rng.normal(0, width_m / 5, 3)
        scene.add(
            ELLIPSOID,
            leaves,
            center,
            tuple((width_m, width_m, height_m) * rng.uniform(0.6, 1.2, 3)),
        )


def add_planting(scene: Scene, rng: Generator, position: Position) -> None:
    """A bed of plants up to the knee or the waist."""
    half, height_m = rng.uniform((1, 0.6, 0), (4, 2.2, 0)), rng.uniform(0.3, 1)
    leaves = Material(VEGETATION, rng.uniform(0.25, 0.5), rng.uniform(0.05, 0.12), 0.4)
    scene.add(BOX, leaves, position, (2 * half[0], 2 * half[1], 0.8 * height_m))
    for _ in range(int(2 * half[0] * half[1]) + 2):
        size = rng.uniform((0.7, 0.7, height_m), (1.8, 1.8, 2.4 * height_m))
        scene.add(ELLIPSOID, leaves, position + half * rng.uniform(-0.9, 0.9, 3), tuple(size))


def add_boundary(scene: Scene, rng: Generator, position: Position) -> None:
    """A hedge, a wall or a fence along x."""
    length, height_m = rng.uniform(4, 16), rng.uniform(0.5, 2.1)
    if rng.random() < 0.45:
        thickness = rng.uniform(0.5, 1.2)
        material = Material(VEGETATION, rng.uniform(0.25, 0.5), rng.uniform(0.04, 0.1), 0.1)
    else:
        thickness = rng.uniform(0.05, 0.3)
        material = Material(FENCE, rng.uniform(0.1, 0.45), 0, float(rng.choice([0.0, 0.5])))
    scene.add(BOX, material, position, (length, thickness, 2 * height_m))


def add_furniture(scene: Scene, rng: Generator, position: Position) -> None:
    """One of the library's benches, bins and the like; or a bollard, a cabinet or a sign."""
    material = Material(OTHER_STRUCTURE, rng.uniform(0.03, 0.6), rng.uniform(0, 0.02), 0.02)
    yaw = rng.uniform(0, 2 * math.pi)
    choice = rng.random()
    if choice < 0.55:
        scene.add_asset(rng, "street furniture", material, position, yaw, 0.25)
    elif choice < 0.75:
        diameter = rng.uniform(0.3, 0.9) ** 2
        scene.stand(CYLINDER, material, position, (diameter, diameter, rng.uniform(0.5, 1.4)))
    elif choice < 0.9:
        scene.stand(BOX, material, position, rng.uniform((0.25, 0.3, 0.4), (0.8, 1.4, 2.1)), yaw)
    else:
        post_height = rng.uniform(0.4, 1.5)
        scene.stand(CYLINDER, material, position, (0.08, 0.08, post_height))
        size = rng.uniform((0.04, 0.25, 0.3), (0.4, 0.9, 0.9))
        scene.stand(BOX, material, np.add(position, (0, 0, post_height)), size, yaw)
