"""A costmap as colored points."""

import numpy as np

from cloudattention_core.state.costmap import CostGrid
from cloudattention_core.state.costmap_cells import LETHAL_COST, UNKNOWN_COST

FREE_RGB, COSTLY_RGB, LETHAL_RGB = (55, 85, 110), (150, 190, 120), (255, 95, 80)
_COSTLY = 50  # and above


def color_cells(grid: CostGrid) -> tuple[np.ndarray, np.ndarray]:
    """The centers [C, 3] of the seen cells, and their uint8 colors."""
    rows, columns = np.nonzero(grid.costs != UNKNOWN_COST)
    centers = (np.column_stack([columns, rows]) + 0.5) * grid.resolution @ grid.origin[:3, :2].T
    costs = grid.costs[rows, columns, None]
    colors = FREE_RGB + np.subtract(COSTLY_RGB, FREE_RGB) * np.minimum(costs / _COSTLY, 1)
    colors = np.where(costs == LETHAL_COST, LETHAL_RGB, colors)
    return centers + grid.origin[:3, 3], colors.astype(np.uint8)
