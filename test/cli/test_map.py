import numpy as np
import pytest

from cloudattention_core.formats.point_files import read_points
from cloudattention_core.simulation.drive import ONCOMING_LANE_Y, simulate_drive
from cloudattention_core.simulation.lidar import Lidar
from support import bags
from support.commands import run_command


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_map_is_in_the_odometry_frame_and_has_no_trail(tmp_path):
    bags.write_bag(tmp_path / "drive", simulate_drive(25, Lidar(32, 900, -25, 5), has_traffic=True))
    assert run_command("map drive -o map.ply --model outdoor") == 0
    content = read_points(tmp_path / "map.ply")
    x, y, z, class_id = (content.columns[name] for name in ("x", "y", "z", "class_id"))
    is_in_lane = (np.abs(y - ONCOMING_LANE_Y) < 0.5) & (np.abs(x + 17) < 10)
    assert np.mean(class_id[is_in_lane] == content.class_names.index("road")) > 0.95
    assert np.abs(z[is_in_lane]).max() < 0.3


def test_a_bag_without_odometry_is_refused_with_the_remedy(tmp_path, capsys):
    bags.write_bag(tmp_path / "drive", (m for m in bags.generate_drive() if m.topic.name != "/tf"))
    assert run_command("map drive -o map.ply") == 1
    assert "record /tf from an odometry node" in capsys.readouterr().err
    assert not (tmp_path / "map.ply").exists()


def test_a_users_file_is_not_replaced(tmp_path):
    bags.write_bag(tmp_path / "drive", bags.generate_drive())
    (tmp_path / "map.ply").write_text("mine")
    assert run_command("map drive -o map.ply --overwrite") == 1
    assert (tmp_path / "map.ply").read_text() == "mine"
