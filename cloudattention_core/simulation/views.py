"""A random scene, seen through a sensor at a random mounting: one labeled scan."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation import roadside
from cloudattention_core.simulation.depth_camera import DepthCamera
from cloudattention_core.simulation.interior import INTERIORS, add_occupants, generate_interior
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.lidar import (
    DomeLidar,
    Lidar,
    RosetteLidar,
    ScanningSensor,
    distort_intensity,
)
from cloudattention_core.simulation.park import generate_park
from cloudattention_core.simulation.ray_caster import Sweep, cast_rays
from cloudattention_core.simulation.scene import Scene, offset_position
from cloudattention_core.simulation.street import generate_street
from cloudattention_core.simulation.street_detail import add_street_detail
from cloudattention_core.spec.card import Domain

Sensor = ScanningSensor | DepthCamera
Populator = Callable[[Scene, np.ndarray, float, Generator], None]  # given the position and the yaw

# The probability of each sensor type.
SENSOR_TYPES = {
    "indoor": {"spinning": 0.16, "rosette": 0.05, "dome": 0.07, "stereo": 0.58, "tof": 0.14},
    "outdoor": {"spinning": 0.5, "rosette": 0.18, "dome": 0.12, "stereo": 0.14, "tof": 0.06},
}
_INTERIOR_PROBABILITIES = (0.54, 0.3, 0.06, 0.1)
_ROOF_PROBABILITY = 0.4  # outdoors, of a spinning LiDAR on a car
_PARK_PROBABILITY = 0.35
_SPINNING_PATTERNS = (
    (16, 1800, -15, 15),
    (16, 900, -15, 15),
    (32, 1100, -30, 10),
    (32, 1024, -22, 22),
    (32, 1024, -45, 45),
    (64, 1024, -22, 22),
    (64, 2000, -25, 2),
    (128, 1024, -22, 22),
)
_ROOF_PATTERNS = ((32, 1100, -30, 10), (64, 1024, -22, 22), (64, 1800, -25, 2), (64, 1800, -25, 2))
_MIN_CLEARANCE_M = 0.5
_MIN_RETURNS = 2000


def draw_sensor(rng: Generator, sensor_type: str) -> Sensor:
    if sensor_type == "stereo":
        return DepthCamera(
            width=288,
            height=208,
            field_of_view=float(rng.choice([58.0, rng.uniform(58, 90)])),
            baseline=rng.uniform(0.05, 0.12),
            max_range=rng.uniform(8, 16),
            noise=rng.uniform(0.02, 0.06) ** 2,
            filter_width=int(rng.choice([0, 3, 5])),
        )
    if sensor_type == "tof":
        return DepthCamera(
            width=256,
            height=224,
            field_of_view=rng.uniform(60, 100),
            max_range=rng.uniform(6, 10),
            noise=rng.uniform(0.001, 0.004),
            filter_width=int(rng.choice([0, 0, 3])),
        )
    noise = rng.uniform(0.005, 0.025)
    if sensor_type == "rosette":
        return RosetteLidar(int(rng.integers(10_000, 48_000)), rng.uniform(40, 80), noise=noise)
    if sensor_type == "dome":
        return DomeLidar(int(rng.integers(20_000, 60_000)), rng.uniform(-15, -4), noise=noise)
    return Lidar(*_SPINNING_PATTERNS[rng.integers(len(_SPINNING_PATTERNS))], noise=noise)


def draw_rotation(rng: Generator, sensor_type: str, height: float, yaw: float) -> np.ndarray:
    """The higher that a forward-looking sensor is mounted, the further down it tends to look."""
    pitch = rng.normal(0, 2) if rng.random() < 0.8 else rng.uniform(0, 25)
    if sensor_type not in ("spinning", "dome"):
        pitch = rng.normal(10 * height - 4, 6)
    angles = math.degrees(yaw), pitch, rng.normal(0, 1.5)
    return Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()


def capture_upright(scene: Scene, sensor: Sensor, pose: np.ndarray, rng: Generator) -> Sweep:
    """The returns around the sensor, with the scene's axes."""
    sweep = sensor.capture(scene, pose, rng)
    if isinstance(sensor, ScanningSensor):
        sweep = distort_intensity(sweep, rng)
    return sweep._replace(xyz=sweep.xyz @ pose[:3, :3].T.astype(np.float32))


