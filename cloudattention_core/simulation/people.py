"""People in a scene: alone, side by side, seated or riding. The caller gives their class label."""

import math

import numpy as np
from numpy.random import Generator

from cloudattention_core.simulation.scene import Material, Position, Scene, offset_position

_POSTURES = {"standing": 0.82, "sitting": 0.04, "crouching": 0.09, "lying": 0.05}
_BAG_PROBABILITY = 0.2


def draw_clothing(scene: Scene, rng: Generator, class_label: int) -> Material:
    """Most cloth is bright in the near infrared."""
    return Material(scene.create_label(class_label), rng.uniform(0.06, 0.6), rng.uniform(0, 0.006))


def add_person(
    scene: Scene, rng: Generator, position: Position, class_label: int, posture: str | None = None
) -> None:
    posture = posture or str(rng.choice(list(_POSTURES), p=list(_POSTURES.values())))
    clothing = draw_clothing(scene, rng, class_label)
    yaw = rng.uniform(0, 2 * math.pi)
    size = scene.add_asset(rng, f"{posture} person", clothing, position, yaw, variation=0.06)
    if posture == "standing" and rng.random() < _BAG_PROBABILITY:
        forward, left, up = (-0.2, 0, 0.55) if rng.random() < 0.6 else (0, 0.3, 0.25)
        base = offset_position(position, yaw, forward, left, up * size[2])
        scene.stand(
            scene.library.draw(rng, "bag"), clothing, base, rng.uniform(0.2, (0.3, 0.4, 0.5)), yaw
        )


def add_seated_person(
    scene: Scene, rng: Generator, seat: Position, yaw: float, class_label: int
) -> None:
    """`seat` is on the floor, under the center of a seat that faces along `yaw`."""
    clothing = draw_clothing(scene, rng, class_label)
    position = offset_position(seat, yaw, 0.2)
    scene.add_asset(rng, "sitting person", clothing, position, yaw + rng.normal(0, 0.15), 0.04)


def add_two_wheeler(
    scene: Scene, rng: Generator, material: Material, position: Position, yaw: float
) -> None:
    mesh = scene.library.draw(rng, "bicycle" if rng.random() < 0.75 else "motorcycle")
    scene.stand(mesh, material, position, rng.uniform((1.6, 0.5, 0.95), (2, 0.7, 1.2)), yaw)


def add_cyclist(
    scene: Scene, rng: Generator, position: Position, yaw: float, class_label: int
) -> None:
    """As in SemanticKITTI, the rider's label covers the bicycle."""
    clothing = draw_clothing(scene, rng, class_label)
    add_two_wheeler(scene, rng, clothing, position, yaw)
    scene.add_asset(rng, "riding person", clothing, np.add(position, (0, 0, 0.2)), yaw, 0.05)
