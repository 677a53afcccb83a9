import struct

import numpy as np
import pypcd4
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plyfile import PlyData

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.formats.point_files.pcd import PcdOptions

ORIGINALS = {
    **{f"{name}.pcd": PcdOptions(name) for name in ("ascii", "binary", "binary_compressed")},
    "text.ply": PlyData(text=True),
    "big.ply": PlyData(byte_order=">"),
    **dict.fromkeys(["a.ply", "a.las", "A.LAZ", "a.npy", "a.csv", "a.txt"]),
}


def generate_content(seed, count, precision="f4", original=None):
    rng = np.random.default_rng(seed)
    columns = {axis: rng.normal(0, 30, count).astype(precision) for axis in "xyz"}
    for code in ("u1", "i2", "u4", "f4", "f8"):
        columns[f"field_{code}"] = rng.uniform(0, 250, count).astype(code)
    return PointFile(columns, original=original)


@pytest.mark.parametrize("name", ORIGINALS)
@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(1, 200), st.sampled_from(["f4", "f8"]))
def test_values_survive_a_round_trip(tmp_path_factory, name, seed, count, precision):
    path = tmp_path_factory.mktemp("file") / name
    expected = generate_content(seed, count, precision, ORIGINALS[name])
    write_points(path, expected)
    columns = read_points(path).columns
    for key, values in expected.columns.items():
        is_quantized = "la" in path.suffix.lower() and key in "xyz"
        tolerance = 1e-5 if is_quantized else 0
        np.testing.assert_allclose(
            columns[key].astype(values.dtype), values, rtol=0, atol=tolerance
        )


@pytest.mark.parametrize("name", [name for name in ORIGINALS if name.endswith((".pcd", ".ply"))])
def test_other_libraries_read_our_output(tmp_path, name):
    expected = generate_content(0, 50, original=ORIGINALS[name])
    write_points(path := tmp_path / name, expected)
    is_pcd = path.suffix == ".pcd"
    records = pypcd4.PointCloud.from_path(path).pc_data if is_pcd else PlyData.read(path)["vertex"]
    for key, values in expected.columns.items():
        np.testing.assert_array_equal(records[key], values)


@pytest.mark.parametrize("name", [*ORIGINALS, "a.bin"])
def test_a_truncated_file_is_refused(tmp_path, name):
    content = generate_content(0, 500, original=ORIGINALS.get(name))
    if name == "a.bin":
        content = PointFile({axis: content.columns[axis] for axis in "xyz"})
    write_points(path := tmp_path / name, content)
    data = path.read_bytes()
    is_text = name.endswith(("csv", "txt"))
    middle = data.index(b"\n", len(data) // 2) + 9 if is_text else len(data) // 2 + 3
    for size in (0, 11, middle):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match=name):
            read_points(path)


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
def test_awkward_field_names_stay_distinct_and_readable(tmp_path, suffix):
    names = ["x", "y", "z", "a b", "a_b", "Höhe", "Range (m)", "_", "高度"]
    write_points(
        tmp_path / f"a{suffix}", PointFile({name: np.float32([i]) for i, name in enumerate(names)})
    )
    columns = read_points(tmp_path / f"a{suffix}").columns
    assert [values[0] for values in columns.values()] == list(range(len(names)))
    assert columns["a_b"] == 4


def test_a_pcd_header_may_have_zero_counts_brackets_and_latin_1(tmp_path):
    header = (
        "# Größe\nVERSION .6\nFIELDS x y z _ r[0] _\nSIZE 4 4 4 1 2 1\nTYPE F F F U U U\n"
        "COUNT 1 1 1 0 1 2\nWIDTH 1\nHEIGHT 1\nPOINTS 1\nDATA binary\n"
    )
    (tmp_path / "a.pcd").write_bytes(header.encode("latin-1") + struct.pack("<3fH2x", 1, 2, 3, 4))
    columns = read_points(tmp_path / "a.pcd").columns
    assert {name: values[0] for name, values in columns.items()} == {
        "x": 1,
        "y": 2,
        "z": 3,
        "r[0]": 4,
    }


def test_a_ply_header_may_have_trailing_spaces_and_any_comment(tmp_path):
    properties = "".join(f"property float {axis}\r\n" for axis in "xyz")
    text = (
        "ply \r\nformat ascii 1.0\r\ncomment Größe\r\nelement vertex 1 \r\n"
        f"{properties}end_header\r\n1 2 3\r\n"
    )
    (tmp_path / "a.ply").write_bytes(text.encode())
    write_points(tmp_path / "b.ply", read_points(tmp_path / "a.ply"))
    assert PlyData.read(tmp_path / "b.ply")["vertex"].data.tolist() == [(1, 2, 3)]


def test_a_pcl_ply_keeps_its_pixel_grid(tmp_path):
    header = (
        "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\n"
        "property float z\nelement camera 1\nproperty int viewportx\n"
        "property int viewporty\nend_header\n"
    )
    (tmp_path / "a.ply").write_text(header + "1 2 3\n" * 6 + "3 2\n")
    write_points(tmp_path / "b.ply", read_points(tmp_path / "a.ply"))
    assert read_points(tmp_path / "b.ply").height == 2


def test_an_obj_without_faces_is_read_as_points(tmp_path):
    (tmp_path / "a.obj").write_text("v 1 2 3\nv 4 5 6\n")
    assert fields.get_positions(read_points(tmp_path / "a.obj").columns).tolist() == [
        [1, 2, 3],
        [4, 5, 6],
    ]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.pcd", b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 201000000\nDATA binary\n"),
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 201000000\nproperty float x\nend_header\n",
        ),
        ("a.bin", b""),
    ],
)
def test_too_many_points_are_refused_from_the_header_or_the_size(tmp_path, name, header):
    with (tmp_path / name).open("wb") as file:
        file.write(header)
        file.truncate(201_000_000 * 16)  # sparse
    with pytest.raises(InputError, match="limit of 200,000,000"):
        read_points(tmp_path / name)


def test_a_kitti_scan_survives_a_round_trip_and_never_drops_a_field(tmp_path):
    scan = np.random.default_rng(0).random((9, 4), np.float32)
    scan.tofile(tmp_path / "a.bin")
    write_points(tmp_path / "b.bin", read_points(tmp_path / "a.bin"))
    assert (tmp_path / "b.bin").read_bytes() == scan.tobytes()
    with pytest.raises(InputError, match="cannot hold the field"):
        write_points(tmp_path / "c.bin", generate_content(0, 5))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.bin", "b.bin"]


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("width", [3, 5, 6])
def test_a_bin_of_another_row_width_is_refused(tmp_path, sweep, width, is_shuffled):
    ring = np.arange(len(sweep.xyz)) // 900
    rows = np.column_stack([sweep.xyz, sweep.intensity, ring, 0 * ring])[:24_000]
    rows = np.random.default_rng(0).permutation(rows) if is_shuffled else rows
    rows[:, :width].astype("<f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match=f"appears to have {width} columns"):
        read_points(tmp_path / "a.bin")


def test_one_long_cell_does_not_inflate_an_npy(tmp_path):
    notes = np.array(["a" * 5000] + ["b"] * 999, object)
    with pytest.raises(InputError, match="would pad every cell"):
        write_points(
            tmp_path / "a.npy", PointFile(generate_content(0, 1000).columns | {"note": notes})
        )
