"""The features of each voxel. None depends on the sensor's position or intensity scale."""

import numpy as np

from cloudattention_core.geometry.clustering import label_clusters
from cloudattention_core.geometry.voxels import Voxels, compute_voxel_means
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.spec.card import FEATURE_CHANNELS, ModelSpec

_MIN_SURFACE_VOXELS = 6


def compute_scene_features(
    scan: Scan, voxels: Voxels, floor: np.ndarray, top: np.ndarray, spec: ModelSpec
) -> np.ndarray:
    """Float32 [channels, V]. A feature that the scan lacks is zero in all of its channels."""
    features = np.zeros((spec.channels, len(voxels.xyz)), np.float32)
    ends = np.cumsum([FEATURE_CHANNELS[name] for name in spec.features])
    for name, out in zip(spec.features, np.split(features, ends), strict=False):
        if name == "relief":
            _write_relief(voxels.xyz, voxels.spread, floor, top, spec.voxel, out)
        elif name == "intensity" and scan.intensity is not None:
            _write_intensity(scan.intensity, voxels, out)
        elif name == "rgb" and scan.rgb is not None:
            _write_color(scan.rgb, voxels, out)
    return features


def find_reflections(voxels: Voxels, voxel: float) -> np.ndarray:
    """The mask of isolated voxels under the ground plane, as a wet road or a shiny floor gives."""
    candidates = np.flatnonzero((voxels.xyz[:, 2] < -0.5 * voxel) & (voxels.sizes <= 2))
    labels = label_clusters(voxels.xyz[candidates], 2.5 * voxel, 0.25 * voxel)
    is_reflection = np.zeros(len(voxels.xyz), bool)
    is_reflection[candidates] = np.bincount(labels)[labels] < _MIN_SURFACE_VOXELS
    return is_reflection


@kernel
def _write_soft_sign(
    values: np.ndarray, half: float, gain: int, offset: int, out: np.ndarray
) -> None:
    """gain s + offset, where s is linear near 0, and 0.5 at `half`, on the way to ±1."""
    for i in range(len(values)):
        out[i] = np.float32(gain) * values[i] / (abs(values[i]) + np.float32(half)) + np.float32(
            offset
        )


def _write_relief(
    xyz: np.ndarray,
    spread: np.ndarray,
    floor: np.ndarray,
    top: np.ndarray,
    voxel: float,
    out: np.ndarray,
) -> None:
    """Height over the ground plane and over the lowest point nearby, each coarse and fine; depth
    under the highest point of the column; and roughness."""
    z = xyz[:, 2].copy()
    _write_soft_sign(z, 20 * voxel, 4, -1, out[0])
    _write_soft_sign(z, 1.5 * voxel, 2, -1, out[1])
    _write_soft_sign(z - floor, 8 * voxel, 4, -1, out[2])
    _write_soft_sign(z - floor, 0.6 * voxel, 4, -2, out[3])
    _write_soft_sign(top - z, 6 * voxel, 4, -1, out[4])
    _write_soft_sign(spread, 0.06 * voxel, 3, -1, out[5])


def _write_intensity(intensity: np.ndarray, voxels: Voxels, out: np.ndarray) -> None:
    """Intensity against the scan's mean, so that the sensor's scale drops out."""
    means = compute_voxel_means(intensity[:, None], voxels.voxel_of, len(voxels.xyz))[0].clip(
        0, 1e30
    )
    if means.max() > means.min() * 1.001:  # some drivers fill the field with a constant
        scan_mean = np.float32(means.mean(dtype=np.float64))
        out[0], out[1] = 2.5 * (means - scan_mean) / (means + scan_mean), 1


def _write_color(rgb: np.ndarray, voxels: Voxels, out: np.ndarray) -> None:
    """Brightness and two color differences, which training tells apart more easily than RGB."""
    means = compute_voxel_means(rgb, voxels.voxel_of, len(voxels.xyz)).clip(0, 255)
    if np.ptp(means, axis=1).max() > 0.5:  # likewise
        red, green, blue = means
        out[:3] = (red + green + blue) / 192 - 2, (red - green) / 16, (green - blue) / 16
        out[3] = 1
