from pathlib import Path

import numpy as np
import pytest

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.preprocessing.file_scan import load_file_scan
from cloudattention_core.preprocessing.ground_plane import fit_ground_plane
from support.scenes import OPTICAL_TO_BODY, WALL, add_block, create_floor, render_depth_frame


def load_points(xyz, height=1, **options):
    content = PointFile(dict(zip("xyz", xyz.T, strict=True)), height)
    return load_file_scan(content, Path("scan.ply"), **options)


@pytest.fixture(scope="module")
def frame():
    scene = add_block(create_floor(), WALL, (4, 5), (-9, 9), (0, 3))
    return render_depth_frame(scene, 1.2, 15)[0]


@pytest.mark.parametrize(
    ("transform", "reason", "remedy"),
    [
        (lambda xyz: xyz * 1000, "millimeters", {"units": "mm", "up": "-y"}),
        (lambda xyz: xyz, "optical frame, where up is -y", {"up": "-y"}),
        (lambda xyz: xyz * (1, -1, -1), "where up is y", {"up": "y"}),
    ],
)
def test_a_doubtful_unit_or_axis_is_refused_until_it_is_stated(frame, transform, reason, remedy):
    with pytest.raises(InputError, match=reason):
        load_points(transform(frame))
    scan, orientation, _ = load_points(transform(frame), **remedy)
    assert fit_ground_plane(scan, orientation, 0.06).pose[2, 3] == pytest.approx(1.2, abs=0.02)


@pytest.mark.parametrize(
    ("scale", "offset", "reason"),
    [((1e-5, 1e-5, 1), (8.4, 49.0, 110), "degrees"), (1, (4.1e6, 6.1e5, 4.83e6), "geocentric")],
)
def test_unprojected_coordinates_are_refused(sweep, scale, offset, reason):
    with pytest.raises(InputError, match=reason):
        load_points(sweep.xyz.astype(float) * scale + offset)


@pytest.mark.parametrize("offset", [(0, 0, 0), (0, 0, 3), (0, 0, 300), (456789, 6370000, 312)])
def test_a_scan_in_meters_is_accepted_anywhere(sweep, offset):
    np.testing.assert_array_equal(
        load_points(sweep.xyz + np.array(offset)).orientation.rotation, np.eye(3)
    )


def test_a_pixel_grid_gives_the_orientation(frame):
    np.testing.assert_array_equal(
        load_points(frame, height=120).orientation.rotation, OPTICAL_TO_BODY
    )


def test_saturated_returns_are_misses(frame):
    is_saturated = np.random.default_rng(0).random(len(frame)) < 0.05
    xyz = frame.copy()
    xyz[is_saturated] *= 65.535 / xyz[is_saturated, 2:]
    xyz[is_saturated, 2] = 65.535
    scan = load_points(xyz, height=120).scan
    np.testing.assert_array_equal(np.isnan(scan.xyz[:, 0]), is_saturated)
