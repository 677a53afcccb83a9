"""Random meshes of what catalogs lack: soft things, plain tables and sofas, and facades."""

import functools
from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
import trimesh
from numpy.random import Generator

from cloudattention_core.simulation.mesh import Mesh

MeshGenerator = Callable[[Generator], Mesh]

_VARIANT_COUNT = 96  # of each generator; a mesh's hierarchy is too slow to build for each use


def draw_mesh(rng: Generator, generate: MeshGenerator) -> Mesh:
    return _generate_variant(generate, int(rng.integers(_VARIANT_COUNT)))


@functools.cache
def _generate_variant(generate: MeshGenerator, seed: int) -> Mesh:
    return generate(np.random.default_rng(seed))


def generate_lump(rng: Generator) -> Mesh:
    """An irregular ball: a heap of clothes, a sack or a tree's crown."""
    return _paint(rng, _deform_sphere(rng, rng.uniform(0.6, 1), rng.uniform(0.05, 0.2)))


def generate_cushion(rng: Generator) -> Mesh:
    """A rounded box: a pillow, a quilt or a hedge."""
    return _paint(rng, _deform_sphere(rng, rng.uniform(0.2, 0.5), rng.uniform(0.01, 0.07)))


def generate_drape(rng: Generator) -> Mesh:
    """Cloth that hangs in folds across y: a curtain, a towel or a row of coats."""
    shape = trimesh.creation.box((0.1, 1, 1)).subdivide_to_size(0.06)
    x, y, z = shape.vertices.T
    folds = np.sin(y[:, None] * rng.uniform(8, 50, 3) + z[:, None] * rng.normal(0, 2, 3))
    shape.vertices = np.column_stack([x + 0.1 * folds.sum(axis=1), y, z])
    return _paint(rng, shape)


def generate_table(rng: Generator) -> Mesh:
    """On legs, on side panels or on drawers. It stands in for the desks of schools and offices."""
    width, length, height = rng.uniform((0.5, 0.7, 0.68), (1.2, 2.6, 0.8))
    height *= rng.choice([1, 1, 1, 0.6])
    boxes = [((0, 0, height - rng.uniform(0.02, 0.12)), (width, length, height))]
    leg_x, leg_y = [(0.05, 0.05), (0.05, 0.05), (width, 0.03), (width, 0.35)][rng.integers(4)]
    for x in {0, width - leg_x}:
        boxes += [((x, y, 0), (x + leg_x, y + leg_y, height - 0.01)) for y in (0, length - leg_y)]
    return _join_boxes(boxes, 170)


def generate_sofa(rng: Generator) -> Mesh:
    """Upholstered, with a cushion and a backrest for each seat."""
    seat_count = rng.integers(2, 4)
    seat, depth, height, arm = rng.uniform((0.55, 0.8, 0.75, 0.12), (0.75, 1.05, 1, 0.3))
    parts = [((0, y, 0), (depth, arm, 0.62)) for y in (-arm, seat_count * seat)]
    for y in seat * np.arange(seat_count):
        parts += [((0, y, 0), (depth, 1.05 * seat, 0.46)), ((0, y, 0), (0.35, 1.1 * seat, height))]
    cushions = [
        _deform_sphere(rng, rng.uniform(0.2, 0.45), 0.02)
        .apply_translation((1, 1, 1))
        .apply_scale(np.divide(size, 2))
        .apply_translation(corner)
        for corner, size in parts
    ]
    return _paint(rng, _merge(cushions))


def generate_building(rng: Generator) -> Mesh:
    """Piers and floors around a recessed core, with balconies and porches. Half is underground."""
    core = 1 - rng.uniform(0.02, 0.25)
    boxes: list[tuple] = [((-core, -core, -1), (core, core, 1))]
    floor_count, pier_count = rng.integers((2, 3), (6, 8))
    parapet, pier = rng.uniform(0.3, 0.7, 2) / (floor_count, pier_count)
    boxes += [((-1, -1, z), (1, 1, z + parapet)) for z in np.arange(floor_count) / floor_count]
    for offset in np.linspace(pier - 1, 1 - pier, pier_count):
        boxes.append(((offset - pier, -1, -1), (offset + pier, 1, 1)))
        boxes.append(((-1, offset - pier, -1), (1, offset + pier, 1)))
    for _ in range(rng.integers(10)):
        x, z = rng.uniform(-1, 0.8), rng.choice([0, rng.uniform(0.2, 0.8)])
        width, protrusion, height = rng.uniform((0.05, 1.02, 0.03), (0.5, 1.25, 0.25))
        boxes.append(((x, -protrusion, z), (x + width, protrusion, z + height)))
    return _join_boxes(boxes, 200)


def _deform_sphere(rng: Generator, exponent: float, amplitude: float) -> trimesh.Trimesh:
    """A superellipsoid in about the cube ±1, which is a box as `exponent` nears 0, with bumps."""
    shape = trimesh.creation.icosphere(3)
    directions = np.array(shape.vertices)
    waves = rng.normal(0, 1, (3, 8)) * np.geomspace(2, 7, 8)
    bumps = np.sin(directions @ waves + rng.uniform(0, 7, 8)) @ np.geomspace(0.7, 0.25, 8)
    radii = (1 + amplitude * bumps) / np.linalg.norm(directions, 2 / exponent, axis=1)
    shape.vertices = directions * radii[:, None]
    return shape


def _paint(rng: Generator, shape: trimesh.Trimesh) -> Mesh:
    """Plain or patterned, in a brightness that a material's tint then colors."""
    pattern = np.sin(shape.triangles_center @ rng.normal(0, 7, (3, 3)) + rng.uniform(0, 7, 3))
    contrast = rng.uniform(0, 9) ** 2
    colors = 170 + contrast * (np.sign(pattern[:, :1]) + 0.3 * pattern)
    return Mesh(shape.vertices, shape.faces, colors.clip(0, 255).astype(np.uint8))


def _join_boxes(corners: Iterable[tuple], brightness: int) -> Mesh:
    shape = _merge([trimesh.creation.box(bounds=pair) for pair in corners])
    return Mesh(shape.vertices, shape.faces, np.full(shape.faces.shape, brightness, np.uint8))


def _merge(parts: list[trimesh.Trimesh]) -> trimesh.Trimesh:
    return cast(trimesh.Trimesh, trimesh.util.concatenate(parts))
