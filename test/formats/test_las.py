import struct

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile

COLUMNS = {axis: np.arange(9.0) + 0.5 for axis in "xyz"}


def write_las(path, version="1.2", records=()):
    data = laspy.create(file_version=version, point_format=6 if version == "1.4" else 1)
    data.x = data.y = data.z = COLUMNS["x"]
    data.vlrs.extend(records)
    data.write(path)
    return path


def patch_bytes(path, offset, value):
    data = bytearray(path.read_bytes())
    data[offset : offset + len(value)] = value
    path.write_bytes(data)
    return path


def make_geo_keys(keys):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    record.geo_keys_header.number_of_keys = len(keys)
    return record


def test_the_coordinate_system_is_kept_and_gives_the_unit(tmp_path):
    feet = pyproj.CRS.from_epsg(2992)
    write_points(tmp_path / "a.las", PointFile(COLUMNS, crs=feet.to_wkt()))
    write_points(tmp_path / "b.laz", read_points(tmp_path / "a.las"))
    assert laspy.read(tmp_path / "b.laz").header.parse_crs() == feet
    assert read_points(tmp_path / "b.laz").meters_per_unit == (0.3048,) * 3


@pytest.mark.parametrize("datum", [32767, 4269])
def test_geo_keys_give_the_unit_of_a_user_defined_projection(tmp_path, datum):
    keys = make_geo_keys({1024: 1, 2048: datum, 3072: 32767, 3076: 9002})
    assert (
        read_points(write_las(tmp_path / "a.las", records=[keys])).meters_per_unit == (0.3048,) * 3
    )


@pytest.mark.parametrize(("epsg", "reason"), [(4326, "degrees"), (4978, "geocentric")])
def test_unprojected_coordinates_are_refused(tmp_path, epsg, reason):
    record = WktCoordinateSystemVlr(pyproj.CRS.from_epsg(epsg).to_wkt())
    with pytest.raises(InputError, match=reason):
        read_points(write_las(tmp_path / "a.las", "1.4", [record]))


def test_an_empty_wkt_record_is_ignored(tmp_path):
    assert len(read_points(write_las(tmp_path / "a.las", "1.4", [WktCoordinateSystemVlr("")]))) == 9


def test_new_output_is_valid_las_1_4(tmp_path):
    write_points(tmp_path / "a.las", PointFile(COLUMNS | {"half": np.ones(9, np.float16)}))
    data = laspy.read(tmp_path / "a.las")
    assert data.header.global_encoding.wkt
    assert set(data.return_number) == set(data.number_of_returns) == set(data.half) == {1}


def test_version_1_0_is_written_as_1_1(tmp_path):
    write_points(
        tmp_path / "b.las", read_points(patch_bytes(write_las(tmp_path / "a.las"), 25, b"\0"))
    )
    assert laspy.read(tmp_path / "b.las").header.version == "1.1"


def test_a_waveform_pointer_and_a_copc_index_are_cleared(tmp_path):
    content = read_points(
        patch_bytes(write_las(tmp_path / "a.las", "1.4"), 227, struct.pack("<Q", 400))
    )
    content.original.vlrs.append(laspy.VLR("copc", 1, "", bytes(160)))
    write_points(tmp_path / "b.las", content)
    header = laspy.read(tmp_path / "b.las").header
    assert header.start_of_waveform_data_packet_record == 0
    assert not header.vlrs.get_by_id("copc")


@pytest.mark.parametrize(
    ("name", "offset", "count", "reason"),
    [
        ("a.las", 100, 10**9, "header describes"),
        ("a.las", 24, 0x0209, "LAS 9.2 has no point format 1"),
        ("a.las", 105, 60_000, "the limit is 4,096"),
        ("a.laz", 107, 10**8, "truncated"),
        ("a.laz", 281, 1, "LASzip 1"),
    ],
)
def test_a_false_header_is_refused(tmp_path, name, offset, count, reason):
    with pytest.raises(InputError, match=reason):
        read_points(patch_bytes(write_las(tmp_path / name), offset, struct.pack("<I", count)))


def test_a_false_layer_size_is_refused_before_it_is_allocated(tmp_path):
    path = write_las(tmp_path / "a.laz", "1.4")
    with laspy.open(path) as reader:
        first_layer_size = reader.header.offset_to_point_data + 8 + 30 + 4
    with pytest.raises(InputError, match="a chunk is larger than the file"):
        read_points(patch_bytes(path, first_layer_size, struct.pack("<I", 2 * 10**9)))


def test_a_latin_1_header_is_kept(tmp_path):
    software = "Höhenmodell\0".encode("latin-1")
    write_points(
        tmp_path / "b.las", read_points(patch_bytes(write_las(tmp_path / "a.las"), 58, software))
    )
    assert (tmp_path / "b.las").read_bytes()[58:].startswith(software)


def test_a_field_name_with_a_colon_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold the field 'a:b'"):
        write_points(tmp_path / "a.las", PointFile(COLUMNS | {"a:b": np.zeros(9)}))