def simulate_view(
    domain: Domain, seed: int, library: Library, populate: Populator | None = None
) -> tuple[Scan, np.ndarray]:
    """An upright scan with color or with intensity, and its labels."""
    rng = np.random.default_rng([seed, 1])
    while True:
        sensor_type, sensor, height = _draw_mounting(domain, rng)
        scene, position, yaw = draw_viewpoint(domain, rng, library, height)
        if populate:
            populate(scene, position, yaw, rng)
        pose = np.eye(4)
        pose[:3, :3] = draw_rotation(rng, sensor_type, height, yaw)
        pose[:3, 3] = position
        sweep = capture_upright(scene, sensor, pose, rng)
        if len(sweep.xyz) >= _MIN_RETURNS:
            break
    if domain == "outdoor":  # real ground is cambered
        sweep.xyz[:, 2] += rng.uniform(0, 0.08) * np.cos(sweep.xyz[:, 1] * rng.uniform(0.3, 0.7))
    if isinstance(sensor, DepthCamera):
        return Scan(sweep.xyz, rgb=sweep.rgb), sweep.label
    return Scan(sweep.xyz, sweep.intensity), sweep.label


def _draw_mounting(domain: Domain, rng: Generator) -> tuple[str, Sensor, float]:
    """A sensor's type, the sensor, and its height above the ground."""
    if domain == "outdoor" and rng.random() < _ROOF_PROBABILITY:
        pattern = _ROOF_PATTERNS[rng.integers(len(_ROOF_PATTERNS))]
        return "spinning", Lidar(*pattern, noise=rng.uniform(0.005, 0.025)), rng.uniform(1.6, 2.1)
    types = SENSOR_TYPES[domain]
    sensor_type = str(rng.choice(list(types), p=list(types.values())))
    height = rng.uniform(0.2, 0.8) if rng.random() < 0.35 else rng.triangular(0.8, 1.3, 2.4)
    return sensor_type, draw_sensor(rng, sensor_type), height


def draw_viewpoint(
    domain: Domain, rng: Generator, library: Library, height: float
) -> tuple[Scene, np.ndarray, float]:
    """A populated scene, a free position in it `height` above the ground, and a yaw."""
    draw = _draw_indoor_viewpoint if domain == "indoor" else _draw_outdoor_viewpoint
    while True:
        viewpoint = draw(rng, library, height)
        if viewpoint and has_clearance(viewpoint[0], viewpoint[1], rng):
            return viewpoint


def measure_ground_height(scene: Scene, position: np.ndarray, rng: Generator) -> float:
    """The z of the highest surface at this x and y that is under 1.5 m."""
    origin = np.array([position[0], position[1], 1.5])
    _, sweep = cast_rays(scene, origin, np.array([[1e-6, 0, -1]]), np.array([np.inf]), 0, rng)
    return 1.5 + float(sweep.xyz[0, 2])


def _draw_indoor_viewpoint(
    rng: Generator, library: Library, height: float
) -> tuple[Scene, np.ndarray, float] | None:
    room = generate_interior(str(rng.choice(INTERIORS, p=_INTERIOR_PROBABILITIES)), rng, library)
    for _ in range(30):
        position = room.draw_position(rng)
        if room.reserve(position, (0.9, 0.9), 0):
            position[2] = min(height, room.size[2] - 0.3)
            yaw = math.atan2(-position[1], -position[0]) + rng.normal(0, 0.6)
            add_occupants(room, rng, position, yaw)
            return room, position, yaw
    return None


def _draw_outdoor_viewpoint(
    rng: Generator, library: Library, height: float
) -> tuple[Scene, np.ndarray, float] | None:
    position = np.zeros(3)
    is_on_car = height > 1.55
    if rng.random() < _PARK_PROBABILITY and not is_on_car:
        scene = generate_park(rng, library)
    else:
        scene = generate_street(int(rng.integers(10**6, 10**12)), library)  # no test's seed
        is_on_road = is_on_car or rng.random() < 0.3
        position[:2] = rng.uniform(-20, 20), rng.uniform(-1, 1) * (1 if is_on_road else 9)
    add_street_detail(scene, rng)
    position[2] = measure_ground_height(scene, position, rng)
    if position[2] > 0.25:
        return None
    yaw = rng.integers(2) * math.pi + rng.normal(0, 0.7)
    for _ in range(rng.integers(7)):
        distance = rng.uniform(1.1, 3.6) ** 2 * (3 if is_on_car else 1)
        site = offset_position(position, yaw + rng.normal(0, 0.8), distance)
        site[2] = measure_ground_height(scene, site, rng)
        if site[2] < 0.25:
            roadside.add_roadside_group(scene, rng, site, person_probability=0.6)
    return scene, position + np.array([0, 0, height]), yaw


def has_clearance(scene: Scene, position: np.ndarray, rng: Generator) -> bool:
    angles = np.linspace(0, 2 * math.pi, 16, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(16)])
    return not len(cast_rays(scene, position, rays, np.full(16, _MIN_CLEARANCE_M), 0, rng)[0])
