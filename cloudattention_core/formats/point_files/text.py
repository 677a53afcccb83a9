"""Text tables in UTF-8: a point on each line, optionally under a title and a header.

Cells are read as text. A column becomes numbers if the network needs it or if nothing is lost, and
a text output repeats the cells as they were.
"""

import io
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields
from cloudattention_core.formats.point_files.content import METERS_PER_UNIT, PointFile
from cloudattention_core.formats.point_files.text_layout import (
    NUMBER,
    TableLayout,
    find_layout,
    strip_comments,
)

_MISSING = ["", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "#N/A", "null", "NULL"]
_NEEDED_FIELDS = ("intensity", "red", "green", "blue", "nx", "ny", "nz")
# What a spreadsheet would run: a leading operator, unless the cell is a plain number.
_FORMULA = re.compile(r"^(?=[=@\t\r]|[+-](?!(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?$|inf$|nan$))")
# Identifiers that look like numbers: 007, +49, 12E3, and more digits than a float64 holds.
_IDENTIFIER = re.compile(r"(?m)^(\+|-?0\d|\d+[eE]\d|-?\d{16,}$|.*_)")
_UNIT_WORDS = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "ft": "ft|feet|foot",
    "us-ft": "us.?ft|ft.?us|us.?(survey.?)?f(oo|ee)t",
    "in": "in|inch(es)?",
}


class TextSource(NamedTuple):
    separator: str
    decimal: str
    cells: list[np.ndarray]  # of each column, as they stand in the file


def read(path: Path) -> PointFile:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError("it contains NUL bytes, as UTF-16 and binary files do; save it as UTF-8")
    fields.check_point_count(text.count("\n") - 100)
    layout = find_layout(text)
    body = strip_comments(text[layout.start :], layout)
    decimal = "," if _has_decimal_commas(body, layout.separator) else "."
    table = _parse_cells(body, layout)
    table = _drop_count_rows(table, text[: layout.start], path.suffix.lower() == ".pts")
    names, cells = _name_columns(table, layout.names)
    is_last_cell_missing = len(table) > 1 and not cells[-1][-1] and all(cells[-1][:-1])
    if is_last_cell_missing and not text.endswith("\n"):
        raise InputError("its last line is truncated")
    if not names:
        names = _infer_names(cells, decimal)
    axes = fields.find_position_fields(names)
    required = [*axes, *fields.find_fields(names, "intensity")[:1]]
    needed = [name for meaning in _NEEDED_FIELDS for name in fields.find_fields(names, meaning)]
    columns = {}
    for name, column in zip(names, cells, strict=True):
        columns[name] = _decode_column(column, decimal, name in required or name in needed)
        if name in required and not fields.is_numeric(columns[name]):
            raise InputError(_describe_bad_cell(name, column))
    source = TextSource(layout.separator, decimal, cells)
    return PointFile(columns, meters_per_unit=_read_units(axes), original=source)


def write(path: Path, content: PointFile) -> None:
    """With a header, and in a text input's dialect where that suits the suffix."""
    source = content.original if isinstance(content.original, TextSource) else None
    separator = {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower(), " ")
    decimal = "."
    if source and (
        separator in (" ", source.separator) or (separator, source.separator) == (",", ";")
    ):
        separator = source.separator
        decimal = source.decimal
    columns = fields.flatten_columns(content.columns)
    table = {}
    for index, (name, values) in enumerate(columns.items()):
        if not fields.is_numeric(values) and values.dtype != bool:
            table[index] = np.array([_FORMULA.sub("'", str(cell)) for cell in values], object)
        elif source and index < len(source.cells) and decimal == source.decimal:
            table[index] = source.cells[index]
        elif fields.find_fields([name], "rgb") and values.dtype.str[1:] == "f4":
            table[index] = fields.view_packed_color(values).astype("u4")  # type: ignore[union-attr]
        else:
            table[index] = values.astype(values.dtype.newbyteorder("="))
    frame = pd.DataFrame(table)
    if separator == " ":
        frame = frame.mask(frame == "")  # a blank would shift the cells
    header = [_FORMULA.sub("'", name) for name in columns]
    frame.to_csv(path, sep=separator, decimal=decimal, header=header, index=False, na_rep="nan")


def _parse_cells(body: str, layout: TableLayout) -> np.ndarray:
    """[rows, cells] of str, without the blank rows. Short rows are padded with empty cells."""
    width = layout.width + 1  # for a trailing separator
    if width * body.count("\n") > 64 * len(body):
        raise InputError(f"one line has {layout.width:,} cells, and most have far fewer")
    separator = layout.separator
    table = pd.read_csv(
        io.StringIO(separator.join("0" * width) + "\n" + body),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
    ).to_numpy()[1:]
    return table[(table != "").any(axis=1)]


