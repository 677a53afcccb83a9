import itertools

import numpy as np
import pytest

from cloudattention_core.perception.observations import AXES, OBSERVATION
from cloudattention_core.state.timelines import Timelines
from cloudattention_core.state.tracking import Tracker

NOISE_M = 0.07


def observe_cars(*positions, length=4.0, point_count=200, class_id=5):
    rows = np.zeros(len(positions), OBSERVATION)
    rows["class_id"] = class_id
    rows["point_count"] = point_count
    rows["center"][:, :2] = np.reshape(positions, (-1, 2))
    rows["size"] = length, 2, 1.5
    half_extents = np.abs(AXES) @ (length / 2, 1)
    rows["extents"] = (rows["center"][:, :2] @ AXES.T)[..., None] + np.outer(half_extents, (-1, 1))
    return rows


def update(tracker, observations, time):
    """With evidence of motion for every track, so that the filter alone decides."""
    track_ids = tracker.update(observations, time, NOISE_M).tolist()
    tracker.mark_moving(tracker.get_fast_ids(), time)
    return track_ids


@pytest.fixture
def tracker():
    return Tracker(itertools.count(1))


def test_passing_cars_keep_their_ids_and_get_their_velocities(tracker):
    for i in range(15):
        positions = [(1.5 * i - 9, 0), (9 - 1.5 * i, 3)][: 1 if i == 8 else 2]
        assert update(tracker, observe_cars(*positions), i / 10) == [1, 2][: len(positions)]
    report = tracker.report(1.4, np.eye(4))
    np.testing.assert_allclose(report["vx"], (15, -15), atol=0.1)
    np.testing.assert_allclose(np.cos(report["yaw"]), (1, -1))
    np.testing.assert_allclose(report["age"], 1.4)


def test_a_parked_car_that_comes_into_view_does_not_move(tracker):
    for i in range(15):
        length = 2 + 0.2 * i
        update(tracker, observe_cars((10 + length / 2, 0), length=length), i / 10)
    [track] = tracker.report(1.4, np.eye(4))
    assert not track["moving"]
    assert track["vx"] == 0


def test_evidence_in_a_single_scan_is_no_motion(tracker):
    for i in range(10):
        tracker.update(observe_cars((0.1 * i, 0)), i / 10, NOISE_M)
    tracker.mark_moving(np.array([1]), 0.8)
    assert not tracker.get_moving_ids().size
    tracker.mark_moving(np.array([1]), 0.9)
    assert tracker.get_moving_ids().tolist() == [1]


def test_parked_cars_that_merge_for_a_scan_are_both_still_reported(tracker):
    for i in range(25):
        update(tracker, observe_cars((0, 0), (4.5, 0)), i / 10)
    update(tracker, observe_cars((2.2, 0), length=8.5, point_count=400), 2.5)
    assert sorted(tracker.report(2.5, np.eye(4))["instance_id"]) == [1, 2]


def test_a_track_is_predicted_through_a_second_of_occlusion(tracker):
    for i in range(10):
        update(tracker, observe_cars((0.8 * i, 0)), i / 10)
    for i in range(10, 20):
        update(tracker, observe_cars(), i / 10)
    assert tracker.report(1.9, np.eye(4))["x"] == pytest.approx([15.2], abs=0.2)
    assert update(tracker, observe_cars((16, 0)), 2.0) == [1]


def test_a_track_is_reported_from_its_third_scan_until_it_times_out(tracker):
    counts = []
    for i in range(22):
        update(tracker, observe_cars((5, 0)) if i < 3 else observe_cars(), i / 10)
        counts.append(len(tracker.report(i / 10, np.eye(4))))
    assert counts[:16] == [0, 0] + [1] * 14
    assert counts[-3:] == [0, 0, 0]


def test_a_car_that_splits_in_two_gets_its_own_id_back(tracker):
    for i in range(5):
        update(tracker, observe_cars((10, 0)), i / 10)
    assert update(tracker, observe_cars((9, 0), (11.2, 0), length=2), 0.5) == [1, 2]
    assert update(tracker, observe_cars((10.2, 0)), 0.6) == [1]


def test_tracks_end_although_the_stamp_never_changes(tracker):
    for position in (5, 5, 5, 50, 50, 50):
        update(tracker, observe_cars((position, 0)), 0)
    assert tracker.report(0, np.eye(4))["x"] == [50]


def test_a_missed_label_keeps_the_id_and_the_class(tracker):
    for i in range(4):
        assert update(tracker, observe_cars((5, 0), class_id=255 if i == 3 else 5), i / 10) == [1]
    assert tracker.report(0.3, np.eye(4))["class_id"] == [5]


def test_the_largest_thousand_objects_keep_their_ids(tracker):
    small = observe_cars(*[(10 * i, 50) for i in range(1200)], point_count=9)
    cars = np.concatenate([small, observe_cars(*[(10 * i, 0) for i in range(1000)])])
    first, second = (update(tracker, cars, time) for time in (0, 0.1))
    assert first[1200:] == second[1200:]


@pytest.mark.parametrize(
    ("time", "frame"), [(100.1, "rear"), (99.9, "front"), (0, "front"), (1e9, "front")]
)
def test_another_frame_or_a_stray_stamp_erases_no_track(time, frame):
    timelines = Timelines()
    first = update(timelines.select("front", 100).tracker, observe_cars((10, 0)), 100)
    update(timelines.select(frame, time).tracker, observe_cars((-30, 0)), time)
    assert update(timelines.select("front", 100.2).tracker, observe_cars((10, 0)), 100.2) == first


def test_time_going_backwards_starts_new_tracks():
    timelines = Timelines()
    for time in (10, 10.1, 10.2, 0):
        tracker = timelines.select("odom", time).tracker
        track_ids = update(tracker, observe_cars((10, 0)), time)
    assert track_ids == [2]
    assert not len(tracker.report(0, np.eye(4)))
