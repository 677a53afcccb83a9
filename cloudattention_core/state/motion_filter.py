"""A constant-velocity Kalman filter whose measurement is how an object's outline has moved.

A box's center shifts when more of an object comes into view. But then only one end of its extent
moves, and the other stays. So along each axis the true displacement lies between those of the two
ends: a prediction inside that interval stands, and one outside is corrected to its nearer end.
"""

import numpy as np

from cloudattention_core.perception.observations import AXES, AXIS_COUNT

_ACCELERATION_VARIANCE = 1.0  # (m/s)² gained in a second
_INTERVAL_WEIGHT = 0.3  # of an interval's width, as a standard deviation


def predict_states(
    mean: np.ndarray, covariance: np.ndarray, elapsed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """States [T, (x y vx vy)] and their covariances, `elapsed` [T] seconds on."""
    transition = np.eye(4) + np.eye(4, k=2) * elapsed[:, None, None]
    duration = np.abs(elapsed)
    blocks = np.array(
        [[duration**3 / 3, elapsed * duration / 2], [elapsed * duration / 2, duration]]
    )
    noise = _ACCELERATION_VARIANCE * np.einsum("abt,ij->taibj", blocks, np.eye(2)).reshape(-1, 4, 4)
    predicted = (transition @ mean[..., None])[..., 0]
    return predicted, transition @ covariance @ transition.swapaxes(1, 2) + noise


def correct_states(
    mean: np.ndarray, covariance: np.ndarray, shifts: np.ndarray, noise_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corrected states and covariances, and the measured positions [T, 2].

    `shifts` [T, axes, 2] are the observed ends of each extent, less the predicted ones.
    """
    low, high = shifts.min(axis=2), shifts.max(axis=2)
    residuals = np.clip(0, low, high)
    # The axes see the same points, so together they count as two.
    weights = 2 / AXIS_COUNT / (noise_m**2 + (_INTERVAL_WEIGHT * (high - low)) ** 2)
    measurement_covariance = np.linalg.inv(AXES.T * weights[:, None] @ AXES)
    innovation = measurement_covariance @ ((weights * residuals) @ AXES)[..., None]
    gain = covariance[:, :, :2] @ np.linalg.inv(covariance[:, :2, :2] + measurement_covariance)
    corrected = mean + (gain @ innovation)[..., 0]
    return corrected, covariance - gain @ covariance[:, :2], mean[:, :2] + innovation[..., 0]
