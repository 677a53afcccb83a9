"""How a stream of scans is labeled. The node's parameters have these names, joined by dots."""

from typing import Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from cloudattention_core.perception.obstacles import ObstacleSettings
from cloudattention_core.settings import Settings
from cloudattention_core.state.costmap import CostmapSettings
from cloudattention_core.state.sensors import MAX_SENSORS

Corner = tuple[float, float, float]
OutputName = Literal["labeled", "obstacles", "colored", "markers", "objects", "tracks", "costmap"]


class RangeSettings(Settings):
    min: float = Field(
        0.0, ge=0, le=1e6, description="Meters from the sensor within which points are ignored."
    )
    max: float = Field(
        0.0, ge=0, le=1e6, description="Meters beyond which points get no label; 0 is no limit."
    )

    @model_validator(mode="after")
    def _check_limits(self) -> "RangeSettings":
        if 0 < self.max <= self.min:
            raise ValueError("max must be more than min, or 0 for no limit")
        return self


class BodySettings(Settings):
    min: Corner = Field(
        (0.0, 0.0, 0.0),
        description="Minimum x, y, z of a box around the robot, whose points are ignored.",
    )
    max: Corner = Field(
        (0.0, 0.0, 0.0), description="Maximum x, y, z of that box, in the base frame."
    )

    @model_validator(mode="after")
    def _check_limits(self) -> "BodySettings":
        if any(low > high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("min must not exceed max on any axis")
        return self

    @property
    def is_set(self) -> bool:
        return self.min != self.max


class FrameSettings(Settings):
    base: str = Field(
        "base_link", description="The robot's level frame, which TF transforms clouds into."
    )
    odom: str = Field("odom", description="A fixed frame for the tracks and the costmap.")
    wait: float = Field(
        0.05, ge=0, le=1, description="Seconds to wait for a moving mount's transform."
    )


class ObjectSettings(Settings):
    min_score: float = Field(0.0, ge=0, le=1, description="Objects with a lower score are omitted.")
    classifier: str = Field(
        "", description="A shape model that adds its own hypothesis to each object."
    )


class StreamSettings(Settings):
    model: str = Field(
        "auto",
        min_length=1,
        description="auto, outdoor or indoor, each also with _open; a checkpoint or a run.",
    )
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    threads: int = Field(0, ge=0, le=256, description="Maximum CPU cores to use; 0 is up to 8.")
    up: Literal["auto", "z", "-z", "y", "-y", "x", "-x"] = Field(
        "auto", description="The cloud's up axis; auto uses TF, then REP 103."
    )
    range: RangeSettings = RangeSettings()
    body: BodySettings = BodySettings()
    frames: FrameSettings = FrameSettings()
    obstacles: ObstacleSettings = ObstacleSettings()
    objects: ObjectSettings = ObjectSettings()
    costmap: CostmapSettings = CostmapSettings()

    @field_validator("up", mode="before")
    @classmethod
    def _restore_y_axis(cls, value: Any) -> Any:
        return "y" if value is True else value  # ROS's YAML parser takes a bare y for "yes"


class NodeSettings(StreamSettings):
    topics: tuple[str, ...] = Field(
        ("points",), min_length=1, max_length=MAX_SENSORS, description="The cloud topics to label."
    )
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")
    max_age: float = Field(
        0.0,
        ge=0,
        le=3600,
        description="Seconds after its stamp at which a scan is dropped; 0 is never.",
    )
    record: str = Field("", description="The directory of a bag to record the outputs and TF to.")
    record_topics: tuple[OutputName, ...] = Field(
        get_args(OutputName), description="What to record."
    )
