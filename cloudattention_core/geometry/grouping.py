"""Group indices by label."""

import numpy as np


def group_indices(labels: np.ndarray, min_size: int = 1) -> dict[int, np.ndarray]:
    """For each label that occurs at least `min_size` times, in order, its indices in order."""
    order = np.argsort(labels, kind="stable")
    sorted_labels = labels[order]
    bounds = np.flatnonzero(np.diff(sorted_labels)) + 1
    starts = np.append(0, bounds)
    stops = np.append(bounds, len(labels))
    return {
        int(sorted_labels[starts[i]]): order[starts[i] : stops[i]]
        for i in np.flatnonzero(stops - starts >= min_size)
    }
