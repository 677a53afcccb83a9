"""A rectangular room, and the floor area that is taken in it."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.scene import Position, Scene

# S3DIS's ids, and then person.
CEILING, FLOOR, WALL, BEAM, COLUMN, WINDOW, DOOR = range(7)
TABLE, CHAIR, SOFA, BOOKCASE, BOARD, CLUTTER, PERSON = range(7, 14)


class Room(Scene):
    def __init__(self, size: np.ndarray, library: Library) -> None:
        super().__init__(library)
        self.size = size
        self.seats: list[tuple[np.ndarray, float]] = []  # position on the floor, and yaw
        self._footprints = np.empty((0, 4))  # center and half extent, along x and y

    def get_wall(self, side: int) -> tuple[np.ndarray, float, float]:
        """For one of the four walls: the center of its foot, the yaw that faces in, its length."""
        yaw = side * math.pi / 2
        center = -self.size / 2 * (math.cos(yaw), math.sin(yaw), 0)
        return center, yaw, self.size[1 - side % 2]

    def draw_position(self, rng: Generator) -> np.ndarray:
        return self.size * rng.uniform(-0.5, 0.5, 3) * (1, 1, 0)

    def reserve(self, position: Position, size: tuple | np.ndarray, yaw: float) -> bool:
        """Take this rectangle of the floor if it is free, and return whether it was."""
        cos, sin = abs(math.cos(yaw)), abs(math.sin(yaw))
        half = np.array([cos * size[0] + sin * size[1], sin * size[0] + cos * size[1]]) / 2
        center = np.array(position[:2])
        overlaps = np.abs(self._footprints[:, :2] - center) < self._footprints[:, 2:] + half
        if overlaps.all(axis=1).any() or (np.abs(center) + half > self.size[:2] / 2 + 1e-3).any():
            return False
        self._footprints = np.vstack([self._footprints, [*center, *half]])
        return True
