import itertools

import numpy as np
import pytest
import trimesh

from cloudattention_core import Classifier, InputError, PartSegmenter


def sample_cone(count):
    return trimesh.sample.sample_surface(trimesh.creation.cone(0.5, 1.5), count, seed=0)[0]


@pytest.mark.parametrize(
    ("count", "scale", "offset"), [(1024, 1, 0), (400, 0.001, 0), (50_000, 300, 5e6)]
)
def test_a_shape_may_have_any_scale_offset_and_point_count(count, scale, offset):
    assert Classifier.load("shapes")(sample_cone(count) * scale + offset).class_name == "cone"


def test_every_finite_point_gets_a_part():
    xyz = sample_cone(5000)
    xyz[7] = np.nan
    class_id = PartSegmenter.load("parts")(xyz, "Car").class_id
    assert class_id[7] == 255
    assert np.delete(class_id, 7).max() < 4


def test_an_unknown_category_and_a_degenerate_cloud_are_refused():
    with pytest.raises(InputError, match="no category 'boat'; it knows car, airplane"):
        PartSegmenter.load("parts")(sample_cone(100), "boat")
    with pytest.raises(InputError, match="two different finite points"):
        Classifier.load("shapes")(np.ones((9, 3)))


def test_a_tables_top_and_legs_are_told_apart():
    corners = [(x, y, 0.35) for x in (-0.55, 0.55) for y in (-0.35, 0.35)]
    meshes = [trimesh.creation.box((0.06, 0.06, 0.7)).apply_translation(c) for c in corners]
    meshes.append(trimesh.creation.box((1.2, 0.8, 0.04)).apply_translation((0, 0, 0.72)))
    xyz = trimesh.sample.sample_surface(trimesh.util.concatenate(meshes), 2048, seed=0)[0]
    model = PartSegmenter.load("parts")
    names = np.take(model.class_names, model(xyz, "table").class_id)
    assert np.mean(names == np.where(xyz[:, 2] > 0.69, "table_top", "table_leg")) > 0.9


def test_a_cars_wheels_roof_and_body_are_told_apart():
    """The car is boxes and cylinders, with x across it, y along it and z up."""
    axle = trimesh.transformations.rotation_matrix(np.pi / 2, [0, 1, 0])
    meshes = [
        trimesh.creation.box(bounds=[(-0.85, -2.2, 0.35), (0.85, 2.2, 0.95)]),
        trimesh.creation.box(bounds=[(-0.7, -1.2, 0.95), (0.7, 0.7, 1.45)]),
    ]
    for center in itertools.product((-0.85, 0.85), (-1.35, 1.35), [0.35]):
        meshes.append(
            trimesh.creation.cylinder(0.35, 0.25, transform=axle).apply_translation(center)
        )
    xyz = trimesh.sample.sample_surface(trimesh.util.concatenate(meshes), 2048, seed=0)[0]
    model = PartSegmenter.load("parts")
    names = np.take(model.class_names, model(xyz).class_id)
    x, y, z = xyz.T
    assert np.mean(names[z < 0.25] == "wheel") > 0.9
    assert np.mean(names[(z > 1.44) & (abs(x) < 0.4) & (abs(y + 0.25) < 0.5)] == "roof") > 0.9
    assert np.mean(names[(abs(x) > 0.84) & (abs(y) < 0.7)] == "body") > 0.9
