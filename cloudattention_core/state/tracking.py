"""Follow objects from scan to scan: a global assignment, and a Kalman filter for each track."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cloudattention_core.perception.observations import (
    AXES,
    AXIS_COUNT,
    OBSERVATION,
    find_enclosing_boxes,
)
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.state.motion_filter import correct_states, predict_states

MAX_TRACKS = 1000  # the objects with the most points; any further ones get a new id in each scan
_FLOAT_FIELDS = "x y z vx vy vz length width height yaw velocity_stddev age"
TRACK_REPORT = np.dtype(
    [
        *((name, "f4") for name in _FLOAT_FIELDS.split()),
        ("instance_id", "u4"),
        ("class_id", "u1"),
        ("moving", "u1"),
    ],
    align=True,
)

_TRACK_TIMEOUT_S = 1.5
_TENTATIVE_TIMEOUT_S = 0.35  # for an unconfirmed track of no known class
_CONFIRMATION_HITS = 3
_ESTABLISHED_HITS = 20
_SENSOR_SLOTS = 4  # outlines kept for each track, since each sensor sees another side
_MIN_VEHICLE_LENGTH_M = 1.5
_MAX_SPEED_M_S = (9.0, 25.0)  # of a shorter object, and of one of that length
_GATE_DEVIATIONS = 3.0
_MIN_GATE_M = 0.4
_MAX_GATE_GROWTH_M = 3.0
_HALF_CONFIDENCE_HITS = 5
_CLASS_CHANGE_WEIGHT = 0.3  # of a match between two classes, or a known one and none
_MIN_CLASS_CHANGE_SIZE = 0.25  # the ratio of their point counts, unless they coincide
_DUPLICATE_MARGIN_M = 0.25
_LENGTH_DECAY = 0.9  # for each scan, while part of the object may be occluded
_MOVING_SPEED_M_S = 0.4
_MOVING_DEVIATIONS = 2.0
_MOTION_TIMEOUT_S = 0.65  # between two scans with evidence
_STILL_MOVING_FRACTION = 0.5  # of both thresholds, for a track that already moves

_TRACK = np.dtype(
    [
        ("observation", OBSERVATION),  # the latest
        ("track_id", "u4"),
        ("hit_count", "i8"),
        ("first_time", "f8"),
        ("last_time", "f8"),
        ("length", "f8"),
        ("mean", "f8", 4),  # x y vx vy, of a point that is fixed to the object
        ("covariance", "f8", (4, 4)),
        ("outlines", "f8", (_SENSOR_SLOTS, AXIS_COUNT, 2)),  # extents from that point
        ("outline_times", "f8", _SENSOR_SLOTS),
        ("is_fast", "?"),  # by its velocity estimate
        ("is_moving", "?"),  # fast, and lately seen to move
        ("motion_time", "f8"),
    ],
    align=True,
)


class Tracker:
    """The tracks in one frame with z up, on one clock. This is state of the robot."""

    def __init__(self, track_ids: Iterator[int]) -> None:
        self._track_ids = track_ids
        self._tracks = np.zeros(0, _TRACK)

    def update(
        self, observations: np.ndarray, time: float, noise_m: float, sensor_index: int = 0
    ) -> np.ndarray:
        """A track id for each row of OBSERVATION. `noise_m` is the precision of their extents."""
        slot = sensor_index % _SENSOR_SLOTS
        tracks = self._tracks[_is_alive(self._tracks, time)]
        largest = np.argsort(-observations["point_count"], kind="stable")[:MAX_TRACKS]
        rows, columns = _match(observations[largest], tracks, time)
        updated = _start_tracks(observations, time, noise_m, slot)
        matched = largest[rows]
        updated[matched] = _extend_tracks(
            tracks[columns], observations[matched], time, noise_m, slot
        )
        is_new = updated["track_id"] == 0
        updated["track_id"][is_new] = np.fromiter(self._track_ids, np.uint32, is_new.sum())
        unseen = np.delete(tracks, columns)
        unseen = unseen[unseen["outline_times"][:, slot] != time]  # some drivers repeat one stamp
        self._tracks = np.concatenate([updated[largest], unseen])[:MAX_TRACKS]
        return updated["track_id"]

    def get_fast_ids(self) -> np.ndarray:
        return np.sort(self._tracks["track_id"][self._tracks["is_fast"]])

    def mark_moving(self, track_ids: np.ndarray, time: float) -> None:
        """These tracks have been seen to move. One such scan alone may be rays through windows."""
        has_moved = np.isin(self._tracks["track_id"], track_ids)
        is_repeated = time - self._tracks["motion_time"] < _MOTION_TIMEOUT_S
        self._tracks["is_moving"] |= has_moved & is_repeated
        self._tracks["motion_time"][has_moved] = time

    def get_moving_ids(self) -> np.ndarray:
        return self._tracks["track_id"][self._tracks["is_moving"]]

    def report(self, time: float, pose: np.ndarray) -> np.ndarray:
        """Rows of TRACK_REPORT for the confirmed tracks at `time`, transformed by `pose`.

        A track that is out of view is predicted. `yaw` is about the vertical, whatever `pose` is.
        """
        tracks = _hide_duplicates(
            self._tracks[self._tracks["hit_count"] >= _CONFIRMATION_HITS], time
        )
        latest = tracks["observation"]
        _, covariance = predict_states(
            tracks["mean"], tracks["covariance"], time - tracks["last_time"]
        )
        velocity = (tracks["mean"][:, 2:] * tracks["is_moving"][:, None]) @ np.eye(2, 3)
        center = _predict_centers(tracks, time)
        center = np.column_stack([center, latest["center"][:, 2]])
        # A box has no front, so a moving one points along its velocity.
        is_reversed = np.cos(latest["yaw"] - np.arctan2(velocity[:, 1], velocity[:, 0])) < 0
        yaw = latest["yaw"] + np.pi * (is_reversed & tracks["is_moving"])
        values = np.column_stack(
            [
                center @ pose[:3, :3].T + pose[:3, 3],
                velocity @ pose[:3, :3].T,
                latest["size"],
                (yaw + np.pi) % (2 * np.pi) - np.pi,
                _get_speed_deviations(covariance),
                time - tracks["first_time"],
            ]
        )
        report = np.zeros(len(tracks), TRACK_REPORT)
        for name, column in zip(_FLOAT_FIELDS.split(), values.T, strict=True):
            report[name] = column
        report["instance_id"] = tracks["track_id"]
        report["class_id"] = latest["class_id"]
        report["moving"] = tracks["is_moving"]
        return report


def _is_alive(tracks: np.ndarray, time: float) -> np.ndarray:
    is_unknown = tracks["observation"]["class_id"] == NO_LABEL
    is_tentative = is_unknown & (tracks["hit_count"] < _CONFIRMATION_HITS)
    return time - tracks["last_time"] <= np.where(
        is_tentative, _TENTATIVE_TIMEOUT_S, _TRACK_TIMEOUT_S
    )


def _hide_duplicates(tracks: np.ndarray, time: float) -> np.ndarray:
    """Without the unseen tracks that lie in a seen one, as after an object split for a moment.

    An established object stays, since it has only merged with its neighbor.
    """
    predicted = tracks["observation"].copy()
    predicted["center"][:, :2] = _predict_centers(tracks, time)
    is_seen = tracks["last_time"] == time
    is_enclosed = find_enclosing_boxes(predicted, predicted[is_seen], _DUPLICATE_MARGIN_M) >= 0
    is_established = tracks["hit_count"] >= _ESTABLISHED_HITS
    is_established &= predicted["class_id"] != NO_LABEL
    return tracks[is_seen | is_established | ~is_enclosed]


def _get_speed_deviations(covariance: np.ndarray) -> np.ndarray:
    return np.sqrt((covariance[:, 2, 2] + covariance[:, 3, 3]) / 2)


def _predict_centers(tracks: np.ndarray, time: float) -> np.ndarray:
    """A confirmed track that does not move stays where it was seen."""
    may_move = tracks["is_moving"] | (tracks["hit_count"] <= _CONFIRMATION_HITS)
    elapsed = (time - tracks["last_time"]) * may_move
    return tracks["observation"]["center"][:, :2] + tracks["mean"][:, 2:] * elapsed[:, None]


def _match(
    observations: np.ndarray, tracks: np.ndarray, time: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices in `observations`, and those of their tracks."""
    latest = tracks["observation"]
    elapsed = np.abs(time - tracks["last_time"])
    distance = cdist(observations["center"][:, :2], _predict_centers(tracks, time))

    # A box's center shifts by up to half its length as more of the object comes into view.
    length = np.maximum.outer(observations["size"][:, 0], tracks["length"])
    growth = _GATE_DEVIATIONS * _get_speed_deviations(tracks["covariance"]) * elapsed
    gate = length / 2 + _MIN_GATE_M + np.minimum(growth, _MAX_GATE_GROWTH_M)
    proximity = (1 - distance / gate).clip(0)

    size = np.minimum.outer(observations["point_count"], latest["point_count"])
    size_ratio = size / np.maximum.outer(observations["point_count"], latest["point_count"])
    affinity = _CLASS_CHANGE_WEIGHT * (
        (size_ratio > _MIN_CLASS_CHANGE_SIZE) | (distance < _MIN_GATE_M)
    )
    affinity[np.equal.outer(observations["class_id"], latest["class_id"])] = 1

    # Large objects and long tracks weigh more, so that no fragment takes over a car.
    confidence = tracks["hit_count"] / (tracks["hit_count"] + _HALF_CONFIDENCE_HITS)
    score = proximity * affinity * size * (confidence / (1 + 2 * elapsed))
    rows, columns = linear_sum_assignment(score, maximize=True)
    is_match = score[rows, columns] > 0
    return rows[is_match], columns[is_match]


