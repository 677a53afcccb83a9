"""A rolling grid around the robot, which fuses the scans of every sensor."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field, field_validator, model_validator

from cloudattention_core.perception.traversability import Traversability
from cloudattention_core.settings import Settings
from cloudattention_core.spec.card import NO_LABEL, LabelClass
from cloudattention_core.state import costmap_cells
from cloudattention_core.state.costmap_cells import CELL, LETHAL_COST

_DEFAULT_COSTS = {"sidewalk": 20, "terrain": 50}
_MAX_CELLS_PER_SIDE = 2000
_RECENT_S = 0.25
_MAX_RECENT_SCANS = 64
_SHIFT_CELLS = 10  # Nav2 reallocates its layer, and logs a line, whenever the origin moves


class CostmapSettings(Settings):
    size: float = Field(30.0, ge=1, le=400, description="Meters along each side of the grid.")
    resolution: float = Field(0.1, ge=0.01, le=2, description="Meters along each side of a cell.")
    max_step: float = Field(
        0.1, ge=0.04, le=2, description="Meters; a higher curb or a deeper drop-off is lethal."
    )
    max_height: float = Field(
        2.0, ge=0.1, le=100, description="Meters over the ground; the robot passes under the rest."
    )
    costs: tuple[str, ...] = Field(
        tuple(f"{name}={cost}" for name, cost in _DEFAULT_COSTS.items()),
        description="Ground classes' costs from 0 to 100, each as CLASS=COST; the others cost 0.",
    )

    @field_validator("costs")
    @classmethod
    def _check_costs(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in filter(None, entries):  # ROS has no empty list, so [""] stands for it
            name, _, cost = (part.strip() for part in entry.rpartition("="))
            if not (name and cost.isdecimal() and int(cost) <= LETHAL_COST):
                raise ValueError(f"'{entry}' is not CLASS=COST, with a cost from 0 to 100")
        return entries

    @model_validator(mode="after")
    def _check_cell_count(self) -> "CostmapSettings":
        if not 2 * _SHIFT_CELLS <= self.cells_per_side <= _MAX_CELLS_PER_SIDE:
            raise ValueError(
                f"size / resolution must be from {2 * _SHIFT_CELLS} to {_MAX_CELLS_PER_SIDE} cells"
            )
        return self

    @property
    def cells_per_side(self) -> int:
        return round(self.size / self.resolution)

    def get_costs(self) -> dict[str, int]:
        pairs = (entry.rpartition("=") for entry in self.costs if entry)
        return {name.strip(): int(cost) for name, _, cost in pairs}

    def find_unknown_class(self, ground_names: Collection[str]) -> str | None:
        return min(self.get_costs().keys() - {*ground_names, *_DEFAULT_COSTS}, default=None)


@dataclass(frozen=True)
class CostGrid:
    costs: np.ndarray  # [y, x] int8: -1 unseen, 100 lethal, and otherwise the ground class's cost
    resolution: float  # meters
    origin: np.ndarray  # 4 x 4, the pose of the outer corner of cell [0, 0]


class Costmap:
    """In one frame with z up, on one clock. This is state of the robot."""

    def __init__(self, settings: CostmapSettings) -> None:
        self.settings = settings
        self._cells = np.zeros((settings.cells_per_side,) * 2, CELL)
        self._corner = np.zeros(2, np.int64)  # x and y of cell [0, 0], in cells
        self._ground_z = 0.0
        self._scan_count = 0
        self._scan_times: deque[float] = deque(maxlen=_MAX_RECENT_SCANS)

    def has_geometry(self, settings: CostmapSettings) -> bool:
        return (settings.size, settings.resolution) == (
            self.settings.size,
            self.settings.resolution,
        )

    def update(
        self,
        scan: Traversability,
        sensor_pose: np.ndarray,
        robot_xy: np.ndarray,
        time: float,
        voxel_track_ids: np.ndarray,
    ) -> None:
        """`sensor_pose` takes the scan's range image into the costmap's frame."""
        self._center_on(robot_xy)
        self._scan_count += 1
        self._ground_z = sensor_pose[2, 3] - scan.sensor_height
        pose = sensor_pose.copy()
        pose[:2, 3] -= self._corner * self.settings.resolution
        self._scan_times.append(time)
        resolution = self.settings.resolution
        max_z = self.settings.max_height - scan.sensor_height
        track_ids = np.append(voxel_track_ids, np.uint32(0))
        costmap_cells.mark_returns(
            self._cells, scan, track_ids, pose, resolution, max_z, self._scan_count
        )
        costmap_cells.mark_steps(self._cells, scan.steps, pose, resolution, self._scan_count)
        costmap_cells.clear_vacated(
            self._cells, scan.image, np.linalg.inv(pose), resolution, self._scan_count
        )

    def render(
        self,
        classes: Sequence[LabelClass],
        moving_ids: np.ndarray,
        has_odometry: bool,
        pose: np.ndarray,
    ) -> CostGrid:
        """Drop what `moving_ids` have left and, without odometry, all but the latest scans.

        `pose` takes the costmap's frame to the grid's.
        """
        costs = self.settings.get_costs()
        cost_of_class = np.zeros(NO_LABEL + 1, np.int8)
        cost_of_class[: len(classes)] = [costs.get(entry.name, 0) for entry in classes]
        recent_count = sum(self._scan_times[-1] - time <= _RECENT_S for time in self._scan_times)
        first_recent = self._scan_count - recent_count + 1
        min_scan = 1 if has_odometry else first_recent
        grid = costmap_cells.render_costs(
            self._cells, cost_of_class, moving_ids, first_recent, min_scan
        )
        origin = np.eye(4)
        origin[:3, 3] = *self._corner * self.settings.resolution, self._ground_z
        return CostGrid(grid, self.settings.resolution, pose @ origin)

    def _center_on(self, xy: np.ndarray) -> None:
        size = len(self._cells)
        corner = np.round(xy / self.settings.resolution).astype(np.int64) - size // 2
        if np.abs(corner - self._corner).max() >= min(_SHIFT_CELLS, size // 10):
            self._cells = costmap_cells.shift_cells(self._cells, *(corner - self._corner))
            self._corner = corner
