"""What lies beyond a street's curb: plots with gardens, squares or car parks, and side roads."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from numpy.random import Generator

from cloudattention_core.simulation import people, street_objects
from cloudattention_core.simulation.scene import (
    BOX,
    CYLINDER,
    Material,
    Position,
    Scene,
    offset_position,
)

WORLD_RADIUS_M = 90.0  # meters along x and y


@dataclass(frozen=True)
class _Plot:
    """Level ground from `start` to `stop` along the street, and from `near` outwards."""

    side: int  # the sign of y
    start: float
    stop: float
    near: float
    top: float
    corner: float = 0  # radius of the two corners that face the street

    def inset(self, margin: float, rise: float) -> "_Plot":
        ends = margin if self.corner else 0
        return replace(
            self,
            start=self.start + ends,
            stop=max(self.stop - ends, self.start + ends + 1),
            near=self.near + margin,
            top=self.top + rise,
            corner=max(self.corner - margin, 0.1) if self.corner else 0,
        )

    def cover(self, scene: Scene, material: Material) -> None:
        radius, z = min(self.corner, (self.stop - self.start) / 2.1), self.top - 0.5
        for cut, near in {(radius, self.near), (0, self.near + radius)}:
            center = (self.start + self.stop) / 2, self.side * (near + WORLD_RADIUS_M) / 2, z
            scene.add(
                BOX, material, center, (self.stop - self.start - 2 * cut, WORLD_RADIUS_M - near, 1)
            )
        for x in (self.start + radius, self.stop - radius) if radius else ():
            center = x, self.side * (self.near + radius), z
            scene.add(CYLINDER, material, center, (2 * radius, 2 * radius, 1))

    def draw_positions(
        self, rng: Generator, spacing: float, min_depth: float, max_depth: float
    ) -> Iterator[Position]:
        """About one for every `spacing` meters of street, that far in from the near edge."""
        for _ in range(rng.poisson((self.stop - self.start) / spacing)):
            inward = self.near + min_depth + rng.random() * (max_depth - min_depth)
            yield rng.uniform(self.start, self.stop), self.side * inward, self.top


def add_roadside(scene: Scene, rng: Generator, side: int, curb: float) -> None:
    paving = street_objects.draw_paving(rng)
    start, step, junctions = -WORLD_RADIUS_M, rng.uniform(0.05, 0.17), rng.random() < 0.5
    while start < WORLD_RADIUS_M:
        stop, corner = start + rng.uniform(18, 60), rng.uniform(2, 9) * junctions
        plot = _Plot(side, start, stop, curb, step, corner)
        _add_plot(scene, rng, plot, paving)
        start = stop + rng.uniform(4, 11) * junctions


def add_roadside_group(
    scene: Scene, rng: Generator, position: Position, person_probability: float = 0.33
) -> None:
    """A person or an object of that size, often with more of either close by."""
    while True:
        if rng.random() < person_probability:
            people.add_person(scene, rng, position, street_objects.PERSON)
        else:
            adders, probabilities = list(_ROADSIDE_OBJECTS), list(_ROADSIDE_OBJECTS.values())
            adders[rng.choice(len(adders), p=probabilities)](scene, rng, position)
        if rng.random() < 0.55:
            return
        position = offset_position(position, rng.uniform(0, 2 * math.pi), rng.uniform(0.55, 1.5))


def _add_cyclist(scene: Scene, rng: Generator, position: Position) -> None:
    people.add_cyclist(scene, rng, position, rng.uniform(0, 2 * math.pi), street_objects.BICYCLIST)


def _add_occupied_bench(scene: Scene, rng: Generator, position: Position) -> None:
    yaw = rng.uniform(0, 2 * math.pi)
    stone = Material(street_objects.OTHER_STRUCTURE, rng.uniform(0.1, 0.5))
    scene.stand(BOX, stone, position, (0.45, rng.uniform(1, 2.5), 0.43), yaw)
    people.add_seated_person(scene, rng, position, yaw, street_objects.PERSON)


_ROADSIDE_OBJECTS = {
    _add_cyclist: 0.06,
    _add_occupied_bench: 0.05,
    street_objects.add_bicycle: 0.12,
    street_objects.add_furniture: 0.37,
    street_objects.add_pole: 0.15,
    street_objects.add_tree: 0.1,
    street_objects.add_shrub: 0.15,
}


def _add_plot(scene: Scene, rng: Generator, plot: _Plot, paving: Material) -> None:
    """From the curb outwards: perhaps a verge, mostly a sidewalk, then a yard and buildings."""
    grass = street_objects.draw_grass(rng)
    if rng.random() < 0.25:
        plot.cover(scene, grass)
        for position in plot.draw_positions(rng, 12, 0.5, 1):
            street_objects.add_tree(scene, rng, position)
        plot = plot.inset(rng.uniform(1, 3), 0.01)
    use = rng.choice(["garden", "square", "car park", "wild"], p=[0.5, 0.22, 0.1, 0.18])
    depth = rng.uniform(5, 22) if use != "garden" else float(rng.choice([0.3, 4, 8, 15]))
    if use != "wild":
        width = rng.uniform(1.5, 4)
        plot.cover(scene, paving)
        for position in plot.draw_positions(rng, 12, 0.5, width - 0.3):
            add_roadside_group(scene, rng, position)
        plot = plot.inset(width, 0 if use == "square" else rng.uniform(0.005, 0.06))
    if use == "square":
        for position in plot.draw_positions(rng, 6, 0, depth):
            add_roadside_group(scene, rng, position)
        for position in plot.draw_positions(rng, 20, 1, depth):
            street_objects.add_planting(scene, rng, position)
        plot.inset(depth, 0.03).cover(scene, grass)
    elif use == "car park":
        plot.cover(scene, Material(street_objects.PARKING, rng.uniform(0.12, 0.3)))
        for position in plot.draw_positions(rng, 5, 2.5, depth):
            street_objects.add_vehicle(scene, rng, position, math.pi / 2)
    else:
        plot.cover(scene, grass)
        _add_greenery(scene, rng, plot, depth)
    for position in plot.draw_positions(rng, 14, 0, depth):
        street_objects.add_tree(scene, rng, position)
    for x, y, z in plot.draw_positions(rng, 14 if use != "wild" else 60, depth, depth + 2):
        size = rng.uniform((8, 8, 8), (22, 14, 30))  # half of it is underground
        size[0] = min(size[0], 2 * (x - plot.start) + 3, 2 * (plot.stop - x) + 3)
        wall = Material(street_objects.BUILDING, rng.uniform(0.15, 0.5), 0.005, 0.03)
        scene.add(BOX, wall, (x, y + plot.side * size[1] / 2, z), tuple(size), rng.normal(0, 0.03))


def _add_greenery(scene: Scene, rng: Generator, plot: _Plot, depth: float) -> None:
    for position in plot.draw_positions(rng, 10, 1, depth + 1):
        street_objects.add_bush(scene, rng, position)
    for position in plot.draw_positions(rng, 20, 1.5, depth + 1):
        street_objects.add_planting(scene, rng, position)
    for position in plot.draw_positions(rng, 20, 0.2, 0.6):
        street_objects.add_boundary(scene, rng, position)
