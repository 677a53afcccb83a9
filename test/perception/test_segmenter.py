import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cloudattention_core import InputError, Segmenter
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.street import generate_street
from support.scenes import scan_room


def get_true_classes(sweep, model):
    table = np.full(2**16, 255)
    for index, entry in enumerate(model.spec.classes):
        table[list(entry.labels)] = index
    return table[sweep.label & 0xFFFF]


def test_a_street_is_labeled(outdoor, sweep):
    result = outdoor(sweep.xyz, sweep.intensity)
    assert result.class_id.dtype == np.uint8
    assert result.probability.dtype == np.float32
    assert np.mean(result.class_id == get_true_classes(sweep, outdoor)) > 0.9


def test_labels_are_the_same_on_every_run_and_any_number_of_threads(outdoor, sweep):
    first, second = outdoor(sweep.xyz), Segmenter.load("outdoor", "cpu", threads=1)(sweep.xyz)
    np.testing.assert_array_equal(first.class_id, second.class_id)
    np.testing.assert_array_equal(first.probability, second.probability)


@pytest.mark.parametrize("step", [0, 0.01], ids=["exact", "rounded to 1 cm"])
def test_labels_and_objects_survive_a_shuffle(outdoor, sweep, step):
    xyz = np.round(sweep.xyz / step) * np.float32(step) if step else sweep.xyz
    order = np.random.default_rng(0).permutation(len(xyz))
    before, after = outdoor(xyz, sweep.intensity), outdoor(xyz[order], sweep.intensity[order])
    np.testing.assert_array_equal(after.class_id, before.class_id[order])
    np.testing.assert_array_equal(after.instance_id, before.instance_id[order])


def test_misses_keep_their_index_and_change_nothing(outdoor, sweep):
    indices = [0, 5, 5, 900]
    xyz = np.insert(
        sweep.xyz, indices, [[np.nan, 0, 1], [0, 0, 0], [np.inf] * 3, [1, -np.inf, 0]], axis=0
    )
    np.testing.assert_array_equal(
        outdoor(xyz).class_id, np.insert(outdoor(sweep.xyz).class_id, indices, 255)
    )


@pytest.mark.parametrize(
    ("change", "min_agreement"),
    [
        (lambda xyz, intensity: (xyz, intensity * 5000), 0.999),
        (lambda xyz, intensity: (xyz + np.array([456789.1, 5432109.8, 312.3]), intensity), 0.99),
        (lambda xyz, intensity: (xyz + np.float32([0, 0, 1.3]), intensity), 0.99),
        (
            lambda xyz, intensity: (
                Rotation.from_euler("y", 28, degrees=True).apply(xyz),
                intensity,
            ),
            0.95,
        ),
        (lambda xyz, intensity: (xyz, None), 0.9),
    ],
    ids=["intensity scale", "UTM", "height", "tilt", "no intensity"],
)
def test_labels_are_invariant_to_sensor_perturbations(outdoor, sweep, change, min_agreement):
    before = outdoor(sweep.xyz, sweep.intensity)
    after = outdoor(*change(sweep.xyz, sweep.intensity))
    assert np.mean(before.class_id == after.class_id) > min_agreement


def test_a_sensor_near_the_ground_finds_it_and_the_vehicles(outdoor):
    sweep = Lidar(32, 1200, -16, 15, height=0.4).sweep(generate_street(4))
    result, vehicle = outdoor(sweep.xyz, sweep.intensity), outdoor.class_names.index("vehicle")
    assert result.ground.found
    assert result.ground.pose[2, 3] == pytest.approx(0.4, abs=0.08)
    truth = get_true_classes(sweep, outdoor) == vehicle
    predicted = result.class_id == vehicle
    assert (truth & predicted).sum() / (truth | predicted).sum() > 0.85


def test_a_hilly_map_is_labeled_as_well_as_a_scan(outdoor, sweep):
    corners = [(x, y, 0) for x in range(0, 400, 100) for y in (0, 100, 200)]
    xyz = np.concatenate([sweep.xyz + corner for corner in corners])
    xyz[:, 2] += 4 * np.sin(xyz[:, 0] / 90) + 2 * np.cos(xyz[:, 1] / 70)
    class_id = outdoor(xyz, np.tile(sweep.intensity, 12)).class_id.reshape(12, -1)
    assert (class_id == get_true_classes(sweep, outdoor)).mean(axis=1).min() > 0.85


def test_no_wall_is_taken_for_the_ground():
    indoor = Segmenter.load("indoor", "cpu")
    assert indoor(scan_room().xyz).ground.found
    result = indoor(scan_room(lowest=-12).xyz)
    assert not result.ground.found
    assert np.mean(result.class_id == indoor.class_names.index("floor")) < 0.01


def test_boxes_hold_their_objects_points_even_when_tilted(outdoor, sweep):
    xyz = Rotation.from_euler("x", 20, degrees=True).apply(sweep.xyz)
    result = outdoor(xyz, sweep.intensity)
    assert "vehicle" in {detection.class_name for detection in result.objects}
    for index, detection in enumerate(result.objects, start=1):
        inside = (xyz[result.instance_id == index] - detection.box.center) @ detection.box.rotation
        assert len(inside) == detection.points
        assert (abs(inside) < detection.box.size / 2 + 0.25).all()
        assert 0 < detection.score <= 1


@pytest.mark.parametrize("count", [0, 1, 2, 20])
def test_a_tiny_cloud_is_not_an_error(outdoor, count):
    result = outdoor(np.random.default_rng(0).normal(size=(count, 3)))
    assert result.class_id.shape == result.instance_id.shape == (count,)
    assert (result.class_id < 7).all()


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda model: model(np.zeros((3, 9))), r"shape \(N, 3\)"),
        (lambda model: model(np.zeros((9, 3)), np.zeros(8)), "intensity must have shape"),
        (lambda model: model(np.zeros((9, 3)), up="w"), "up must be"),
        (lambda _: Segmenter.load("outdor"), "indoor, indoor_open, outdoor"),
        (lambda _: Segmenter.load("shapes"), "classifies shapes"),
        (lambda _: Segmenter.load("outdoor", "tpu"), "no device"),
    ],
)
def test_invalid_arguments_are_named(outdoor, call, reason):
    with pytest.raises(InputError, match=reason):
        call(outdoor)
