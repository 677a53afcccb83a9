"""A small history of TF, for the node and for bags alike."""

import bisect
import threading
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from cloudattention_core.formats import messages
from cloudattention_core.formats.messages import SECOND, get_stamp

_HISTORY_DURATION = 10 * SECOND
_MIN_TIME_JUMP = (
    SECOND // 2
)  # a transform this much older than the newest means that time went back
_MAX_LAG_S = 0.5  # a transform further behind the stamp is not worth waiting for
_MAX_FRAMES = 4096
_MAX_SAMPLES = 5000


class Lookup(NamedTuple):
    pose: np.ndarray  # 4 x 4
    time_offset: float  # seconds by which the stamp lies after (+) or before (-) what is known
    target: str = ""  # the frame's full name, with the robot's prefix if it has one


class _Link:
    """A frame's poses in its parent, each as x y z and a quaternion."""

    def __init__(self, parent: str, static: bool) -> None:
        self.parent = parent
        self.static = static
        self.stamps: list[int] = []
        self.values: list[tuple[float, ...]] = []

    def add(self, stamp: int, value: tuple[float, ...]) -> None:
        if self.static or (self.stamps and stamp < self.stamps[-1] - _MIN_TIME_JUMP):
            self.stamps = []
            self.values = []
        position = slice(
            bisect.bisect_left(self.stamps, stamp), bisect.bisect_right(self.stamps, stamp)
        )
        self.stamps[position] = [stamp]
        self.values[position] = [value]
        expired_count = max(
            bisect.bisect_left(self.stamps, self.stamps[-1] - _HISTORY_DURATION) - 1,
            len(self.stamps) - _MAX_SAMPLES,
            0,
        )
        del self.stamps[:expired_count], self.values[:expired_count]

    def interpolate(self, stamp: int) -> Lookup:
        clamped = min(max(stamp, self.stamps[0]), self.stamps[-1])
        after = bisect.bisect_left(self.stamps, clamped)
        value = np.array(self.values[after])
        position, rotation = value[:3], Rotation.from_quat(value[3:])
        if self.stamps[after] > clamped:
            bracket = np.array(self.values[after - 1 : after + 1])
            (start, stop) = self.stamps[after - 1 : after + 1]
            fraction = (clamped - start) / (stop - start)
            position = (1 - fraction) * bracket[0, :3] + fraction * bracket[1, :3]
            rotation = Slerp([0, 1], Rotation.from_quat(bracket[:, 3:]))(fraction)
        pose = np.eye(4)
        pose[:3, :3] = rotation.as_matrix()
        pose[:3, 3] = position
        return Lookup(pose, 0.0 if self.static else (stamp - clamped) / SECOND)


class TransformHistory:
    """This is state of the robot. One thread may add while another looks up.

    Unlike tf2, it extrapolates with the nearest transform and says how far off
    that is, since clouds run ahead of TF and some sensors stamp with a clock of their own.
    """

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._condition = threading.Condition()

    def add(self, message: Any, static: bool) -> None:
        """Add a TFMessage. Like tf2, skip transforms that are not rigid motions."""
        with self._condition:
            for stamped in message.transforms:
                parent = stamped.header.frame_id.lstrip("/")
                child = stamped.child_frame_id.lstrip("/")
                t, q = stamped.transform.translation, stamped.transform.rotation
                is_valid = (
                    abs(t.x) + abs(t.y) + abs(t.z) < 1e9
                    and abs(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w - 1) < 0.1
                )
                link = self._links.get(child)
                if (
                    not is_valid
                    or parent == child
                    or (link is None and len(self._links) >= _MAX_FRAMES)
                ):
                    continue
                if link is None or (link.parent, link.static) != (parent, static):
                    link = self._links[child] = _Link(parent, static)
                link.add(get_stamp(stamped), (t.x, t.y, t.z, q.x, q.y, q.z, q.w))
            self._condition.notify_all()

    def add_serialized(self, data: bytes, static: bool) -> None:
        """Raises InputError for a malformed message."""
        self.add(messages.deserialize(data, messages.TRANSFORMS), static)

    def lookup(self, target: str, source: str, stamp: int, timeout: float = 0) -> Lookup | None:
        """The pose of `source` in `target`, or None if TF does not join them.

        If the transform is only just behind the stamp, wait up to `timeout` seconds for the next.
        """
        result: Lookup | None = None

        def is_final() -> bool:
            nonlocal result
            result = self._lookup(target.lstrip("/"), source.lstrip("/"), stamp)
            return result is None or not 0 < result.time_offset < _MAX_LAG_S

        with self._condition:
            self._condition.wait_for(is_final, timeout)
        return result

    def _lookup(self, target: str, source: str, stamp: int) -> Lookup | None:
        source_chain = self._list_ancestors(source)
        if (
            target not in self._links and target not in source_chain
        ):  # robots may prefix their frames
            target = next((frame for frame in source_chain if frame.endswith(f"/{target}")), target)
        target_chain = self._list_ancestors(target)
        common = next((frame for frame in source_chain if frame in target_chain), None)
        if common is None:
            return None
        source_links = [
            self._links[frame].interpolate(stamp)
            for frame in source_chain[: source_chain.index(common)]
        ]
        target_links = [
            self._links[frame].interpolate(stamp)
            for frame in reversed(target_chain[: target_chain.index(common)])
        ]
        pose = np.eye(4)
        for step in [link.pose for link in source_links] + [
            np.linalg.inv(link.pose) for link in target_links
        ]:
            pose = step @ pose
        return Lookup(
            pose,
            max((link.time_offset for link in source_links + target_links), key=abs, default=0.0),
            target,
        )

    def _list_ancestors(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._links and self._links[frames[-1]].parent not in frames:
            frames.append(self._links[frames[-1]].parent)
        return frames
