import numpy as np
import pytest

from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.scene import BOX, CYLINDER, ELLIPSOID, Material, Scene
from cloudattention_core.simulation.street import generate_street


@pytest.mark.parametrize(
    ("primitive_type", "norm"),
    [
        (BOX, lambda x, y, z: np.max(np.abs([x, y, z]), axis=0)),
        (ELLIPSOID, lambda x, y, z: np.sqrt(x * x + y * y + z * z)),
        (CYLINDER, lambda x, y, z: np.maximum(np.hypot(x, y), abs(z))),
    ],
)
def test_returns_lie_on_the_nearest_primitive(primitive_type, norm):
    scene = Scene()
    scene.add(primitive_type, Material(2, 0.5), (12, 0, 0), (1, 1, 1))
    scene.add(primitive_type, Material(1, 0.5), (5, 0, 0), (2, 4, 3))
    sweep = Lidar(16, 360, -15, 15, height=0, noise=0).sweep(scene)
    assert len(sweep.xyz) > 100
    assert set(sweep.label) == {1}
    assert sweep.xyz[:, 0].max() < 5
    np.testing.assert_allclose(norm(*((sweep.xyz - (5, 0, 0)) / (1, 2, 1.5)).T), 1, atol=0.02)


def test_a_street_has_every_class_and_is_the_same_each_time(outdoor):
    first, second = (Lidar().sweep(generate_street(1)) for _ in range(2))
    np.testing.assert_array_equal(first.xyz, second.xyz)
    assert all(np.isin(first.label & 0xFFFF, entry.labels).any() for entry in outdoor.spec.classes)
