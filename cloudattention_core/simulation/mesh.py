"""A triangle mesh in a bounding volume hierarchy, and where a ray first meets it.

A node has sixteen children and a leaf sixteen triangles, so that one vector step tests them all.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from cloudattention_core.geometry.kdtree import sort_by_kdtree
from cloudattention_core.kernels.jit import inline
from cloudattention_core.kernels.simd import (
    LANES,
    load,
    maximum,
    minimum,
    reduce_max,
    splat,
    to_bitmask,
    trailing_zeros,
    where,
)

STACK_SIZE = 128  # pending nodes; enough for eight levels
_EDGE_TOLERANCE = 1e-5  # in barycentric units, so that no ray passes between two triangles


class Mesh:
    """In meters, with z up and its front towards +x. `colors` [faces, 3] range from 0 to 255."""

    def __init__(
        self, vertices: np.ndarray, faces: np.ndarray, colors: np.ndarray | None = None
    ) -> None:
        self.vertices = np.asarray(vertices, np.float32)
        self.faces = np.asarray(faces, np.int32)
        self.colors = np.full(self.faces.shape, 255, np.uint8) if colors is None else colors
        self.size = np.ptp(self.vertices, axis=0).clip(1e-4).astype(np.float64)

    @cached_property
    def hierarchy(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boxes [nodes, 6, 16], triangles [leaves, 9, 16] and their colors, in the cube ±1.

        Node n's children are 16 n + 1 onwards, and the leaves are numbered on from the nodes.
        """
        unit = 2 * (self.vertices - self.vertices.min(axis=0)) / self.size - 1
        corners = unit[self.faces].astype(np.float32)
        leaf_count = -(-len(corners) // LANES)
        bounds = np.minimum(
            np.arange(2 ** math.ceil(math.log2(leaf_count)) + 1) * LANES, len(corners)
        )
        order = sort_by_kdtree((corners.mean(axis=1) * self.size).astype(np.float32), bounds, 1.0)
        order = np.pad(order, (0, leaf_count * LANES - len(order)), "edge")
        corners = corners[order].reshape(leaf_count, LANES, 3, 3)
        boxes = _build_boxes(corners.min(axis=(1, 2)), corners.max(axis=(1, 2)))
        corners[:, :, 1:] -= corners[:, :, :1]  # a corner and two edges
        triangles = corners.reshape(leaf_count, LANES, 9).transpose(0, 2, 1)
        return boxes, np.ascontiguousarray(triangles), self.colors[order]


def _build_boxes(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The complete tree over leaves with these corners. Unused children are infinitely far."""
    levels = [np.empty((0, 6, LANES), np.float32)]
    low, high = low - _EDGE_TOLERANCE, high + _EDGE_TOLERANCE
    while len(low) > 1:
        padding = (0, LANES ** math.ceil(math.log(len(low), LANES) - 1e-9) - len(low)), (0, 0)
        low = np.pad(low, padding, constant_values=np.nan).reshape(-1, LANES, 3)
        high = np.pad(high, padding, constant_values=np.nan).reshape(-1, LANES, 3)
        level = np.concatenate([low, high], axis=2).transpose(0, 2, 1)
        levels.insert(0, np.nan_to_num(level, nan=np.inf))
        low, high = np.fmin.reduce(low, axis=1), np.fmax.reduce(high, axis=1)
    return np.ascontiguousarray(np.concatenate(levels), np.float32)


@inline
def cross(a: tuple, b: tuple) -> tuple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def dot(a: tuple, b: tuple) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _load_vectors(triangles: np.ndarray, leaf: int, row: int) -> tuple:
    x = load(triangles, (leaf, row, 0))
    return x, load(triangles, (leaf, row + 1, 0)), load(triangles, (leaf, row + 2, 0))


@inline
def _intersect_triangles(triangles: np.ndarray, leaf: int, start: tuple, step: tuple) -> Any:
    """Möller and Trumbore's test, from either side: sixteen distances, infinite for a miss."""
    corner = _load_vectors(triangles, leaf, 0)
    first_edge, second_edge = _load_vectors(triangles, leaf, 3), _load_vectors(triangles, leaf, 6)
    offset = start[0] - corner[0], start[1] - corner[1], start[2] - corner[2]
    p, q = cross(step, second_edge), cross(offset, first_edge)
    inverse = 1 / dot(first_edge, p)
    u, v = dot(offset, p) * inverse, dot(step, q) * inverse
    distance = dot(second_edge, q) * inverse
    distance = where(splat(-_EDGE_TOLERANCE) < minimum(u, v), distance, np.inf)
    distance = where(u + v < 1 + _EDGE_TOLERANCE, distance, np.inf)
    return where(splat(0) < distance, distance, np.inf)


@inline
def intersect_mesh(
    boxes: np.ndarray,
    triangles: np.ndarray,
    stack: np.ndarray,
    start: tuple,
    step: tuple,
    limit: float,
) -> tuple[float, int]:
    """The first triangle on the ray `start + t * step` with t under `limit`: its t and its index.

    The index is -1 for a miss. `stack` is scratch memory.
    """
    inverse = 1 / step[0], 1 / step[1], 1 / step[2]
    face = -1
    stack[0] = 0
    depth = 1
    while depth:
        depth -= 1
        node = stack[depth]
        if node >= len(boxes):
            leaf = node - len(boxes)
            distances = _intersect_triangles(triangles, leaf, start, step)
            nearest = -reduce_max(0 - distances)
            if nearest < limit:
                limit = nearest
                face = leaf * LANES + trailing_zeros(to_bitmask(distances == nearest))
            continue
        near, far = splat(0), splat(limit)
        for axis in range(3):
            a = (load(boxes, (node, axis, 0)) - start[axis]) * inverse[axis]
            b = (load(boxes, (node, axis + 3, 0)) - start[axis]) * inverse[axis]
            near, far = maximum(minimum(a, b), near), minimum(maximum(a, b), far)
        children = to_bitmask(near < far)
        while children:
            stack[depth] = LANES * node + 1 + trailing_zeros(children)
            children &= children - 1
            depth += 1
    return limit, face