def _drop_count_rows(table: np.ndarray, preamble: str, is_pts: bool) -> np.ndarray:
    """A `.pts` file, and CloudCompare's text, put a point count before each scan's rows."""
    lone_rows = np.flatnonzero((table[:, 1:] == "").all(axis=1))
    counts = {int(i): int(table[i, 0]) for i in lone_rows if table[i, 0].strip().isdecimal()}
    if not is_pts:
        return table[1:] if counts.get(0) == len(table) - 1 else table
    if leading := re.search(r"(?m)^\s*(\d+)\s*\Z", preamble[-100:]):
        counts = {-1: int(leading[1])} | counts
    for start, stop in pairwise([*counts, len(table)]):
        if stop - start - 1 != counts[start]:
            raise InputError(
                f"a scan has {stop - start - 1:,} points, and its count line says {counts[start]:,}"
            )
    return np.delete(table, [index for index in counts if index >= 0], axis=0)


def _name_columns(table: np.ndarray, header: list[str]) -> tuple[list[str], list[np.ndarray]]:
    """The names, if there is a header, and the cells of each column that is in use."""
    is_filled = (table != "").any(axis=0)
    cell_count = max(np.flatnonzero(is_filled), default=-1) + 1
    if header and cell_count == len(header) + 1 and all(header) and all(table[:, len(header)]):
        first_cells = table[:, 0]
        is_row_name = not any(re.search(r"\d[.,]\d", cell) for cell in first_cells)
        if is_row_name and len(set(first_cells)) == len(first_cells):
            header = ["row", *header]  # R's write.table does not name this column
    padded = header + [""] * (table.shape[1] - len(header))
    used = [i for i in range(table.shape[1]) if is_filled[i] or padded[i]]
    names = [padded[i] or f"column_{i + 1}" for i in used] if header else []
    if len(set(names)) < len(names):
        raise InputError(f"its header names '{Counter(names).most_common(1)[0][0]}' twice")
    return names, [table[:, i] for i in used]


def _infer_names(cells: list[np.ndarray], decimal: str) -> list[str]:
    return fields.infer_column_names([_decode_column(column, decimal, True) for column in cells])


def _has_decimal_commas(body: str, separator: str) -> bool:
    """Between commas, they can only stand in quotes."""
    pattern = r'"[+-]?\d+,\d+"' if separator == "," else r"\d,\d"
    sample = body[:100_000]
    return len(re.findall(pattern, sample)) > len(re.findall(r"\d\.\d", sample))


def _decode_column(cells: np.ndarray, decimal: str, is_needed: bool) -> np.ndarray:
    """Numbers if every cell is one or is missing, and otherwise the cells themselves."""
    joined = "\n".join(cells)
    is_integer = not re.search(r"[^\d\n-]", joined) and all(cells)
    if is_integer and (is_needed or not re.search(r"(?m)^-?0\d", joined)):
        with suppress(ValueError, OverflowError):
            return cells.astype(np.int64)
    if "_" in joined or (not is_needed and _IDENTIFIER.search(joined)):
        return cells
    plain = pd.Series(cells, dtype=object)
    plain = plain.mask(plain.isin(_MISSING), "nan")
    if decimal == ",":
        plain = plain.str.replace(".", "?", regex=False).str.replace(",", ".", regex=False)
    try:
        return plain.to_numpy().astype(np.float64)
    except ValueError:
        return cells


def _describe_bad_cell(name: str, cells: np.ndarray) -> str:
    for row, cell in enumerate(cells, start=1):
        if cell not in _MISSING and not NUMBER.fullmatch(cell.strip()):
            return f"row {row} has '{cell[:40]}' for {name}, which is not a plain number"
    return f"the column '{name}' mixes decimal commas and points; use one of them"


def _read_units(axes: list[str]) -> tuple[float, float, float] | None:
    """From names such as `X (mm)`. An axis without a unit takes that of the first with one."""
    scales = []
    for name in axes:
        word = match[1].strip().lower() if (match := re.search(r"[(\[](.+)[)\]]", name)) else ""
        if re.fullmatch(r"deg(rees?)?|°|km", word):
            raise InputError(f"the column '{name}' is in {word}; convert it to meters")
        units = [unit for unit, pattern in _UNIT_WORDS.items() if re.fullmatch(pattern, word)]
        scales.append(METERS_PER_UNIT[units[0]] if units else None)
    if (default := next(filter(None, scales), None)) is None:
        return None
    x, y, z = (scale or default for scale in scales)
    return x, y, z
