"""Small bags of each storage format, and an independent way to read ours."""

from collections import defaultdict
from contextlib import closing

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.writer import BagWriter
from cloudattention_core.simulation.drive import simulate_drive
from cloudattention_core.simulation.lidar import Lidar

LIVOX_TYPE = "livox_ros_driver2/msg/CustomMsg"
LIVOX_DEFINITION = """std_msgs/Header header
uint64 timebase
uint32 point_num
uint8 lidar_id
uint8[3] rsvd
CustomPoint[] points
================================================================================
MSG: livox_ros_driver2/CustomPoint
uint32 offset_time
float32 x
float32 y
float32 z
uint8 reflectivity
uint8 tag
uint8 line
"""


def generate_drive(scan_count=4, columns=500):
    return list(simulate_drive(scan_count, Lidar(32, columns, -25, 5), seed=3))


def write_bag(path, stream, storage="mcap"):
    """`storage` is mcap, sqlite or ros1."""
    if storage == "mcap":
        with closing(BagWriter(path)) as writer:
            for message in stream:
                writer.write(message)
                writer.flush()
        return path
    is_ros1 = storage == "ros1"
    path = path.with_suffix(".bag" if is_ros1 else "")
    store = messages.get_types()
    ros1_store = get_typestore(Stores.ROS1_NOETIC)
    ros1_store.register({messages.TRANSFORMS: store.fielddefs[messages.TRANSFORMS]})
    connections = {}
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8) as writer:
        for topic, time, data in stream:
            if topic not in connections:
                typestore = ros1_store if is_ros1 else store
                connections[topic] = writer.add_connection(
                    topic.name, topic.type, typestore=typestore
                )
            writer.write(
                connections[topic], time, store.cdr_to_ros1(data, topic.type) if is_ros1 else data
            )
    return path


def read_bag(path):
    """Each topic's serialized messages, checked against the definitions in the bag itself."""
    topics = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
            topics[connection.topic].append(bytes(data))
    return dict(topics)


def serialize_livox(xyz, frame="livox_frame"):
    """A CustomMsg, serialized by `rosbags` from the driver's definition."""
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(LIVOX_DEFINITION, LIVOX_TYPE))
    point_class = store.types["livox_ros_driver2/msg/CustomPoint"]
    points = [point_class(i, *map(float, point), i % 256, 0, i % 4) for i, point in enumerate(xyz)]
    header = messages.make_header(5 * messages.SECOND, frame)
    message = store.types[LIVOX_TYPE](header, 7, len(points), 0, np.zeros(3, np.uint8), points)
    return bytes(store.serialize_cdr(message, LIVOX_TYPE))
