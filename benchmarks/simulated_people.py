"""`python -m benchmarks.simulated_people MESHES`: score the shipped models on simulated scenes.

The scenes have only the library's held-out meshes, and seeds that no training uses.
"""

import itertools
import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from cloudattention_core import Segmenter
from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.simulation import people, room, street_objects, views
from cloudattention_core.simulation.library import load_library
from cloudattention_core.simulation.park import generate_park
from cloudattention_core.simulation.ray_caster import cast_rays
from cloudattention_core.simulation.scene import offset_position

HEIGHTS_M = (0.3, 0.7, 1.5)
PERSON_LABELS = {"indoor": room.PERSON, "outdoor": street_objects.PERSON}
MIN_POINTS = 20
PAIR_SPACING_M = 0.6


def capture_view(scene, position, yaw, sensor_type, rng):
    pose = np.eye(4)
    pose[:3, :3] = views.draw_rotation(rng, sensor_type, position[2], yaw)
    pose[:3, 3] = position
    return views.capture_upright(scene, views.draw_sensor(rng, sensor_type), pose, rng)


def find_people(segmenter, sweep, sensor_type):
    """For each true person from 1 to 8 m: the object that holds most of their points, or 0."""
    is_camera = sensor_type in ("stereo", "tof")
    result = segmenter(sweep.xyz, *((None, sweep.rgb) if is_camera else (sweep.intensity,)))
    is_person = np.array([False, *(entry.class_name == "person" for entry in result.objects)])
    predicted = np.where(is_person[result.instance_id], result.instance_id, 0)
    found = {}
    for label, points in group_indices(sweep.label, MIN_POINTS).items():
        distance = math.hypot(*sweep.xyz[points, :2].mean(axis=0))
        if label & 0xFFFF == PERSON_LABELS[segmenter.spec.domain] and 1 <= distance <= 8:
            found[label] = int(np.bincount(predicted[points]).argmax())
    return found


def draw_pair_sites(scene, base, yaw, rng):
    """Ahead of the robot's `base` and inside no object; or none."""
    for distance in rng.uniform(1.5, 5, 10):
        sites = [
            offset_position(base, yaw, distance, side * PAIR_SPACING_M / 2) for side in (-1, 1)
        ]
        if all(is_free(scene, site, rng) for site in sites):
            return sites
    return []


def is_free(scene, site, rng):
    is_clear = all(views.has_clearance(scene, np.add(site, (0, 0, z)), rng) for z in (0.3, 1.2))
    origin = np.add(site, (0, 0, 1.9))
    _, below = cast_rays(scene, origin, np.array([[1e-6, 0, -1]]), np.array([2.0]), 0, rng)
    return is_clear and len(below.xyz) and below.xyz[0, 2] < -1.8


def score_people(segmenter, library, sensor_type, height, rng):
    """A populated scene; and the same with only a pair, side by side on free ground."""
    domain = segmenter.spec.domain
    scene, position, yaw = views.draw_viewpoint(domain, rng, library, height)
    found = find_people(
        segmenter, capture_view(scene, position, yaw, sensor_type, rng), sensor_type
    )
    counts = Counter(people=len(found), found=np.count_nonzero(list(found.values())))

    label = PERSON_LABELS[domain]
    scene.instances = [entry for entry in scene.instances if entry.material.label & 0xFFFF != label]
    for site in draw_pair_sites(scene, position - (0, 0, height), yaw, rng):
        people.add_person(scene, rng, site, label, "standing")
    pair = find_people(segmenter, capture_view(scene, position, yaw, sensor_type, rng), sensor_type)
    if len(pair) == 2:
        counts.update(pairs=1, separated=int(len(set(pair.values()) - {0}) == 2))
    return counts


def score_paving(segmenter, library, sensor_type, height, rng):
    """In a park, within 10 m, with no intensity or with two thirds of it saturated."""
    sweep = capture_view(
        generate_park(rng, library), (0, 0, height), rng.uniform(0, 7), sensor_type, rng
    )
    intensity = np.minimum(sweep.intensity, np.quantile(sweep.intensity, 0.33))
    names = np.array(segmenter.class_names)[
        segmenter(sweep.xyz, intensity if rng.random() < 0.5 else None).class_id
    ]
    is_scored = np.isin(sweep.label, (street_objects.SIDEWALK, street_objects.TERRAIN))
    is_scored &= np.hypot(sweep.xyz[:, 0], sweep.xyz[:, 1]) < 10
    truth = sweep.label[is_scored] == street_objects.SIDEWALK
    predicted = np.isin(names[is_scored], ("road", "sidewalk"))
    return Counter(
        intersection=int((truth & predicted).sum()), union=int((truth | predicted).sum())
    )


def main(meshes: str, scene_count: str = "20") -> None:
    library = load_library(Path(meshes)).select_split(is_held_out=True)
    print(f"{'':24}{'people found':>16}{'pairs apart':>16}{'paving IoU':>12}")
    for domain in PERSON_LABELS:
        segmenter = Segmenter.load(domain, "cpu")
        for sensor_type, height in itertools.product(views.SENSOR_TYPES[domain], HEIGHTS_M):
            rng = np.random.default_rng([7, len(sensor_type), round(10 * height)])
            counts = Counter()
            for _ in range(int(scene_count)):
                counts.update(score_people(segmenter, library, sensor_type, height, rng))
                if domain == "outdoor":
                    counts.update(score_paving(segmenter, library, sensor_type, height, rng))
            paving = f"{counts['intersection'] / counts['union']:12.0%}" if counts["union"] else ""
            print(
                f"{domain:8}{sensor_type:10}{height:4} m{counts['found']:9} of{counts['people']:4}",
                f"{counts['separated']:8} of{counts['pairs']:4}{paving}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
