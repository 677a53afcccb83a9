import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Topic
from cloudattention_core.offline.scan_stream import open_scan_stream
from support import bags
from support.clouds import decode_points
from support.commands import run_command


def read_first_cloud(path):
    return decode_points(next(open_scan_stream(path)).data)


def test_a_text_file_is_played_as_float32_around_the_origin(tmp_path):
    (tmp_path / "a.csv").write_text(
        "East,North,Z,id\n456789.125,5432109.25,3,7\n456789.375,5432109.5,3,8\n"
    )
    points = read_first_cloud(tmp_path / "a.csv")
    assert points.dtype == np.dtype([(name, "f4") for name in ("x", "y", "z", "id")])
    assert points["x"].tolist() == [0.125, 0.375]


def test_only_the_clouds_own_robot_supplies_tf(tmp_path):
    static, _, cloud = bags.generate_drive(1)
    stream = [
        static._replace(topic=Topic("/robot1/tf_static", messages.TRANSFORMS)),
        static._replace(topic=Topic("/robot2/tf_static", messages.TRANSFORMS)),
        cloud._replace(topic=Topic("/robot1/points", messages.CLOUD)),
    ]
    topics = [
        message.topic for message in open_scan_stream(bags.write_bag(tmp_path / "bag", stream))
    ]
    assert [topic.name for topic in topics] == ["/robot1/tf_static", "/robot1/points"]
    assert topics[0].is_static_transform


def test_a_later_part_of_a_split_recording_gets_the_static_transforms(tmp_path):
    drive = bags.generate_drive(2)
    bags.write_bag(tmp_path / "drive_0", drive[:3], "ros1")
    stream = open_scan_stream(bags.write_bag(tmp_path / "drive_1", drive[3:], "ros1"))
    assert [message.topic.name for message in stream] == ["/tf_static", "/tf", "/points"]


def test_a_later_part_is_labeled_with_those_transforms(tmp_path):
    drive = bags.generate_drive(2)
    bags.write_bag(tmp_path / "drive_0", drive[:3], "ros1")
    later = bags.write_bag(tmp_path / "drive_1", drive[3:], "ros1")
    assert run_command(f"map {later} -o {tmp_path}/map.ply") == 0  # which needs /tf_static
    assert run_command(f"segment {later} -o {tmp_path}/labeled") == 0
    [tracks] = Bag(tmp_path / "labeled").read_messages(["/cloudattention/tracks"])
    assert messages.peek_frame(tracks.data) == "odom"
