"""The body of a PCD or PLY file: a declared number of records, in binary or one to a line."""

import itertools
import os
from itertools import islice
from typing import BinaryIO

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.fields import Columns


def read_records(file: BinaryIO, dtype: np.dtype, count: int, is_text: bool) -> np.ndarray:
    """Read from the current position, allocating no more than the file's size justifies."""
    fields.check_point_count(count)
    if not count:
        return np.zeros(0, dtype)
    remaining_bytes = os.fstat(file.fileno()).st_size - file.tell()
    if is_text:
        lines = (line.decode("latin-1") for line in file if line.strip())
        first_line = next(lines, "")
        if dtype.itemsize > 8 * len(first_line):
            raise InputError("it is truncated, or its first row has fewer values than its header")
        records = np.loadtxt(
            itertools.chain([first_line], islice(lines, count - 1)), dtype, ndmin=1
        )
    else:
        records = np.fromfile(file, dtype, min(count, remaining_bytes // dtype.itemsize))
    if len(records) < count:
        raise InputError(f"it is truncated: it has {len(records):,} of its {count:,} points")
    return records


def write_text_records(file: BinaryIO, columns: Columns) -> None:
    """Each value in the fewest digits that read back to it exactly."""
    import pandas as pd

    flat = fields.flatten_columns(columns)
    table = pd.DataFrame(fields.to_records(flat))
    table.to_csv(file, sep=" ", header=False, index=False, na_rep="nan", lineterminator="\n")
