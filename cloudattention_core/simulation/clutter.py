"""What makes a room look lived in: small objects, soft things, curtains and counters."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import procedural
from cloudattention_core.simulation.room import CLUTTER, Room
from cloudattention_core.simulation.scene import BOX, Material, Position, Scene, offset_position


def draw_finish(
    rng: Generator, label: int, brightness: tuple[float, float], saturation: float
) -> Material:
    """A plain color, warm more often than cold."""
    warmth = np.array([1, 0, -1]) * rng.normal(0.7, 1) + rng.normal(0, 0.4, 3)
    tint = rng.uniform(*brightness) * (1 + saturation * warmth).clip(0)
    return Material(label, rng.uniform(0.05, 0.7), tint=tuple(tint))


def add_props(
    room: Room,
    rng: Generator,
    center: Position,
    size: np.ndarray,
    yaw: float,
    label: int,
    density: float,
) -> None:
    """About `density` small objects for each square meter of a surface."""
    for _ in range(rng.poisson(density * size[0] * size[1])):
        base = offset_position(center, yaw, *rng.uniform(-0.38, 0.38, 2) * size[:2])
        finish = draw_finish(rng, label, (0.1, 1), 0.3)
        choice = rng.random() if label == CLUTTER else 1
        if choice < 0.5:
            room.add_asset(rng, "prop", finish, base, rng.uniform(0, 2 * math.pi), 0.25)
        elif choice < 0.65:
            add_soft_object(room, rng, base, (0.12, 0.12, 0.08), (0.4, 0.4, 0.35))
        else:  # books, papers or a carton
            room.stand(BOX, finish, base, rng.uniform((0.12, 0.05, 0.03), (0.28, 0.4, 0.3)), yaw)


def add_soft_object(
    scene: Scene, rng: Generator, base: Position, min_size: tuple, max_size: tuple
) -> None:
    """A pillow, a bag or a heap of clothes, which sinks a little into what it lies on."""
    generate = procedural.generate_lump if rng.random() < 0.6 else procedural.generate_cushion
    size = rng.uniform(min_size, max_size)
    center = np.add(base, (0, 0, 0.35 * size[2]))
    mesh, finish = procedural.draw_mesh(rng, generate), draw_finish(rng, CLUTTER, (0.1, 1.4), 0.25)
    scene.add(mesh, finish, center, size, rng.uniform(0, math.pi), rng.normal(0, 0.3))


def add_bedding(room: Room, rng: Generator, base: Position, size: np.ndarray, yaw: float) -> None:
    """A quilt over a bed of `size`, with pillows and clothes on it."""
    top = rng.uniform(0.55, 0.75)
    quilt = procedural.draw_mesh(rng, procedural.generate_cushion)
    finish = draw_finish(rng, CLUTTER, (0.3, 1.4), 0.2)
    room.stand(quilt, finish, np.add(base, (0, 0, 0.1)), (*1.05 * size[:2], top - 0.1), yaw)
    for _ in range(rng.integers(7)):
        forward, left = rng.uniform(-0.42, 0.3, 2) * size[:2]
        position = offset_position(base, yaw, forward, left, top - 0.05)
        add_soft_object(room, rng, position, (0.2, 0.4, 0.12), (0.5, 0.8, 0.5))


def add_counter(room: Room, rng: Generator) -> None:
    """A run of kitchen units along a wall, mostly with cabinets above it."""
    center, yaw, wall_length = room.get_wall(int(rng.integers(4)))
    length = rng.uniform(0.3, 0.95) * min(wall_length, 5)
    size = np.array([rng.uniform(0.55, 0.7), length, rng.uniform(0.82, 0.92)])
    left = rng.uniform(-0.5, 0.5) * (wall_length - length)
    base = offset_position(center, yaw, size[0] / 2 + 0.01, left)
    if not room.reserve(base, size, yaw):
        return
    units = draw_finish(rng, CLUTTER, (0.2, 0.95), 0.2)
    top = base + np.array([0, 0, size[2]])
    room.stand(BOX, units, base, size, yaw)
    worktop = draw_finish(rng, CLUTTER, (0.1, 0.9), 0.1)
    room.stand(BOX, worktop, top, (size[0] + 0.06, length, 0.04), yaw)
    add_props(room, rng, top, size, yaw, CLUTTER, rng.uniform(2, 12))
    if rng.random() < 0.8:
        upper = offset_position(center, yaw, 0.17, left, rng.uniform(1.3, 1.5))
        room.stand(BOX, units, upper, (0.34, length * rng.uniform(0.5, 1), 0.8), yaw)


def add_wall_clutter(room: Room, rng: Generator, per_meter: float) -> None:
    """Curtains, coats, shelves, and bags and cartons at the foot of the walls."""
    for _ in range(rng.poisson(per_meter * 2 * room.size[:2].sum())):
        center, yaw, length = room.get_wall(int(rng.integers(4)))
        base = offset_position(center, yaw, 0.12, rng.uniform(-0.45, 0.45) * length)
        finish = draw_finish(rng, CLUTTER, (0.15, 1.3), 0.25)
        choice = rng.random()
        if choice < 0.25:
            size = rng.uniform((0.08, 0.3, 0.6), (0.25, 1.5, 2.2))
            base[2] = max(0, rng.uniform(1.5, 2.3) - size[2])
            room.stand(
                procedural.draw_mesh(rng, procedural.generate_drape), finish, base, size, yaw
            )
        elif choice < 0.4:
            base[2] = rng.uniform(0.7, 1.2)
            add_soft_object(room, rng, base, (0.2, 0.3, 0.5), (0.35, 0.55, 1))
        elif choice < 0.55:
            size = np.array([0.25, rng.uniform(0.5, 1.5), 0.03])
            base[2] = rng.uniform(1, 1.9)
            room.stand(BOX, finish, base, size, yaw)
            add_props(room, rng, base, size, yaw, CLUTTER, 20)
        elif choice < 0.8:
            position = offset_position(base, yaw, rng.uniform(0.1, 0.8))
            add_soft_object(room, rng, position, (0.25, 0.25, 0.15), (0.6, 0.8, 0.8))
        else:
            size = rng.uniform((0.25, 0.25, 0.2), (0.6, 0.7, 0.9))
            room.stand(BOX, finish, offset_position(base, yaw, 0.2), size, yaw + rng.normal(0, 0.3))
