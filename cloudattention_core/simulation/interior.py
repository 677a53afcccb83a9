"""Generate the inside of a home, an office, a corridor or a warehouse. Labels are S3DIS's."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation import furnishing, people
from cloudattention_core.simulation.clutter import draw_finish
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.room import (
    BEAM,
    BOARD,
    CEILING,
    CLUTTER,
    COLUMN,
    DOOR,
    FLOOR,
    PERSON,
    WALL,
    WINDOW,
    Room,
)
from cloudattention_core.simulation.scene import BOX, CYLINDER, Material, offset_position

# The smallest and the largest length, width and height, in meters.
_SIZES = {
    "home": ((3, 2.8, 2.3), (7, 5.5, 3)),
    "office": ((4, 3.5, 2.5), (12, 8, 3.5)),
    "corridor": ((10, 1.6, 2.3), (35, 3.5, 3.4)),
    "warehouse": ((12, 8, 3.5), (32, 22, 8)),
}
INTERIORS = tuple(_SIZES)
_THICKNESS_M = 0.2
_DOOR_HEIGHT_M = 2.05


def generate_interior(interior: str, rng: Generator, library: Library) -> Room:
    """A furnished room around the origin, with its floor at z = 0 and no people yet."""
    room = Room(rng.uniform(*_SIZES[interior]), library)
    _add_shell(room, rng, has_columns=interior != "home" and rng.random() < 0.5)
    furnishing.FURNISHERS[interior](room, rng)
    return room


def add_occupants(room: Room, rng: Generator, viewpoint: np.ndarray, yaw: float) -> None:
    """People on some of the seats, and groups within 9 m, most of them in the direction `yaw`."""
    occupancy = rng.uniform(0, 0.4) * (rng.random() < 0.3)
    for seat, seat_yaw in room.seats:
        if rng.random() < occupancy:
            people.add_seated_person(room, rng, seat, seat_yaw, PERSON)
    for _ in range(rng.choice([0, 0, 0, 1, 2, 3, 6])):
        position = offset_position(
            viewpoint * (1, 1, 0), yaw + rng.normal(0, 0.7), rng.uniform(0.95, 3) ** 2
        )
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            if room.reserve(position, (0.4, 0.4), 0):
                people.add_person(room, rng, position, PERSON)
            position = offset_position(position, rng.uniform(0, 2 * math.pi), rng.uniform(0.55, 1))


def _add_shell(room: Room, rng: Generator, has_columns: bool) -> None:
    length, width, height = room.size
    paint = draw_finish(rng, WALL, (0.5, 0.95), 0.1)
    span = length + 6, width + 6  # the floor continues beyond an open door
    room.stand(BOX, draw_finish(rng, FLOOR, (0.15, 0.8), 0.1), (0, 0, -1), (*span, 1))
    room.stand(BOX, draw_finish(rng, CEILING, (0.65, 0.95), 0.02), (0, 0, height), (*span, 1))
    for side in range(4):
        _add_wall(room, rng, side, paint)
    for _ in range(rng.poisson(length * width / 25)):
        size = (*rng.uniform((0.2, 0.2), (1.3, 0.6)), rng.uniform(0.02, 0.15))
        position = room.draw_position(rng) + np.array(
            [0, 0, height - rng.uniform(0.15, 0.5) ** 2 - size[2]]
        )
        room.stand(BOX, draw_finish(rng, CLUTTER, (0.8, 1), 0), position, size)  # a lamp
    if has_columns:
        thickness = rng.uniform(0.3, 0.6)
        depth = rng.uniform(0.2, 0.5)
        mesh = CYLINDER if rng.random() < 0.3 else BOX
        rows = np.linspace(-width / 2, width / 2, int(width / 7) + 2)
        for x in np.arange(rng.uniform(0, 3) - length / 2, length / 2, rng.uniform(4, 7)):
            beam = Material(BEAM, paint.reflectivity, tint=paint.tint)
            room.stand(BOX, beam, (x, 0, height - depth), (thickness, width, depth))
            for y in rows:
                room.reserve((x, y, 0), (thickness, thickness), 0)
                column = Material(COLUMN, paint.reflectivity, tint=paint.tint)
                room.stand(mesh, column, (x, y, 0), (thickness, 1.3 * thickness, height))


def _add_wall(room: Room, rng: Generator, side: int, paint: Material) -> None:
    """Segments of plain wall, some of which hold a door, a window, a board or a picture."""
    center, yaw, length = room.get_wall(side)
    height = room.size[2]

    def add_panel(
        material: Material, span: tuple, bottom: float, top: float, protrusion: float = 0
    ) -> None:
        base = offset_position(center, yaw, protrusion - _THICKNESS_M / 2, sum(span) / 2, bottom)
        room.stand(
            BOX, material, base, (_THICKNESS_M, span[1] - span[0], max(top - bottom, 0.01)), yaw
        )

    add_panel(paint, (-length / 2 - 3, length / 2 + 3), 0, height, -rng.uniform(1.2, 2.7))
    start = -length / 2 - _THICKNESS_M
    while start < length / 2:
        feature = rng.choice(
            ["plain", "door", "window", "board", "picture"], p=[0.5, 0.15, 0.1, 0.05, 0.2]
        )
        span = (
            start,
            start + (rng.uniform(0.8, 1.05) if feature == "door" else rng.uniform(0.6, 2.5)),
        )
        bottom, top = rng.uniform(0.7, 1.2), rng.uniform(1.8, 2.2)
        if feature == "door":
            add_panel(paint, span, _DOOR_HEIGHT_M, height)
            finish = draw_finish(rng, DOOR, (0.25, 0.9), 0.15)
            for post in span:
                add_panel(finish, (post - 0.04, post + 0.04), 0, _DOOR_HEIGHT_M, 0.02)
            if rng.random() < 0.7:
                add_panel(finish, span, 0, _DOOR_HEIGHT_M, -rng.uniform(0.03, 0.15))
            room.reserve(offset_position(center, yaw, 0.31, sum(span) / 2), (0.6, 0.8), yaw)
        elif feature == "window":
            add_panel(paint, span, 0, bottom)
            add_panel(paint, span, top, height)
            add_panel(
                draw_finish(rng, WINDOW, (0.4, 1), 0.04),
                span,
                bottom,
                top,
                -rng.uniform(0.06, 0.19),
            )
        else:
            add_panel(paint, span, 0, height)
            if feature == "board":
                add_panel(draw_finish(rng, BOARD, (0.8, 1), 0.02), span, bottom, top, 0.03)
            elif feature == "picture":
                finish = draw_finish(rng, CLUTTER, (0.1, 0.7), 0.3)
                add_panel(finish, (start, start + 0.6), top - rng.uniform(0.3, 0.9), top, 0.025)
        start = span[1]
