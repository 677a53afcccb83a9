"""What is timed. Every repetition gets a cloud that the process has not seen before."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.formats.bags.writer import BagWriter
from cloudattention_core.simulation.drive import serialize_cloud
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.scene import BOX, Material, Scene
from cloudattention_core.simulation.street import generate_street

LIDARS = {
    "16 beams": Lidar(16, 1800, -15, 15),
    "64 beams": Lidar(),
    "128 beams": Lidar(128, 2048, -22.5, 22.5),
}


def generate_clouds(case: str, scans: Path | None = None) -> Iterator[np.ndarray]:
    """Endless float32 [N, (x y z intensity)]. KITTI `scans` replace the simulated 64 beams."""
    files = sorted(scans.rglob("*.bin")) if scans else []
    rng = np.random.default_rng(0)
    for i in itertools.count():
        if case == "depth frame":
            yield _render_depth_frame(rng)
        elif case.endswith("points"):  # a map: scans side by side
            tiles = itertools.islice(generate_clouds("64 beams", scans), i, None)
            yield _build_map(tiles, int(case.split()[0].replace(",", "")))
        elif case == "64 beams" and files:
            yield _rotate_randomly(np.fromfile(files[i % len(files)], "<f4").reshape(-1, 4), rng)
        else:
            sweep = LIDARS[case].sweep(generate_street(i), seed=i)
            yield np.column_stack([sweep.xyz, sweep.intensity])


def generate_shapes(seed: int, point_count: int = 2048) -> list[np.ndarray]:
    """The paper's Table IV: 8 shapes of 2,048 points. These are the surfaces of random boxes."""
    rng = np.random.default_rng(seed)
    xyz = rng.normal(size=(8, point_count, 3))
    xyz *= rng.uniform(0.3, 1, (8, 1, 3)) / np.abs(xyz).max(axis=2, keepdims=True)
    return list(xyz.astype(np.float32))


def _rotate_randomly(cloud: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    yaw = rng.uniform(0, 2 * math.pi)
    cloud[:, :2] = cloud[:, :2] @ [[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]]
    return cloud


def _build_map(tiles: Iterator[np.ndarray], size: int) -> np.ndarray:
    parts, total = [], 0
    while total < size:
        row, column = divmod(len(parts), 10)
        parts.append(next(tiles) + np.float32([100 * column, 100 * row, 0, 0]))
        total += len(parts[-1])
    return np.concatenate(parts)[:size]


def _render_depth_frame(rng: np.random.Generator) -> np.ndarray:
    """640 x 480 rays, 70 degrees wide, into a room with boxes on its floor."""
    scene, material, lidar = Scene(), Material(0, 0.5), Lidar(480, 3291, -35, 15, 1.2, noise=0.005)
    for center, size in (
        ((0, 0, -0.5), (20, 20, 1)),
        ((5, 0, 2), (1, 20, 4)),
        ((0, 3, 2), (20, 1, 4)),
    ):
        scene.add(BOX, material, center, size)
    for _ in range(8):
        scene.add(
            BOX,
            material,
            rng.uniform((2, -2, 0), (4, 2, 0)),
            rng.uniform(0.4, (1, 1, 3)),
            rng.random(),
        )
    sweep = lidar.sweep(scene)
    is_in_view = np.abs(np.arctan2(sweep.xyz[:, 1], sweep.xyz[:, 0])) < math.radians(35)
    return np.column_stack([sweep.xyz, sweep.intensity])[is_in_view]


def write_bag(path: Path, clouds: Iterable[np.ndarray]) -> None:
    """Clouds [N, 4] on /points, at 10 Hz."""
    with closing(BagWriter(path)) as writer:
        for index, cloud in enumerate(clouds):
            stamp = index * messages.SECOND // 10
            data = serialize_cloud(cloud[:, :3], cloud[:, 3], stamp)
            writer.write(Message(Topic("/points", messages.CLOUD), stamp, data))
