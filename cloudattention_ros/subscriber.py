"""Subscribe to every publisher of a cloud topic, each with its own message type and QoS.

A reliable subscription receives nothing from a best-effort driver, and a best-effort one loses many
large clouds from a bag. So there is one of each, until the publishers show which is needed.
"""

import functools
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from cloudattention_core.formats import messages
from cloudattention_core.formats.cloud_types import describe_unsupported_type, is_cloud_type
from cloudattention_ros.publishers import import_message_class

_QUEUE_DEPTH = 4
_RECENT_CLOUDS = 16


class _Profile(NamedTuple):
    message_type: str
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


_DEFAULT_PROFILES = {
    _Profile(messages.CLOUD, ReliabilityPolicy.RELIABLE),
    _Profile(messages.CLOUD, ReliabilityPolicy.BEST_EFFORT),
}


class CloudSubscriber:
    def __init__(self, node: Node, topic: str, callback: Callable[[str, bytes], None]) -> None:
        """`callback` gets each cloud once, as its message type and serialized data."""
        self._node = node
        self._callback = callback
        self._topic = topic
        self.topic_name = node.resolve_topic_name(topic)
        self._subscriptions: dict[_Profile, Subscription] = {}
        self._recent: deque[tuple[int, set[_Profile]]] = deque(maxlen=_RECENT_CLOUDS)
        self.match_publishers()

    def match_publishers(self) -> None:
        profiles = set()
        for publisher in self._node.get_publishers_info_by_topic(self.topic_name):
            qos = publisher.qos_profile
            if is_cloud_type(publisher.topic_type) and _is_installed(publisher.topic_type):
                profiles.add(_Profile(publisher.topic_type, qos.reliability, qos.durability))
        message_type = max((profile.message_type for profile in profiles), default="")
        profiles = {profile for profile in profiles if profile.message_type == message_type}
        self._set_profiles(profiles or _DEFAULT_PROFILES)

    def explain_silence(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.topic_name)
        if message_type := max((publisher.topic_type for publisher in publishers), default=""):
            if not is_cloud_type(message_type):
                return f"it carries {describe_unsupported_type(message_type)}"
            if not _is_installed(message_type):
                return f"it carries {message_type}; source the workspace that has that package"
            return "its publisher is silent"
        own_prefix = self._node.resolve_topic_name("~") + "/"
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if any(map(is_cloud_type, types))
            and not name.startswith(own_prefix)
            and self._node.count_publishers(name)
        ]
        hint = f", but there are clouds on {', '.join(others)}" if others else ""
        return f"nothing publishes there{hint}"

    def close(self) -> None:
        self._set_profiles(set())

    def _set_profiles(self, profiles: set[_Profile]) -> None:
        for profile in self._subscriptions.keys() - profiles:
            self._node.destroy_subscription(self._subscriptions.pop(profile))
        for profile in profiles - self._subscriptions.keys():
            self._subscriptions[profile] = self._node.create_subscription(
                import_message_class(profile.message_type),
                self._topic,
                partial(self._on_cloud, profile),
                QoSProfile(
                    depth=_QUEUE_DEPTH,
                    reliability=profile.reliability,
                    durability=profile.durability,
                ),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=True,
            )

    def _on_cloud(self, profile: _Profile, data: bytes) -> None:
        """One publisher may reach several subscriptions, so further copies are dropped."""
        has_several = len(self._subscriptions) > 1
        if has_several or self._recent:
            digest = hash(data)
            for recent_digest, receivers in self._recent:
                if recent_digest == digest and profile not in receivers:
                    receivers.add(profile)
                    return
            if has_several:
                self._recent.append((digest, {profile}))
            else:
                self._recent.popleft()
        self._callback(profile.message_type, data)


@functools.cache
def _is_installed(message_type: str) -> bool:
    try:
        import_message_class(message_type)
    except (ImportError, AttributeError):
        return False
    return True
