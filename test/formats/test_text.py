import numpy as np
import pytest

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files import read_points, write_points

EXPECTED = [[1.5, 2, 3], [4, 5.25, -6]]


@pytest.fixture
def parse(tmp_path):
    def parse_text(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_points(tmp_path / name)

    return parse_text


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n1.5,2,3\n4,5.25,-6\n",
        "1.5 2 3\n4 5.25 -6",
        "\ufeffScan of the yard\r\n\r\nX;Y;Z\r\n1,5;2;3\r\n;;\r\n4;5,25;-6\r\n\r\n",
        "//X (m)\tY (m)\tZ (m)\n2\n1.5\t2\t3\n4\t5.25\t-6\n",
        'x, y, z\n"1,5", 2, 3\n\n4, "5,25", -6\n',
        "# a comment\nz,x,y\n3,1.5,2\n-6,4,5.25\n",
        "X [m] Y [m] Z [m]\n1.5 2 3\n4 5.25 -6\n",
        "Scan 3 of 12 on 2024 05 01\n1.5 2 3\n4 5.25 -6\n",
        "Site 1, 2, 3, 4\nx,y,z\n1.5,2,3\n4,5.25,-6\n",
        "x,y,z,note\n1.5,2,3\n4,5.25,-6,a\n",
        "x,y,z,note\n1.5,2,3,1;2;3;4;5\n4,5.25,-6,a;b\n",
        "1.5 2 3 # the first\n4 5.25 -6 # the second\n",
        '"x" "y" "z"\n"1" 1.5 2 3\n"2" 4 5.25 -6\n',
        "id east north height\n1 1.5 2 3\n2 4 5.25 -6\n",
    ],
)
def test_text_as_people_save_it(parse, text):
    assert fields.get_positions(parse(text).columns).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x,y,z\n1,2,3\n4,five,6\n", "row 2 has 'five' for y"),
        ("x;y;z\n1,5;2;3\n4.5;5;6\n", "not a plain number|mixes decimal"),
        ("x,y,z\n#DIV/0!,2,3\n4,5,6\n", "row 1 has '#DIV/0!' for x"),
        ("a,b,c\n1,2,3\n", "no x, y, z field"),
        ("x,y,z\n", "no row of numbers"),
        ("101,5.5,2.5,1.5,IP\n107,6.5,3.5,1.5,TREE\n102,7.5,2.5,1.5,IP\n", "point number"),
        ("x (deg),y (deg),z\n1,2,3\n", "is in deg"),
        ("x,y,z,Höhe\n1,2,3,4\n".encode("latin-1"), "save it as UTF-8"),
        ("x,y,z\n1,2,3\n".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_ambiguous_text_is_refused_with_the_cause(parse, text, reason):
    with pytest.raises(InputError, match=reason):
        parse(text)


@pytest.mark.parametrize("missing", ["", "#N/A", "nan"])
def test_a_row_with_a_missing_value_keeps_its_index(parse, missing):
    xyz = fields.get_positions(parse(f"x,y,z\n{missing},2,3\n4,5,6\n{missing},8,9\n").columns)
    np.testing.assert_array_equal(xyz, [[np.nan, 2, 3], [4, 5, 6], [np.nan, 8, 9]])


def test_a_header_gives_the_unit(parse):
    assert parse("X (mm),Y (mm),Z [cm]\n1,2,3\n").meters_per_unit == (0.001, 0.001, 0.01)


def test_a_pts_file_may_hold_several_scans_with_intensity_and_color(parse):
    content = parse("1\n1.5 2 3 -900 1 2 3\n1\n4 5.25 -6 700 4 5 6\n", "a.pts")
    assert fields.get_positions(content.columns).tolist() == EXPECTED
    assert list(content.columns)[3:] == ["intensity", "red", "green", "blue"]
    with pytest.raises(InputError, match="2 points, and its count line says 3"):
        parse("3\n1.5 2 3\n4 5.25 -6\n", "a.pts")


def test_columns_that_are_passed_through_are_unchanged(parse, tmp_path):
    text = (
        'name,x,y,z,code,lot,stamp,note\n#2,1.50,2,3,007,12E3,1700000000123456789,"a\n'
        '# b"\nc,4,5,6,8,1,,gate # 4\n'
    )
    content = parse(text)
    write_points(tmp_path / "b.csv", content)
    write_points(tmp_path / "b.npy", content)
    assert (tmp_path / "b.csv").read_text() == text
    assert np.load(tmp_path / "b.npy")[0].tolist()[4:7] == ("007", "12E3", "1700000000123456789")


@pytest.mark.parametrize("cell", ["=1+1", "-2+3", "+1+A1", "@SUM(A1)"])
def test_text_stays_text_in_a_spreadsheet(parse, tmp_path, cell):
    write_points(tmp_path / "b.csv", parse(f"x,y,z,note\n1,2,-3,{cell}\n1,2,3,-4.5\n"))
    assert (tmp_path / "b.csv").read_text() == f"x,y,z,note\n1,2,-3,'{cell}\n1,2,3,-4.5\n"
