"""Pose and clothe Anny's bodies, of every age and build."""

import math
from collections.abc import Iterator

import anny
import numpy as np
import torch
import trimesh
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from cloudattention_core.simulation.assets.decimation import decimate_mesh
from cloudattention_core.simulation.library import Asset
from cloudattention_core.simulation.mesh import Mesh

_MAX_FACES = 2500
_CHILD_FRACTION = 0.15
_POSTURES = ("standing",) * 6 + ("sitting",) * 3 + ("crouching", "lying", "riding")
MIN_BODY_COUNT = len(_POSTURES)
_SKIN_RGB = np.array([215, 160, 135])
_REST_ABDUCTION = 42  # degrees between the trunk and an arm, in the rest pose

Angles = dict[str, tuple[float, float, float]]  # by bone: degrees of pitch, roll and yaw


def generate_bodies(count: int) -> Iterator[Asset]:
    model = anny.Anny(skinning_method="lbs").to(dtype=torch.float32)
    strongest = model.vertex_bone_weights.argmax(dim=1, keepdim=True)
    bone_names = np.array(model.bone_labels)[model.vertex_bone_indices.gather(1, strongest)[:, 0]]
    for index in range(count):
        rng = np.random.default_rng(index)
        posture = _POSTURES[index % len(_POSTURES)]
        pose = torch.eye(4).repeat(1, model.bone_count, 1, 1)
        for bone, angles in _draw_angles(rng, posture).items():
            rotation = Rotation.from_euler("yxz", np.take(angles, [1, 0, 2]), degrees=True)
            pose[0, model.bone_labels.index(bone), :3, :3] = torch.tensor(rotation.as_matrix())
        phenotype = {name: rng.uniform(0.15, 0.85) for name in model.phenotype_labels}
        is_child = posture != "riding" and rng.random() < _CHILD_FRACTION
        phenotype["age"] = rng.uniform(0.15, 0.35) if is_child else rng.uniform(0.5, 1)
        phenotype["gender"] = rng.random()
        phenotype["height"] = rng.uniform(0.25, 0.55)
        with torch.no_grad():
            vertices = model(pose_parameters=pose, phenotype_kwargs=phenotype)["vertices"][
                0
            ].numpy()
        vertices = vertices[:, [1, 0, 2]] * (-1, 1, 1)  # Anny faces -y
        if posture == "lying":
            turn = Rotation.from_euler("zy", [rng.choice([0, 0, 90, 180, 270]), -90], degrees=True)
            vertices = turn.apply(vertices)
        mesh = _add_clothes(vertices, model.faces.numpy(), bone_names, rng)
        credit = f"Anny body {index}", "NAVER; MakeHuman", "CC0"
        yield Asset(decimate_mesh(mesh, _MAX_FACES), f"{posture} person", *credit)


def _draw_angles(rng: Generator, posture: str) -> Angles:
    """A positive pitch bends the trunk forwards, and swings a limb backwards."""
    stride = rng.uniform(-28, 28) * (rng.random() < 0.6)
    lean, hip, knee = rng.normal(2, 5), 4.0, 6.0
    if posture == "standing" and rng.random() < 0.12:
        lean = rng.uniform(20, 60)
    elif posture == "sitting":
        lean, hip, knee, stride = rng.normal(4, 10), rng.uniform(72, 88), rng.uniform(65, 100), 0
    elif posture == "crouching":
        lean, hip, knee = rng.uniform(15, 45), rng.uniform(70, 115), rng.uniform(120, 145)
    elif posture == "riding":
        lean, hip, knee = rng.uniform(15, 45), 45, 60
    elif posture == "lying":
        lean, hip, stride = 0, rng.uniform(0, 25), stride / 3
        knee = 1.6 * hip
    angles: Angles = {
        "spine05": (0.6 * lean, rng.normal(0, 2), rng.normal(0, 5)),
        "spine03": (0.4 * lean, rng.normal(0, 2), rng.normal(0, 6)),
        "neck02": (rng.normal(3, 10), 0, rng.normal(0, 20)),
    }
    for side, sign in (("L", 1), ("R", -1)):
        reach = rng.uniform(20, 110) * (rng.random() < 0.15) + 50 * (posture == "riding")
        spread = rng.uniform(3, 14) + rng.uniform(20, 90) * (rng.random() < 0.08)
        elbow = rng.uniform(0, 80) if rng.random() < 0.4 else rng.uniform(-35, -10)
        angles[f"upperleg01.{side}"] = (sign * stride - hip, sign * rng.normal(3, 3), 0)
        angles[f"lowerleg01.{side}"] = (knee + abs(stride) * rng.random(), 0, 0)
        angles[f"upperarm01.{side}"] = (
            -sign * stride - reach,
            sign * (_REST_ABDUCTION - spread),
            0,
        )
        angles[f"lowerarm01.{side}"] = (-elbow * math.sqrt(0.5), 0, -sign * elbow * math.sqrt(0.5))
    return angles


def _add_clothes(
    vertices: np.ndarray, faces: np.ndarray, bone_names: np.ndarray, rng: Generator
) -> Mesh:
    """Color each garment's part of the body, and inflate it with folds."""

    def select(*prefixes: str) -> np.ndarray:
        return np.any([np.char.startswith(bone_names, prefix) for prefix in prefixes], axis=0)

    head = select("head")
    is_hair = head & (
        vertices[:, 2] - vertices[:, 0] > np.median((vertices[:, 2] - vertices[:, 0])[head]) + 0.07
    )
    sleeves = ("upperarm", "lowerarm") if rng.random() < 0.6 else ("upperarm01",)
    garments = (
        (select("spine", "clavicle", "shoulder", *sleeves), rng.uniform(0.005, 0.04), 220),
        (select("root", "pelvis", "upperleg", "lowerleg"), rng.uniform(0.005, 0.025), 130),
        (select("foot", "toe"), 0.012, 120),
        (is_hair, rng.uniform(0.005, 0.03), 70),
    )
    colors = np.tile(_SKIN_RGB * rng.uniform(0.35, 1.1), (len(vertices), 1))
    thickness = np.zeros(len(vertices))
    for is_covered, garment_thickness, max_brightness in garments:
        hue = rng.normal(1, 0.4 * rng.random(), 3)
        colors[is_covered] = rng.uniform(15, max_brightness) * hue
        thickness[is_covered] = garment_thickness
    thickness *= 1 + 0.4 * np.sin(vertices @ rng.normal(0, 18, (3, 3))).mean(axis=1)
    normals = trimesh.Trimesh(vertices, faces, process=False).vertex_normals
    face_colors = colors[faces[:, 0]].clip(0, 255).astype(np.uint8)
    return Mesh(vertices + normals * thickness[:, None], faces, face_colors)