def _start_tracks(observations: np.ndarray, time: float, noise_m: float, slot: int) -> np.ndarray:
    tracks = np.zeros(len(observations), _TRACK)
    tracks["observation"] = observations
    tracks["hit_count"] = 1
    tracks["first_time"] = tracks["last_time"] = time
    tracks["length"] = observations["size"][:, 0]
    tracks["mean"][:, :2] = observations["center"][:, :2]
    max_speed = np.where(tracks["length"] < _MIN_VEHICLE_LENGTH_M, *_MAX_SPEED_M_S)
    tracks["covariance"][:, [0, 1], [0, 1]] = noise_m**2
    tracks["covariance"][:, [2, 3], [2, 3]] = (max_speed[:, None] / _GATE_DEVIATIONS) ** 2
    tracks["outline_times"] = tracks["motion_time"] = -np.inf
    _store_outlines(tracks, tracks["mean"][:, :2], time, slot)
    return tracks


def _store_outlines(tracks: np.ndarray, positions: np.ndarray, time: float, slot: int) -> None:
    tracks["outlines"][:, slot] = tracks["observation"]["extents"] - (positions @ AXES.T)[..., None]
    tracks["outline_times"][:, slot] = time


def _extend_tracks(
    tracks: np.ndarray, observations: np.ndarray, time: float, noise_m: float, slot: int
) -> np.ndarray:
    mean, covariance = predict_states(
        tracks["mean"], tracks["covariance"], time - tracks["last_time"]
    )
    has_own_outline = time - tracks["outline_times"][:, slot] < _TRACK_TIMEOUT_S
    slots = np.where(has_own_outline, slot, tracks["outline_times"].argmax(axis=1))
    expected = tracks["outlines"][np.arange(len(tracks)), slots] + (mean[:, :2] @ AXES.T)[..., None]
    mean, covariance, positions = correct_states(
        mean, covariance, observations["extents"] - expected, noise_m
    )
    has_class = observations["class_id"] != NO_LABEL
    class_ids = np.where(has_class, observations["class_id"], tracks["observation"]["class_id"])
    tracks["observation"] = observations
    tracks["observation"]["class_id"] = class_ids  # a known class outlasts a missed label
    tracks["mean"] = mean
    tracks["covariance"] = covariance
    tracks["hit_count"] += 1
    tracks["last_time"] = time
    tracks["length"] = np.maximum(observations["size"][:, 0], _LENGTH_DECAY * tracks["length"])
    _store_outlines(tracks, positions, time, slot)

    min_speed = np.maximum(
        _MOVING_SPEED_M_S, _MOVING_DEVIATIONS * _get_speed_deviations(covariance)
    )
    min_speed *= np.where(tracks["is_moving"], _STILL_MOVING_FRACTION, 1)
    tracks["is_fast"] = np.hypot(mean[:, 2], mean[:, 3]) > min_speed
    tracks["is_moving"] &= tracks["is_fast"] & (time - tracks["motion_time"] < _MOTION_TIMEOUT_S)
    return tracks
