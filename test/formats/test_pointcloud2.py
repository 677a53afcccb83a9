import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudattention_core import InputError
from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.preprocessing.scan import Scan
from support.clouds import CAMERAS, LIDARS, XYZ, build_cloud, decode_points

XYZS = np.random.default_rng(0).normal(size=(24, 3)).astype(np.float32)
HASHES = {
    messages.DETECTIONS: "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    messages.LABEL_INFO: "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    messages.TRANSFORMS: "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("name", HASHES)
def test_our_definitions_are_the_standard_types(name):
    assert messages.get_types().hash_rihs01(name) == f"RIHS01_{HASHES[name]}"


@given(
    st.sampled_from(list(LIDARS.values())),
    st.sampled_from([1, 4, 24]),
    st.sampled_from("<>"),
    st.integers(0, 9),
)
def test_any_layout_decodes_and_gains_our_fields_without_losing_any(layout, height, order, padding):
    message = build_cloud(
        XYZS, layout, height=height, order=order, padding=padding, intensity=np.arange(24)
    )
    points = pointcloud2.decode(message)
    scan = Scan.from_columns(fields.to_columns(points.ravel()))
    assert points.shape == (height, 24 // height)
    assert (scan.xyz == XYZS).all()
    assert (scan.intensity == np.arange(24)).all()
    once = pointcloud2.append_outputs(points, dict.fromkeys(fields.OUTPUTS, np.full(24, 9)))
    twice = pointcloud2.append_outputs(once, dict.fromkeys(fields.OUTPUTS, np.arange(24)))
    decoded = decode_points(messages.serialize(pointcloud2.encode(twice, message.header)))
    renamed = [f"original_{name}" for name in fields.OUTPUTS]
    assert decoded.dtype.names == (*points.dtype.names, *renamed, *fields.OUTPUTS)
    assert all((decoded[name] == 9).all() for name in renamed)
    assert all((decoded[name] == points[name].ravel()).all() for name in points.dtype.names)
    assert all((decoded[name] == np.arange(24)).all() for name in fields.OUTPUTS)


def test_a_bright_packed_color_is_a_color_and_not_nan():
    packed = np.full(24, 0xFFFF8001, "u4").view("f4")
    points = pointcloud2.decode(build_cloud(XYZS, CAMERAS["zed"], rgb=packed))
    assert Scan.from_columns(fields.to_columns(points.ravel())).rgb[0].tolist() == [255, 128, 1]


@pytest.mark.parametrize(
    ("layout", "changes", "reason"),
    [
        ("x:f4@0 y:f4@4", {}, "no z field"),
        ("x:f4@0 y:f4@2 z:f4@8", {}, "'x' and 'y' overlap"),
        (XYZ, {"point_step": 10}, "ends past the point_step"),
        (XYZ, {"width": 25}, "do not fit"),
        (XYZ, {"width": 5_000_001}, "limit is 5,000,000"),
    ],
)
def test_a_malformed_cloud_is_refused_with_the_reason(layout, changes, reason):
    message = build_cloud(XYZS, (layout, 12))
    vars(message).update(changes)
    with pytest.raises(InputError, match=reason):
        pointcloud2.decode(message)
