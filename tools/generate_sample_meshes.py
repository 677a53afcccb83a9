"""`python -m tools.generate_sample_meshes`: rebuild the meshes that the package ships.

They are coarse stand-ins made of primitives, so that the demo and the tests need no download.
"""

import numpy as np
import trimesh

from cloudattention_core.simulation.library import SAMPLE_LIBRARY, Asset, Library
from cloudattention_core.simulation.mesh import Mesh

# Each box is its x, y and z intervals, in meters.
BOX_ASSETS = {
    "bag": [((0, 0.2), (0, 0.3), (0, 0.4))],
    "prop": [((0, 0.15), (0, 0.2), (0, 0.25))],
    "floor item": [((0, 0.4), (0, 0.4), (0, 0.6))],
    "wall item": [((0, 0.3), (0, 0.8), (0, 0.6))],
    "cabinet": [((0, 0.5), (0, 0.9), (0, 1.1))],
    "equipment": [((0, 1.2), (0, 0.8), (0, 0.15))],
    "animal": [((0, 0.6), (0, 0.2), (0, 0.35)), ((0.5, 0.7), (0, 0.2), (0.3, 0.5))],
    "bed": [((0, 2), (0, 1.4), (0, 0.55)), ((0, 0.06), (0, 1.4), (0, 1))],
    "sofa": [((0, 0.9), (0, 2), (0, 0.43)), ((0, 0.25), (0, 2), (0, 0.85))],
    "table": [((0, 0.8), (0, 1.4), (0.71, 0.75)), ((0.35, 0.45), (0.6, 0.8), (0, 0.71))],
    "chair": [
        ((0, 0.45), (0, 0.45), (0.41, 0.46)),
        ((0, 0.04), (0, 0.45), (0.46, 0.9)),
        ((0.2, 0.25), (0.2, 0.25), (0, 0.41)),
    ],
    "bookcase": [
        ((0, 0.02), (0, 0.9), (0, 1.9)),
        *(((0, 0.3), (0, 0.9), (z, z + 0.03)) for z in np.arange(0.05, 1.9, 0.38)),
    ],
    "street furniture": [((0, 0.5), (0, 1.6), (0, 0.45)), ((0, 0.06), (0, 1.6), (0, 0.85))],
    "street lamp": [((0, 0.12), (0, 0.12), (0, 4.5)), ((0, 0.7), (0, 0.2), (4.4, 4.55))],
    "truck": [((0, 4.2), (0, 2.2), (0.3, 2.8)), ((4.2, 5.6), (0.1, 2.1), (0, 2))],
}
# Radians by which the thigh and the shin swing forwards.
LEG_ANGLES = {"sitting": (1.5, 0), "crouching": (1.7, -0.8), "riding": (0.85, -0.2)}


def create_ellipsoid(center, size):
    sphere = trimesh.creation.icosphere(2, 0.5)
    return trimesh.Trimesh(sphere.vertices * size + center, sphere.faces)


def create_limb(start, stop, radius):
    return trimesh.creation.cylinder(radius, segment=[start, stop], sections=10)


def create_body(posture, stride=0.0):
    """Around the hip."""
    parts = [
        create_ellipsoid((0, 0, 0.25), (0.27, 0.42, 0.72)),
        create_ellipsoid((0, 0, 0.72), (0.2, 0.17, 0.26)),
    ]
    for side in (-1, 1):
        joint = np.array([0, 0.09 * side, 0])
        angles = LEG_ANGLES.get(posture, (side * stride, side * stride - stride / 2))
        for angle, radius in zip(angles, (0.085, 0.06), strict=True):
            end = joint + 0.45 * np.array([np.sin(angle), 0, -np.cos(angle)])
            parts.append(create_limb(joint, end, radius))
            joint = end
        hand = -0.5 * side * stride, 0.23 * side, -0.08
        parts.append(create_limb((0, 0.19 * side, 0.5), hand, 0.045))
    return parts


def create_car(cabin_x):
    """The body and the cabin are each the hull of a side profile, which narrows upwards."""
    body = [(-2.1, 0.2), (2.1, 0.2), (-2.2, 0.6), (2.2, 0.55), (-2.1, 0.95), (1.9, 0.85)]
    cabin = np.array([(-1.4, 0.9), (1.3, 0.85), (-0.8, 1.45), (0.4, 1.45)]) + np.array([cabin_x, 0])
    hulls = [
        trimesh.convex.convex_hull(
            [(x, side * (0.9 - 0.4 * max(z - 0.7, 0)), z) for x, z in profile for side in (-1, 1)]
        )
        for profile in (body, cabin)
    ]
    wheels = [
        create_limb((x, y - 0.1, 0.32), (x, y + 0.1, 0.32), 0.32)
        for x in (-1.35, 1.35)
        for y in (-0.8, 0.8)
    ]
    return hulls + wheels


def create_two_wheeler(width):
    wheels = [create_ellipsoid((x, 0, 0.34), (0.68, width, 0.68)) for x in (-0.55, 0.55)]
    frame = create_limb((-0.4, 0, 0.6), (0.4, 0, 1), width / 2)
    return [*wheels, frame, create_limb((0.4, -0.3, 1), (0.4, 0.3, 1), 0.02)]


def generate_parts():
    """Each mesh's category and parts."""
    for category, boxes in BOX_ASSETS.items():
        yield category, [trimesh.creation.box(bounds=np.transpose(box)) for box in boxes]
    for stride in (0, 0.1, 0.2, 0.3):
        yield "standing person", create_body("standing", stride)
    for posture in LEG_ANGLES:
        yield f"{posture} person", create_body(posture)
    turn = trimesh.transformations.rotation_matrix(-np.pi / 2, (0, 1, 0))
    yield "lying person", [part.apply_transform(turn) for part in create_body("lying")]
    for cabin_x in (-0.6, -0.4, -0.2, 0):
        yield "car", create_car(cabin_x)
    yield "bicycle", create_two_wheeler(0.05)
    yield "motorcycle", create_two_wheeler(0.3)
    yield "tree", [create_limb((0, 0, 0), (0, 0, 3), 0.15), create_ellipsoid((0, 0, 4.5), (4,) * 3)]


def main() -> None:
    assets = []
    for index, (category, parts) in enumerate(generate_parts()):
        shape = trimesh.util.concatenate(parts)
        mesh = Mesh(shape.vertices, shape.faces, np.full(shape.faces.shape, 140, np.uint8))
        assets.append(Asset(mesh, category, f"sample {index}", "CloudAttention", "Apache-2.0"))
    Library(assets).write(SAMPLE_LIBRARY)


if __name__ == "__main__":
    main()
