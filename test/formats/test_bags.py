from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags import rosbag1

from cloudattention_core.errors import InputError
from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.formats.bags.writer import BagWriter, repair_bag
from cloudattention_core.formats.livox import convert_custom_message
from cloudattention_core.pipeline.scan_result import DecodedCloud
from support import bags
from support.clouds import decode_points

DRIVE = bags.generate_drive(8)
CLOUDS = [decode_points(m.data).tobytes() for m in DRIVE if m.topic.name == "/points"]


def read_clouds(path):
    return [decode_points(m.data).tobytes() for m in Bag(path).read_messages(["/points"])]


def get_storage_file(path):
    return (
        path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")
    )


def write_split_bag(path):
    with closing(BagWriter(path, max_part_bytes=400_000)) as writer:
        for message in DRIVE:
            writer.write(message)
    return sorted(path.glob("*.mcap"))


def read_schemas(path):
    with get_storage_file(path).open("rb") as file:
        summary = make_reader(file).get_summary()
    return {
        channel.topic: summary.schemas[channel.schema_id].data
        for channel in summary.channels.values()
    }


@pytest.mark.parametrize("storage", ["mcap", "sqlite", "ros1"])
def test_every_storage_format_gives_the_same_messages(tmp_path, storage):
    path = bags.write_bag(tmp_path / "bag", DRIVE, storage)
    assert read_clouds(path) == CLOUDS
    counts = {topic.name: count for topic, count in Bag(path).counts.items()}
    assert counts == {"/points": 8, "/tf": 8, "/tf_static": 1}


