"""The message types that carry a scan."""

from cloudattention_core.formats import messages
from cloudattention_core.formats.livox import convert_custom_message, is_custom_message


def is_cloud_type(message_type: str) -> bool:
    return message_type == messages.CLOUD or is_custom_message(message_type)


def convert_to_pointcloud2(message_type: str, data: bytes) -> bytes:
    return convert_custom_message(data) if is_custom_message(message_type) else data


def describe_unsupported_type(message_type: str) -> str:
    """The type, with the remedy if there is one."""
    if message_type.endswith("CompressedPointCloud2"):
        return (
            f"{message_type}, which must be decompressed first: `ros2 run point_cloud_transport"
            " republish --ros-args -p in_transport:=CODEC -p out_transport:=raw`"
        )
    return message_type
