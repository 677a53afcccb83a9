"""Ground that changes at a straight edge ahead of the robot."""

import math

import numpy as np

from cloudattention_core.simulation.scene import BOX, Material, Scene
from support.scenes import GROUND, TARGET, add_block

EDGE_X = 2.83
_LEVELS_M = {"dock": -1.2, "curb up": 0.15, "curb down": -0.15, "flat": 0}
_RAMP_ANGLES = {"ramp up": math.radians(5), "ramp down": math.radians(-5)}
_WIDTH = (-40, 40)


def create_terrain(name):
    scene = add_block(Scene(), GROUND, (-40, EDGE_X), _WIDTH, (-3, 0))
    if name in _LEVELS_M:
        add_block(scene, TARGET, (EDGE_X, 60), _WIDTH, (-3, _LEVELS_M[name]))
    elif name == "stairs down":
        for step in range(1, 9):
            end = EDGE_X + 0.3 * step if step < 8 else 60
            add_block(scene, TARGET, (EDGE_X, end), _WIDTH, (-3, -0.17 * step))
    else:
        angle = _RAMP_ANGLES[name]
        center = EDGE_X + 20 * math.cos(angle), 0, 20 * math.sin(angle)
        scene.add(BOX, Material(TARGET, 0.25), center, (40, 80, 0.002), pitch=-angle)
    return scene


def list_visible_edge(robot):
    """Cells across the edge, every 10 cm within 4 m where there are returns on both sides."""
    azimuth = np.arctan2(robot.xyz[:, 1], robot.xyz[:, 0])
    return [
        [(EDGE_X + offset, y) for offset in (-0.2, -0.1, 0, 0.1, 0.2)]
        for y in np.arange(-2.7, 2.8, 0.1)
        if {GROUND, TARGET} <= set(robot.labels[np.abs(azimuth - math.atan2(y, EDGE_X)) < 0.012])
    ]
