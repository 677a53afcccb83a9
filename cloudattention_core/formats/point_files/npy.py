"""NumPy's `.npy`: a structured array, as outputs are, or a plain one with a point in each row."""

from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files.content import PointFile

_MAX_COLUMNS = 64
_MAX_TEXT_PADDING = 16  # fixed-width storage, as a multiple of the text's own length
_SMALL_TEXT_CHARACTERS = 2**20


def read(path: Path) -> PointFile:
    array = np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
    if array.dtype.names:
        fields.check_point_count(array.size)
        height = len(array) if array.ndim == 2 and array.size else 1
        return PointFile(fields.to_columns(array.reshape(-1)), height)
    if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= _MAX_COLUMNS:
        raise InputError(f"its shape is {array.shape}, and a point must be a row: (N, 3 or more)")
    fields.check_point_count(array.size // array.shape[-1])
    columns = list(array.reshape(-1, array.shape[-1]).T)
    height = len(array) if array.ndim == 3 and array.size else 1
    return PointFile(dict(zip(fields.infer_column_names(columns), columns, strict=True)), height)


def write(path: Path, content: PointFile) -> None:
    columns = {
        name: _to_fixed_width(name, values) if values.dtype == object else values
        for name, values in content.columns.items()
    }
    records = fields.to_records(columns)
    if content.height > 1:
        records = records.reshape(content.height, -1)
    with path.open("wb") as file:
        np.save(file, records, allow_pickle=False)


def _to_fixed_width(name: str, values: np.ndarray) -> np.ndarray:
    lengths = [len(str(value)) + 1 for value in values]
    stored = max(lengths, default=0) * len(lengths)
    if stored > max(_MAX_TEXT_PADDING * sum(lengths), _SMALL_TEXT_CHARACTERS):
        raise InputError(
            f"NPY would pad every cell of the field '{name}' to {max(lengths) - 1:,} characters;"
            " write .csv"
        )
    return np.array([str(value) for value in values], str)
