"""Message definitions for the output bag, and the conversion of ROS 1 messages to CDR."""

import functools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rosbags.convert.converter import is_same_wireformat, migrate_bytes
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.topic import Topic

_RENAMED_TYPES = {"tf/msg/tfMessage": messages.TRANSFORMS}
_DISTRIBUTIONS = (Stores.ROS2_FOXY, Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY, Stores.LATEST)


def resolve_definition(topic: Topic) -> Topic:
    """Fill in the definition of this package's own topics, and of types that never changed."""
    store = messages.get_types()
    if topic.definition or topic.encoding != "cdr" or topic.type not in store.types:
        return topic
    if topic.definition is not None and not _is_stable(topic.type):
        return topic
    definition = store.generate_msgdef(topic.type, ros_version=2)[0].encode()
    type_hash = store.hash_rihs01(topic.type)
    return replace(topic, definition=definition, definition_encoding="ros2msg", type_hash=type_hash)


def _is_stable(message_type: str) -> bool:
    """Whether every ROS 2 distribution that has this type defines it alike."""
    stores = [store for store in map(_load_types, _DISTRIBUTIONS) if message_type in store.types]
    return len({store.hash_rihs01(message_type) for store in stores}) <= 1


_load_types = functools.cache(get_typestore)


def create_ros1_converter(topic: Topic) -> tuple[Topic, Callable[[bytes], Any]]:
    """The ROS 2 topic, and the function that turns a message's bytes into CDR."""
    template, convert = _convert_type(topic.type, topic.definition or b"")
    return replace(template, name=topic.name, qos=topic.qos), convert


@functools.lru_cache(256)
def _convert_type(ros1_type: str, ros1_definition: bytes) -> tuple[Topic, Callable[[bytes], Any]]:
    """Standard types become Jazzy's. The others keep their fields, and take the ROS 2 header."""
    source = get_typestore(Stores.EMPTY)
    source.register(get_types_from_msg(ros1_definition.decode(), ros1_type))
    target = messages.create_typestore()
    target.register(
        {name: entry for name, entry in source.fielddefs.items() if name not in target.fielddefs}
    )
    message_type = _RENAMED_TYPES.get(ros1_type, ros1_type)
    definition = target.generate_msgdef(message_type, ros_version=2)[0].encode()
    type_hash = target.hash_rihs01(message_type)
    converted = Topic("", message_type, "cdr", definition, type_hash=type_hash)
    if is_same_wireformat(source, target, ros1_type, message_type):
        return converted, partial(target.ros1_to_cdr, typename=message_type)
    return converted, partial(
        migrate_bytes, source, target, ros1_type, message_type, {}, src_is2=False, dst_is2=True
    )
