"""Tracks and a costmap in Python, from arrays and poses in place of messages and TF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import messages
from cloudattention_core.perception.objects import DetectedObject
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.scan_result import DecodedCloud
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.state.costmap import CostGrid
from cloudattention_core.state.transform_history import TransformHistory

_OPTIONAL_OUTPUTS = ("tracks", "costmap")
_MAX_TIME_S = 2**31


@dataclass(frozen=True)
class StreamResult:
    class_id: np.ndarray  # [N] uint8
    probability: np.ndarray  # [N] float32
    instance_id: np.ndarray  # [N] uint32: the track of the point's object, or 0
    objects: dict[int, DetectedObject]  # by track id, in the sensor's frame
    tracks: np.ndarray | None  # structured, with the fields of ~/tracks
    costmap: CostGrid | None
    warnings: tuple[str, ...]


class SceneStream:
    """The node without ROS. `settings` are its parameters, as in `costmap={"max_step": 0.05}`."""

    def __init__(
        self,
        model: str | Path = "auto",
        outputs: Sequence[str] = _OPTIONAL_OUTPUTS,
        **settings: Any,
    ) -> None:
        if not set(outputs) <= set(_OPTIONAL_OUTPUTS):
            raise InputError(f"outputs must be among {_OPTIONAL_OUTPUTS}, not {outputs!r}")
        self._outputs = ("labeled", *outputs)
        self._settings = StreamSettings.parse({"model": str(model), **settings}, "settings")
        self._transforms = TransformHistory()
        self._pipeline = ScanPipeline(Configuration.load(self._settings), self._transforms)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self._pipeline.configuration.models.classes)

    def __call__(
        self,
        xyz: Any,
        intensity: Any = None,
        rgb: Any = None,
        *,
        time: float,
        mount: Any = None,
        odometry: Any = None,
        sensor: str = "sensor",
    ) -> StreamResult:
        """Add the scan that `sensor` took at `time`, in seconds.

        `mount` is its 4 x 4 pose on the robot, and `odometry` the robot's in a fixed frame.
        """
        if not 0 <= time < _MAX_TIME_S:
            raise InputError(f"time must be in seconds, from 0 to {_MAX_TIME_S:,}, not {time}")
        scan = Scan.from_arrays(xyz, intensity, rgb)
        stamp = round(time * messages.SECOND)
        self._add_poses(stamp, sensor, mount, odometry)
        header = messages.make_header(stamp, sensor)
        data = scan.xyz.reshape(-1).view(np.uint8)
        message = messages.make_message(messages.CLOUD, header=header, height=1, data=data)
        prepared = self._pipeline.prepare(DecodedCloud(message, np.empty((1, 0)), scan))
        if prepared.unusable_reason:
            raise InputError(prepared.unusable_reason)
        segmented = self._pipeline.segment(prepared, self._outputs)
        fused = self._pipeline.fuse(segmented)
        return StreamResult(
            **fused.get_point_outputs(),
            objects={entry.track_id: entry.detection for entry in fused.objects},
            tracks=fused.tracks if "tracks" in self._outputs else None,
            costmap=fused.costmap,
            warnings=tuple(self._pipeline.list_warnings(segmented)),
        )

    def _add_poses(self, stamp: int, sensor: str, mount: Any, odometry: Any) -> None:
        frames = self._settings.frames
        if odometry is not None and mount is None:
            raise InputError("odometry needs mount, the sensor's pose on the robot")
        for name, parent, child, value in (
            ("mount", frames.base, sensor, mount),
            ("odometry", frames.odom, frames.base, odometry),
        ):
            if value is not None:
                transform = messages.make_transform(stamp, parent, child, _to_pose(name, value))
                self._transforms.add(transform, static=False)


def _to_pose(name: str, value: Any) -> np.ndarray:
    pose = np.asarray(value, np.float64)
    if pose.shape == (4, 4) and np.isfinite(pose).all():
        rotation = pose[:3, :3]
        if np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) and np.linalg.det(rotation) > 0:
            return pose
    raise InputError(f"{name} must be a 4 x 4 matrix of a rotation and a translation")
