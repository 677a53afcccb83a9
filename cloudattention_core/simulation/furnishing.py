"""Furnish a room: furniture along its walls, tables with chairs, racks, and clutter on all."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import clutter, procedural
from cloudattention_core.simulation.clutter import add_props, draw_finish
from cloudattention_core.simulation.room import BOOKCASE, CHAIR, CLUTTER, SOFA, TABLE, Room
from cloudattention_core.simulation.scene import BOX, Position, offset_position

_LABELS = {"table": TABLE, "chair": CHAIR, "sofa": SOFA, "bookcase": BOOKCASE}
_GENERATORS = {"table": procedural.generate_table, "sofa": procedural.generate_sofa}
_SHELF_SPACING_M = 0.38


def _add_piece(
    room: Room, rng: Generator, category: str, position: Position | None = None, yaw: float = 0
) -> None:
    """At `position` or else against a wall, if there is space, with its clutter and chairs."""
    mesh = room.library.draw(rng, category)
    if category in _GENERATORS and rng.random() < 0.45:
        mesh = procedural.draw_mesh(rng, _GENERATORS[category])
    size = mesh.size * rng.uniform(0.86, 1.14, 3)
    if position is None:
        center, yaw, length = room.get_wall(int(rng.integers(4)))
        forward = size[0] / 2 + rng.uniform(0.01, 0.12)
        position = offset_position(center, yaw, forward, rng.uniform(-0.5, 0.5) * length)
    label = room.create_label(_LABELS.get(category, CLUTTER))
    finish = draw_finish(rng, label, (0.25, 1.4), 0.2)
    if category == "wall item":
        room.stand(mesh, finish, np.add(position, (0, 0, rng.uniform(1, 1.5))), size, yaw)
        return
    if not room.reserve(position, size * (0.7 if category == "chair" else 1), yaw):
        return
    room.stand(mesh, finish, position, size, yaw)
    if category in ("chair", "sofa"):
        for left in np.arange(0.3, max(size[1] - 0.3, 0.31), 0.65):
            room.seats.append((offset_position(position, yaw, 0, left + 0.05 - size[1] / 2), yaw))
    if category == "table" and size[2] > 0.6:
        _add_chairs(room, rng, position, size, yaw)
    if category in ("table", "cabinet"):
        top = np.add(position, (0, 0, size[2]))
        add_props(room, rng, top, size, yaw, CLUTTER, rng.uniform(0, 3.5) ** 2)
    if category == "bed":
        clutter.add_bedding(room, rng, position, size, yaw)
    for _ in range(rng.integers(3) if category == "sofa" else 0):
        seat = offset_position(position, yaw, 0, rng.uniform(-0.35, 0.35) * size[1], 0.45)
        clutter.add_soft_object(room, rng, seat, (0.15, 0.3, 0.25), (0.25, 0.5, 0.45))
    if category == "bookcase":
        for height in np.arange(0.08, size[2] - 0.3, _SHELF_SPACING_M):
            add_props(room, rng, np.add(position, (0, 0, height)), size, yaw, label, 12)


def _add_chairs(room: Room, rng: Generator, table: Position, size: np.ndarray, yaw: float) -> None:
    occupancy = rng.uniform(0.2, 1)
    for side in range(4):
        side_yaw = yaw + side * math.pi / 2
        depth, length = size[side % 2], size[1 - side % 2]
        count = max(1, int(length / 0.65))
        for left in (np.arange(count) + 0.5 - count / 2) * 0.65:
            if rng.random() < occupancy:
                seat = offset_position(table, side_yaw, depth / 2 + rng.uniform(0.17, 0.45), left)
                _add_piece(room, rng, "chair", seat, side_yaw + math.pi + rng.normal(0, 0.35))


def _line_walls(room: Room, rng: Generator, weights: Mapping[str, float], per_meter: float) -> None:
    probabilities = np.array(list(weights.values())) / sum(weights.values())
    for _ in range(rng.poisson(per_meter * 2 * room.size[:2].sum())):
        _add_piece(room, rng, str(rng.choice(list(weights), p=probabilities)))


def _scatter(room: Room, rng: Generator, category: str, per_square_meter: float) -> None:
    for _ in range(rng.poisson(per_square_meter * room.size[0] * room.size[1])):
        is_square = category in ("table", "sofa") and rng.random() < 0.85
        yaw = rng.integers(4) * math.pi / 2 if is_square else rng.uniform(0, 2 * math.pi)
        _add_piece(room, rng, category, room.draw_position(rng), yaw)


def _furnish_home(room: Room, rng: Generator) -> None:
    main_piece = str(rng.choice(["sofa", "bed", "counter", "table"], p=[0.33, 0.27, 0.25, 0.15]))
    if main_piece == "counter":
        for _ in range(4):
            clutter.add_counter(room, rng)
    elif main_piece == "table":
        _scatter(room, rng, "table", 0.15)
    else:
        _line_walls(room, rng, {main_piece: 1}, 0.22)
    weights = {"cabinet": 3, "bookcase": 1, "table": 1, "chair": 1, "floor item": 2, "wall item": 1}
    _scatter(room, rng, "table", 0.07)
    _line_walls(room, rng, weights, 1.2)
    clutter.add_wall_clutter(room, rng, rng.uniform(0.1, 0.9))
    _scatter(room, rng, "sofa", 0.02)
    _scatter(room, rng, "animal", 0.01)
    _scatter(room, rng, "floor item", 0.06)


def _furnish_office(room: Room, rng: Generator) -> None:
    weights = {
        "table": 3,
        "bookcase": 2,
        "cabinet": 2,
        "floor item": 1,
        "sofa": 0.4,
        "wall item": 0.5,
    }
    _line_walls(room, rng, weights, rng.uniform(0.3, 1.2))
    clutter.add_wall_clutter(room, rng, rng.uniform(0, 0.5))
    _scatter(room, rng, "table", rng.uniform(0.02, 0.3))
    _scatter(room, rng, "chair", 0.04)
    _scatter(room, rng, "floor item", 0.04)


def _furnish_corridor(room: Room, rng: Generator) -> None:
    _line_walls(room, rng, {"cabinet": 1, "chair": 1, "floor item": 2}, rng.uniform(0, 0.15))


def _furnish_warehouse(room: Room, rng: Generator) -> None:
    length, width, height = room.size
    rack_size = np.array([rng.uniform(0.6, 1.2), 2.7, rng.uniform(2, min(height - 0.5, 5))])
    rack_fraction = rng.uniform(0, 1)
    for x in np.arange(1 - length / 2, length / 2, rng.uniform(3.5, 6)):
        for y in np.arange(2 - width / 2, width / 2, rack_size[1] + 0.01):
            if rng.random() < rack_fraction and room.reserve((x, y, 0), rack_size, 0):
                _add_rack(room, rng, np.array([x, y, 0]), rack_size)
    _scatter(room, rng, "equipment", rng.uniform(0, 0.06))
    clutter.add_wall_clutter(room, rng, 0.2)
    _scatter(room, rng, "floor item", 0.02)
    _scatter(room, rng, "table", 0.01)


def _add_rack(room: Room, rng: Generator, base: np.ndarray, size: np.ndarray) -> None:
    label = room.create_label(BOOKCASE)
    steel = draw_finish(rng, label, (0.2, 0.7), 0.4)
    for corner in np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]):
        room.stand(BOX, steel, base + corner * size / 2, (0.08, 0.08, size[2]))
    spacing = rng.uniform(0.7, 1.4)
    for z in np.arange(0.1, size[2], spacing):
        room.stand(BOX, steel, base + np.array([0, 0, z]), (size[0], size[1], 0.08))
        for y in rng.choice([-0.9, 0, 0.9], rng.integers(4), replace=False):
            carton = rng.uniform(0.4, 0.9, 3) * (size[0], 1, spacing)
            room.stand(
                BOX, draw_finish(rng, label, (0.4, 0.7), 0.2), base + np.array([0, y, z]), carton
            )


FURNISHERS = {
    "home": _furnish_home,
    "office": _furnish_office,
    "corridor": _furnish_corridor,
    "warehouse": _furnish_warehouse,
}
