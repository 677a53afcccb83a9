"""Insert people into indoor scans along the sensor's own rays, since few real frames show one.

Half are real people from other frames, and half are simulated. The sensor is at the origin.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from cloudattention_core.geometry.clustering import cluster_points
from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation.library import Library
from cloudattention_core.simulation.people import add_person
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.scene import Scene
from cloudattention_core.spec.card import ModelSpec
from cloudattention_core.training.data.sample import Sample

_DEFAULT_SENSOR_HEIGHT_M = 1.3  # where no floor is in view
_MIN_RANGE_M = 0.9
_MAX_RANGE_M = 7.0
_SPLAT_RADIUS_M = 0.018  # a ray this close to a real person's point hits that person
_MIN_PERSON_VOXELS = 60

Hits = tuple[np.ndarray, np.ndarray, np.ndarray]  # ray indices, their ranges and their colors


class PeopleInserter:
    def __init__(self, samples: Iterable[Sample], spec: ModelSpec, library: Library) -> None:
        self._library = library
        self._person_id = spec.class_names.index("person")
        self._ground_ids = spec.get_ids_with_role("ground")
        self._people = [person for sample in samples for person in self._extract_people(sample)]

    def insert(self, sample: Sample, rng: Generator, count: int) -> Sample:
        xyz = sample.scan.xyz
        ranges = np.sqrt(np.einsum("ij,ij->i", xyz, xyz)) + 1e-9
        rays = xyz / ranges[:, None]
        label = sample.label.copy()
        rgb = None if sample.scan.rgb is None else sample.scan.rgb.copy()
        floor = self._find_floor(sample)
        for x, y, _ in xyz[rng.integers(len(xyz), size=count)]:
            distance = min(math.hypot(x, y), _MAX_RANGE_M) * rng.uniform(0.45, 0.92)
            if distance < _MIN_RANGE_M:
                continue
            heading = np.array([x, y]) / math.hypot(x, y)
            position = np.array([*distance * heading, floor])
            # Only rays within a meter of the person's axis can hit.
            along, across = rays[:, :2] @ heading, rays[:, :2] @ [-heading[1], heading[0]]
            candidates = np.flatnonzero(np.abs(across) * distance < along)
            if not len(candidates):
                continue
            is_real = self._people and rng.random() < 0.5
            cast = self._cast_real_person if is_real else self._cast_simulated_person
            hits, hit_ranges, colors = cast(rays[candidates], position, rng)
            visible = hit_ranges < ranges[candidates[hits]]
            points = candidates[hits[visible]]
            ranges[points] = hit_ranges[visible]
            label[points] = self._person_id
            if rgb is not None:
                rgb[points] = colors[visible]
        return Sample(replace(sample.scan, xyz=rays * ranges[:, None], rgb=rgb), label)

    def _find_floor(self, sample: Sample) -> float:
        heights = sample.scan.xyz[::16, 2][np.isin(sample.label[::16], self._ground_ids)]
        return float(np.median(heights)) if len(heights) else -_DEFAULT_SENSOR_HEIGHT_M

    def _extract_people(self, sample: Sample) -> list[Scan]:
        """Each person around their own axis, facing a sensor on -x, with z from the floor."""
        scan = sample.scan.take(np.flatnonzero(sample.label == self._person_id))
        if not len(scan) or scan.rgb is None:
            return []
        voxels = voxelize(scan.xyz, np.eye(4), 0.04)
        people = []
        for group in cluster_points(voxels.xyz, 0.1, _MIN_PERSON_VOXELS):
            person = scan.take(np.flatnonzero(np.isin(voxels.voxel_of, group)))
            x, y, _ = np.median(person.xyz, axis=0)
            centered = person.xyz - (x, y, self._find_floor(sample))
            rotation = Rotation.from_euler("z", -math.atan2(y, x))
            people.append(replace(person, xyz=rotation.apply(centered)))
        return people

    def _cast_real_person(self, rays: np.ndarray, position: np.ndarray, rng: Generator) -> Hits:
        person = self._people[rng.integers(len(self._people))]
        assert person.rgb is not None
        scale = rng.uniform(0.87, 1.13, 3) * np.array([1, rng.choice([-1, 1]), 1])
        yaw = math.atan2(position[1], position[0]) + rng.normal(0, 0.25)
        xyz = Rotation.from_euler("z", yaw).apply(person.xyz * scale) + position
        ranges = np.linalg.norm(xyz, axis=1)
        tree = KDTree(xyz / ranges[:, None], balanced_tree=False)
        _, nearest = tree.query(rays, distance_upper_bound=_SPLAT_RADIUS_M / np.median(ranges))
        hits = np.flatnonzero(nearest < len(xyz))
        gain = rng.uniform(0.6, 1.4) * rng.normal(1, 0.08, 3)
        return hits, ranges[nearest[hits]], person.rgb[nearest[hits]] * gain

    def _cast_simulated_person(
        self, rays: np.ndarray, position: np.ndarray, rng: Generator
    ) -> Hits:
        scene = Scene(self._library)
        add_person(scene, rng, position, 0)
        limits = np.full(len(rays), np.inf)
        hits, sweep = cast_rays(scene, np.zeros(3), rays, limits, rng.uniform(0, 0.01), rng)
        shading = 0.6 + 0.3 * sweep.incidence + 0.15 * np.sin(sweep.xyz @ rng.normal(0, 8, 3))
        return hits, np.linalg.norm(sweep.xyz, axis=1), sweep.rgb * shading[:, None]
