"""What a bag says about a topic, and the interface of each storage format."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cloudattention_core.formats import messages
from cloudattention_core.formats.cloud_types import is_cloud_type

# `offered_qos_profiles` of a reliable, transient-local publisher, as rosbag2 version 8 stores it.
LATCHED_QOS = """\
- history: 1
  depth: 1
  reliability: 1
  durability: 1
  deadline: {sec: 2147483647, nsec: 4294967295}
  lifespan: {sec: 2147483647, nsec: 4294967295}
  liveliness: 1
  liveliness_lease_duration: {sec: 2147483647, nsec: 4294967295}
  avoid_ros_namespace_conventions: false"""


@dataclass(frozen=True)
class Topic:
    """Everything after `encoding` is opaque: it is copied from bag to bag, and never parsed."""

    name: str
    type: str
    encoding: str = "cdr"
    # None stands for this package's own definition, and b"" for a bag that stored none.
    definition: bytes | None = field(default=None, compare=False, repr=False)
    definition_encoding: str = field(default="ros2msg", compare=False, repr=False)
    qos: str = field(default="", compare=False, repr=False)
    type_hash: str = field(default="", compare=False, repr=False)

    @property
    def is_transform(self) -> bool:
        is_named_tf = self.name.rpartition("/")[2] in ("tf", "tf_static")
        return is_named_tf and (self.type, self.encoding) == (messages.TRANSFORMS, "cdr")

    @property
    def is_static_transform(self) -> bool:
        return self.is_transform and self.name.endswith("tf_static")

    @property
    def is_cloud(self) -> bool:
        return self.encoding == "cdr" and is_cloud_type(self.type)


TF_TOPIC = Topic("/tf", messages.TRANSFORMS)
TF_STATIC_TOPIC = Topic("/tf_static", messages.TRANSFORMS, qos=LATCHED_QOS)


class Message(NamedTuple):
    topic: Topic
    time: int  # when it was recorded, in nanoseconds
    data: bytes


class Storage(Protocol):
    counts: Counter[Topic]
    is_truncated: bool
    corrupt_chunk_count: int

    def read_messages(self, names: Collection[str]) -> Iterator[Message]:
        """Those of the topics with these names, in time order where the file has an index."""
        ...


def make_ros1_topic(name: str, message_type: str, definition: bytes, is_latched: bool) -> Topic:
    name = "/" + name.strip("/")
    if "/msg/" not in message_type:
        message_type = message_type.replace("/", "/msg/")
    qos = LATCHED_QOS if is_latched or name.endswith("/tf_static") else ""
    return Topic(name, message_type, "ros1", definition, "ros1msg", qos)
