"""One labeled map of a drive: voxels that vote on their class, less what was later seen through.

Voxels are kept in tiles, so that a scan touches only those around it, however long the drive.
"""

from collections.abc import Iterator

import numpy as np

from cloudattention_core.geometry.grid_hash import compute_cell_key, find_slot, index_cells
from cloudattention_core.geometry.grouping import group_indices
from cloudattention_core.geometry.voxels import transform_point
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.perception.range_image import RangeImage, is_point_vacant

_TILE_VOXELS = 256
_MAX_CARVING_RANGE_M = 30.0
_CARVING_MARGIN_M = 0.5  # for noise, and the odometry's drift
_MIN_MISSES = 2
_CANDIDATES = 3  # classes that a voxel keeps votes for
_VOXEL = np.dtype(
    [
        ("sum", "f4", 3),  # of positions within the tile
        ("point_count", "f4"),
        ("votes", "f4", _CANDIDATES),
        ("classes", "u1", _CANDIDATES),
        ("is_obstacle", "?"),
        ("last_scan", "i4"),
        ("hit_count", "i4"),  # of scans
        ("miss_count", "i4"),
        ("track_id", "u4"),
    ],
    align=True,
)


class _Tile:
    def __init__(self) -> None:
        self.count = 0
        self.voxels = np.zeros(0, _VOXEL)
        self.keys = np.zeros(0, np.int64)
        self.table = np.zeros(0, np.int32)

    def reserve(self, extra_count: int) -> None:
        if self.count + extra_count > len(self.keys):
            capacity = 1 << (self.count + extra_count).bit_length()
            self.voxels = np.concatenate([self.voxels, np.zeros(capacity - len(self.keys), _VOXEL)])
            self.keys = np.resize(self.keys, capacity)
            self.table = _build_table(self.keys[: self.count], 2 * capacity)


class VoxelMap:
    def __init__(self, resolution: float) -> None:
        self._resolution = resolution
        self._tile_width = _TILE_VOXELS * resolution
        self._tiles: dict[tuple[int, int], _Tile] = {}
        self._scan_count = 0

    def add_scan(self, xyz: np.ndarray, attributes: tuple[np.ndarray, ...]) -> None:
        """Points in the map's frame, with class ids, weights, obstacle flags and track ids."""
        self._scan_count += 1
        tile_xy = np.floor(xyz[:, :2] / self._tile_width).astype(np.int64)
        tile_of = index_cells((tile_xy[:, 0] + 2**30 << 31) + tile_xy[:, 1] + 2**30)[0]
        for members in group_indices(tile_of).values():
            x, y = tile_xy[members[0]].tolist()
            tile = self._tiles.setdefault((x, y), _Tile())
            tile.reserve(len(members))
            local = xyz[members] - self._get_corner(x, y)
            selected = tuple(values[members] for values in attributes)
            storage = tile.voxels, tile.keys, tile.table
            tile.count = _vote(
                storage, tile.count, local, selected, self._resolution, self._scan_count
            )

    def carve(self, image: RangeImage, sensor_pose: np.ndarray) -> None:
        """Count a miss for each obstacle voxel that the latest scan saw through."""
        reach = int(_MAX_CARVING_RANGE_M / self._tile_width) + 1
        sensor_x, sensor_y = np.floor(sensor_pose[:2, 3] / self._tile_width).astype(int)
        to_image = np.linalg.inv(sensor_pose)
        for x in range(sensor_x - reach, sensor_x + reach + 1):
            for y in range(sensor_y - reach, sensor_y + reach + 1):
                if tile := self._tiles.get((x, y)):
                    pose = to_image.copy()
                    pose[:3, 3] += pose[:3, :3] @ self._get_corner(x, y)
                    _count_misses(tile.voxels[: tile.count], image, pose, self._scan_count)

    def extract_points(self, moving_ids: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each tile, the static voxels' centroids, class ids and fractions of the votes."""
        for (x, y), tile in self._tiles.items():
            voxels = tile.voxels[: tile.count]
            is_carved = voxels["miss_count"] >= np.maximum(voxels["hit_count"], _MIN_MISSES)
            voxels = voxels[~(is_carved | np.isin(voxels["track_id"], moving_ids))]
            winners = np.arange(len(voxels)), voxels["votes"].argmax(axis=1)
            xyz = voxels["sum"] / voxels["point_count"][:, None] + self._get_corner(x, y)
            yield (
                xyz,
                voxels["classes"][winners],
                voxels["votes"][winners] / voxels["votes"].sum(axis=1),
            )

    def _get_corner(self, x: int, y: int) -> np.ndarray:
        return np.array([x, y, 0]) * self._tile_width


@kernel
def _build_table(keys: np.ndarray, size: int) -> np.ndarray:
    table = np.full(size, -1, np.int32)
    for index, key in enumerate(keys):
        table[find_slot(table, keys, key)] = index
    return table


@kernel
def _vote(
    storage: tuple, count: int, xyz: np.ndarray, attributes: tuple, resolution: float, scan: int
) -> int:
    """A further class takes over the weakest candidate's votes (Metwally's space saving)."""
    voxels, keys, table = storage
    class_ids, weights, is_obstacle, track_ids = attributes
    for i in range(len(xyz)):
        key = compute_cell_key(
            xyz[i, 0] / resolution, xyz[i, 1] / resolution, xyz[i, 2] / resolution
        )
        slot = find_slot(table, keys, key)
        if table[slot] < 0:
            table[slot], keys[count] = count, key
            voxels[count].is_obstacle = True
            voxels[count].track_id = track_ids[i]
            count += 1
        voxel = voxels[table[slot]]
        for axis in range(3):
            voxel.sum[axis] += xyz[i, axis]
        voxel.point_count += 1
        voxel.is_obstacle &= is_obstacle[i]
        voxel.hit_count += voxel.last_scan != scan
        voxel.last_scan = scan
        voxel.track_id = max(voxel.track_id, track_ids[i]) if voxel.is_obstacle else 0
        candidate = 0
        for other in range(_CANDIDATES):
            if voxel.classes[other] == class_ids[i]:
                candidate = other
                break
            if voxel.votes[other] < voxel.votes[candidate]:
                candidate = other
        voxel.classes[candidate] = class_ids[i]
        voxel.votes[candidate] += weights[i]
    return count


@kernel
def _count_misses(voxels: np.ndarray, image: RangeImage, pose: np.ndarray, scan: int) -> None:
    for voxel in voxels:
        if not voxel.is_obstacle or voxel.last_scan == scan:
            continue
        total, count = voxel.sum, voxel.point_count
        x, y, z = transform_point(pose, total[0] / count, total[1] / count, total[2] / count)
        if x * x + y * y < _MAX_CARVING_RANGE_M**2:
            voxel.miss_count += is_point_vacant(image, x, y, z, _CARVING_MARGIN_M)
