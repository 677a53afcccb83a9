"""ROS 2 messages without ROS. They are passed as CDR bytes, which rclpy and bags both take."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.convert.converter import default_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from scipy.spatial.transform import Rotation

from cloudattention_core.errors import translate_parse_errors

CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
GRID = "nav_msgs/msg/OccupancyGrid"
MARKERS = "visualization_msgs/msg/MarkerArray"

DEFINITIONS = Path(__file__).parent / "definitions"  # PACKAGE/Type.msg
_MAX_FRAME_BYTES = 256
SECOND = 10**9  # times are integer nanoseconds


def create_typestore() -> Typestore:
    """Jazzy's standard types and this package's. Those that it publishes are the same in Humble."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("*/*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"{path.parent.name}/msg/{path.stem}"))
    return store


get_types = functools.cache(create_typestore)


def make_message(name: str, /, **fields: Any) -> Any:
    """A message such as "std_msgs/Header". Fields that are not given are zero or empty."""
    message_class, defaults = _get_defaults(name)
    return message_class(**(defaults | fields))


@functools.cache
def _get_defaults(name: str) -> tuple[Any, dict[str, Any]]:
    name = name if "/msg/" in name else name.replace("/", "/msg/")
    message = default_message(get_types(), name)
    return type(message), {key: getattr(message, key) for key, _ in get_types().fielddefs[name][1]}


def serialize(message: Any) -> bytes:
    return bytes(get_types().serialize_cdr(message, message.__msgtype__))


def deserialize(data: bytes, name: str) -> Any:
    with translate_parse_errors("the message", name.rpartition("/")[2]):
        return get_types().deserialize_cdr(memoryview(data), name)


def peek_frame(data: bytes) -> str:
    """The `frame_id` of a serialized message that begins with a header, without decoding it."""
    length = int.from_bytes(data[12:16], "little" if data[1:2] == b"\x01" else "big")
    return bytes(data[16 : 15 + min(length, _MAX_FRAME_BYTES)]).decode(errors="replace")


def make_header(stamp: int, frame: str) -> Any:
    time = make_message("builtin_interfaces/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
    return make_message("std_msgs/Header", stamp=time, frame_id=frame)


def get_stamp(message: Any) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def make_vector(name: str, values: Any) -> Any:
    """A geometry_msgs "Point", "Vector3" or "Quaternion"."""
    return make_message(
        f"geometry_msgs/{name}", **dict(zip("xyzw", map(float, values), strict=False))
    )


def make_poses(positions: Sequence[np.ndarray], rotations: Sequence[np.ndarray]) -> list[Any]:
    """A geometry_msgs "Pose" for each position and 3 x 3 rotation."""
    quaternions = Rotation.from_matrix(rotations).as_quat() if rotations else []
    return [
        make_message(
            "geometry_msgs/Pose",
            position=make_vector("Point", position),
            orientation=make_vector("Quaternion", quaternion),
        )
        for position, quaternion in zip(positions, quaternions, strict=True)
    ]


def to_matrix(pose: Any) -> np.ndarray:
    """A geometry_msgs "Pose" as 4 x 4."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(
        [getattr(pose.orientation, name) for name in "xyzw"]
    ).as_matrix()
    matrix[:3, 3] = pose.position.x, pose.position.y, pose.position.z
    return matrix


def make_transform(stamp: int, parent: str, child: str, pose: np.ndarray) -> Any:
    """A TFMessage that gives the 4 x 4 `pose` of `child` in `parent`."""
    rotation = make_vector("Quaternion", Rotation.from_matrix(pose[:3, :3]).as_quat())
    value = make_message(
        "geometry_msgs/Transform",
        translation=make_vector("Vector3", pose[:3, 3]),
        rotation=rotation,
    )
    stamped = make_message(
        "geometry_msgs/TransformStamped",
        header=make_header(stamp, parent),
        child_frame_id=child,
        transform=value,
    )
    return make_message(TRANSFORMS, transforms=[stamped])