@pytest.mark.parametrize("storage", ["mcap", "sqlite", "ros1"])
def test_a_truncated_bag_is_read_as_far_as_it_goes(tmp_path, storage, caplog):
    path = bags.write_bag(tmp_path / "bag", DRIVE, storage)
    file = get_storage_file(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    assert read_clouds(path) == CLOUDS[:5]
    assert "truncated" in caplog.text
    file.write_bytes(file.read_bytes()[:60])
    with pytest.raises(InputError, match="truncated"):
        Bag(path)


@given(st.floats(0.2, 0.999))
def test_a_recording_cut_at_any_byte_is_repaired_up_to_its_last_chunk(tmp_path_factory, fraction):
    directory = tmp_path_factory.mktemp("cut")
    file = get_storage_file(bags.write_bag(directory / "bag", DRIVE))
    with file.open("rb") as stream:
        chunks = make_reader(stream).get_summary().chunk_indexes
    size = int(fraction * file.stat().st_size)
    file.write_bytes(file.read_bytes()[:size])
    (directory / "bag/metadata.yaml").unlink()
    complete_count = sum(chunk.chunk_start_offset + chunk.chunk_length <= size for chunk in chunks)
    assert repair_bag(directory / "bag", directory / "repaired") == complete_count
    assert sum(map(len, bags.read_bag(directory / "repaired").values())) == complete_count


def test_a_large_bag_is_split_into_parts_that_rosbags_reads(tmp_path):
    assert len(write_split_bag(tmp_path / "bag")) == 4
    assert len(bags.read_bag(tmp_path / "bag")["/points"]) == 8


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_missing_or_empty_part_is_counted(tmp_path, caplog, damage):
    damage(write_split_bag(tmp_path / "bag")[-1])
    assert read_clouds(tmp_path / "bag") == CLOUDS[:6]
    assert "2 of 8 messages are missing" in caplog.text


def test_a_chunk_with_a_wrong_checksum_is_skipped_and_counted(tmp_path, caplog):
    file = get_storage_file(bags.write_bag(tmp_path / "bag", DRIVE))
    data = bytearray(file.read_bytes())
    data[50_000:54_096] = bytes(4096)
    file.write_bytes(data)
    assert read_clouds(file) == CLOUDS[1:]
    assert "1 of 8 messages are missing or corrupt" in caplog.text


@pytest.mark.parametrize("storage", ["mcap", "sqlite"])
def test_a_compressed_file_is_read(tmp_path, storage):
    file = get_storage_file(bags.write_bag(tmp_path / "bag", DRIVE, storage))
    (path := tmp_path / f"bare{file.suffix}.zstd").write_bytes(
        zstandard.compress(file.read_bytes())
    )
    assert read_clouds(path) == CLOUDS


@pytest.mark.parametrize(
    "topic",
    [
        Topic("/reset/_service_event", "acme/srv/Reset_Event", definition=b"int8 a\n---\nint8 b"),
        Topic("/steer", "acme/msg/Steer", "cdr", b'#include "x.idl"', "ros2idl"),
        Topic(
            "/wheel", "acme/msg/Wheel", definition=b"acme/Missing   tick", qos="/points: {depth: 1}"
        ),
        Topic("/blob", "acme/msg/Blob", "unknown", b"?", "unknown"),
    ],
    ids=lambda topic: topic.name,
)
def test_a_topic_is_copied_without_being_decoded(tmp_path, topic):
    source = bags.write_bag(tmp_path / "bag", [Message(topic, 1, b"\x01\x02"), *DRIVE[:3]])
    repair_bag(source, tmp_path / "copy")
    assert [m.data for m in Bag(tmp_path / "copy").read_messages([topic.name])] == [b"\x01\x02"]
    assert read_schemas(tmp_path / "copy")[topic.name] == topic.definition


def test_a_ros1_topic_with_an_incomplete_definition_is_copied(tmp_path):
    with rosbag1.Writer(tmp_path / "a.bag") as writer:
        connection = writer.add_connection(
            "/wheel", "acme/msg/Wheel", msgdef="acme/Tick t", md5sum="0"
        )
        writer.write(connection, 1, b"\x07")
    repair_bag(tmp_path / "a.bag", tmp_path / "copy")
    assert [message.data for message in Bag(tmp_path / "copy").read_messages()] == [b"\x07"]


def test_a_definition_is_never_taken_from_another_distribution(tmp_path):
    topics = [
        Topic("/sonar", "sensor_msgs/msg/Range", definition=b""),
        Topic("/imu", "sensor_msgs/msg/Imu", definition=b""),
        Topic("/theirs", messages.MARKERS, definition=b"int8 older"),
        Topic("/ours", messages.MARKERS),
    ]
    schemas = read_schemas(bags.write_bag(tmp_path / "bag", [Message(t, 1, b"") for t in topics]))
    assert schemas["/sonar"] == b""
    assert b"angular_velocity" in schemas["/imu"]
    assert schemas["/theirs"] == b"int8 older"
    assert b"mesh_resource" in schemas["/ours"]


def test_a_topic_without_messages_reads_no_chunk(tmp_path, caplog):
    file = get_storage_file(bags.write_bag(tmp_path / "bag", DRIVE))
    data = bytearray(file.read_bytes())
    data[50_000:54_096] = bytes(4096)
    file.write_bytes(data)
    assert len(list(Bag(file).read_messages(["/tf", "/absent"]))) == 8
    assert not caplog.text


def test_several_cloud_topics_or_none_are_listed(tmp_path):
    rear = DRIVE[-1]._replace(topic=Topic("/rear", messages.CLOUD))
    bag = Bag(bags.write_bag(tmp_path / "two", [*DRIVE, rear]))
    assert bag.select_cloud_topic("rear").name == "/rear"
    with pytest.raises(InputError, match=r"several cloud topics.*/points, /rear"):
        bag.select_cloud_topic(None)
    compressed = Topic("/zstd", "point_cloud_interfaces/msg/CompressedPointCloud2")
    with pytest.raises(InputError, match=r"no PointCloud2.*/tf_static.*republish"):
        Bag(
            bags.write_bag(tmp_path / "none", [*DRIVE[:2], Message(compressed, 1, b"")])
        ).select_cloud_topic(None)


@given(st.integers(0, 20), st.text("abc", max_size=9))
def test_a_livox_message_becomes_a_pointcloud2(count, frame):
    xyz = np.random.default_rng(count).normal(size=(count, 3)).astype(np.float32)
    cloud = DecodedCloud.decode(convert_custom_message(bags.serialize_livox(xyz, frame)))
    np.testing.assert_array_equal(cloud.scan.xyz, xyz)
    assert cloud.points["reflectivity"].ravel().tolist() == list(range(count))
    assert cloud.message.header == messages.make_header(5 * messages.SECOND, frame)
