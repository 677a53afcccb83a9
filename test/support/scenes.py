"""Small simulated scenes, and the sensors that view them."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.scene import BOX, CYLINDER, Material, Scene

GROUND, WALL, TARGET = 1, 2, 3
OPTICAL_TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def add_block(scene, label, x, y, z):
    """Add a box that spans these three intervals."""
    low, high = np.array([x, y, z], float).T
    scene.add(BOX, Material(label, 0.25), (low + high) / 2, tuple(high - low))
    return scene


def create_floor():
    return add_block(Scene(), GROUND, (-90, 90), (-90, 90), (-1, 0))


def scan_room(lowest=-60):
    """A sweep from 1.2 m over a room's floor. The target is a can."""
    scene = create_floor()
    for side in (-1, 1):
        add_block(scene, WALL, sorted((2.5 * side, 3.5 * side)), (-4.5, 4.5), (0, 2.8))
        add_block(scene, WALL, (-4.5, 4.5), sorted((2 * side, 3 * side)), (0, 2.8))
    scene.add(CYLINDER, Material(TARGET, 0.3), (1.2, 0.3, 0.08), (0.1, 0.1, 0.16))
    return Lidar(64, 600, lowest, 25, 1.2, noise=0.003).sweep(scene)


def make_pose(height, rotation=None):
    pose = np.eye(4)
    pose[:3, :3] = np.eye(3) if rotation is None else rotation
    pose[2, 3] = height
    return pose


def render_depth_frame(scene, height, pitch_degrees, max_range=10.0):
    """A 160 x 120 pinhole view along +x. Returns optical-frame points, labels and the pose."""
    pitch = Rotation.from_euler("y", pitch_degrees, degrees=True).as_matrix()
    pose = make_pose(height, pitch @ OPTICAL_TO_BODY)
    rows, columns = np.mgrid[-59.5:60, -79.5:80]
    focal_length = 80 / math.tan(math.radians(35))
    rays = np.stack([columns, rows, np.full_like(rows, focal_length)], axis=-1).reshape(-1, 3)
    rays = rays @ pose[:3, :3].T / np.linalg.norm(rays, axis=1, keepdims=True)
    limits = np.full(len(rays), max_range)
    hits, sweep = cast_rays(scene, pose[:3, 3], rays, limits, 0.002, np.random.default_rng(0))
    xyz = np.full((len(rays), 3), np.nan, np.float32)
    xyz[hits] = sweep.xyz @ pose[:3, :3]
    labels = np.zeros(len(rays), np.uint32)
    labels[hits] = sweep.label
    return xyz, labels, pose
