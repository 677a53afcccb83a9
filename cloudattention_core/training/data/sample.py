"""A labeled cloud, and a reference to one on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.preprocessing.scan import Scan

Split = Literal["train", "test"]

# Labels that a layout may give besides the data set's own, which fit in 16 bits.
UNLABELED = 2**16 + 1
BACKGROUND = 2**16 + 2  # any class that is not an object
LOW_BACKGROUND = 2**16 + 3  # the same, at ground level, where objects may be inserted
TEACHER = 2**16 + 4  # whatever the starting model predicts

# The class ids that stand for these in a sample.
UNKNOWN_ID = 251  # in place of NO_LABEL, where a teacher gives the target
TEACHER_ID = 252
BACKGROUND_ID = 253
LOW_BACKGROUND_ID = 254


@dataclass(frozen=True)
class Sample:
    scan: Scan
    label: np.ndarray  # [N]; a shape to classify has its one class on every point
    category: int = 0  # of a shape with parts

    def take(self, points: np.ndarray) -> "Sample":
        return Sample(self.scan.take(points), self.label[points], self.category)


@dataclass(frozen=True)
class Item:
    """A sample that has not been read yet."""

    name: str
    group: str  # its sequence, room or category: what scores are listed by
    files: tuple[Path, ...]  # all that `read` opens
    read: Callable[[], Sample]  # with the data set's own label ids
    is_cached: bool = True  # whether reading is slow enough for a cache to help


def create_sample(scan: Scan, label: np.ndarray, source: Path, category: int = 0) -> Sample:
    if len(label) != len(scan):
        raise InputError(f"{source} has {len(label):,} labels for {len(scan):,} points")
    return Sample(scan, label, category)
