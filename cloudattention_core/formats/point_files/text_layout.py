"""Find the table in a text file: its separator, header, first row and comments."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from cloudattention_core.errors import InputError
from cloudattention_core.formats import fields

NUMBER = re.compile(
    r"[+-]?(\d+([.,]\d*)?(e[+-]?\d+)?|[.,]\d+(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE
)
_SEPARATORS = ";\t|, "  # in order of precedence
_SAMPLE_LINES = 100
_COMMENT_LINE = re.compile(r"[ \t]*(#(?!N/A|[A-Z/0]+[!?])|//)")  # but not a spreadsheet's #REF!
_TRAILING_COMMENT = re.compile(r"[ \t](#[ \t]|#(?![0-9a-fA-F]+\b|N/A)|//)")
_QUOTED_CELL = r'(?<![^\s,;|])"[^"]*(?:""[^"]*)*"'


class TableLayout(NamedTuple):
    start: int  # the offset of the first row in the text
    names: list[str]  # empty without a header
    separator: str
    width: int  # the most cells in the header and in the first rows


def split_cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line.strip("\r\n")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def find_layout(text: str) -> TableLayout:
    lines = [match[0] for match in islice(re.finditer(r"[^\n]*\n|[^\n]+", text), _SAMPLE_LINES)]
    header_index, names, header_separator = _find_header(lines)
    candidates = {
        i: _TRAILING_COMMENT.split(line)[0]
        for i, line in enumerate(lines)
        if i > header_index and not _COMMENT_LINE.match(line)
    }
    separator = max(
        header_separator + _SEPARATORS,
        key=lambda option: _count_numbers(candidates.values(), option),
    )
    rows = {i: split_cells(line, separator) for i, line in candidates.items()}
    if not any(_count_numbers([line], separator) for line in candidates.values()):
        if not names:
            raise InputError(f"none of its first {_SAMPLE_LINES} lines holds three numbers")
        if not any(NUMBER.fullmatch(cell) for cells in rows.values() for cell in cells[1:]):
            raise InputError("no row of numbers follows its header")
    first = header_index + 1 if names else _find_first_row(rows)
    if names and (unit_row := rows.get(first)) and all(map(_is_unit, unit_row)):
        names = [
            f"{name} ({unit.strip('()[]')})" for name, unit in zip(names, unit_row, strict=False)
        ]
        first += 1
    if not names and separator != " ":
        _check_unrecognized_header(lines[:first], rows[first], separator)
    width = max([len(names), *(len(cells) for i, cells in rows.items() if i >= first)])
    return TableLayout(sum(map(len, lines[:first])), names, separator, width)


def strip_comments(body: str, layout: TableLayout) -> str:
    """Remove comment lines and trailing comments. Quoted text and text cells are left alone."""
    if "#" not in body and "//" not in body:
        return body
    axes = fields.find_position_fields(layout.names) if layout.names else []
    starts_with_text = bool(layout.names) and layout.names[0] not in axes

    def strip_record(match: re.Match) -> str:
        record = match[0]
        if "#" not in record and "//" not in record:
            return record
        if _COMMENT_LINE.match(record):
            is_name = starts_with_text and re.match(r"#\S", record)
            return record if is_name and _count_numbers([record], layout.separator) else ""
        unquoted = re.sub(_QUOTED_CELL, lambda cell: "q" * len(cell[0]), record)
        if comment := _TRAILING_COMMENT.search(unquoted):
            cells = split_cells(unquoted[: comment.start()], layout.separator)
            is_complete = len(cells) >= max(len(layout.names), 1)
            if is_complete and (layout.separator == " " or NUMBER.fullmatch(cells[-1])):
                return record[: comment.start()]
        return record

    return re.sub(rf'(?m)^[ \t]*(?:#[ \t]|//).*|(?:{_QUOTED_CELL}|[^"\n]+|")+', strip_record, body)


def _find_header(lines: list[str]) -> tuple[int, list[str], str]:
    """The index, names and separator of the line that names x, y and z; index -1 if none does."""
    header: tuple[int, list[str], str] = (-1, [], "")
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            names = split_cells(line.lstrip("#/ "), separator)
            if separator == " ":
                names = _join_units(names)
            if all(fields.find_fields(names, axis) for axis in "xyz"):
                header = index, names, separator
                break
            is_row = _count_numbers([line], separator) and not _COMMENT_LINE.match(line)
            if header[1] and is_row:
                return header
    return header


def _join_units(tokens: list[str]) -> list[str]:
    """`X [m] Y [m]` has two names."""
    names: list[str] = []
    for token in tokens:
        if names and re.fullmatch(r"[(\[].*[)\]]", token):
            names[-1] += f" {token}"
        else:
            names.append(token)
    return names


def _is_unit(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and bool(re.fullmatch(r"[(\[]?[a-z\-]{1,6}[)\]]?", cell))


def _count_numbers(lines: Iterable[str], separator: str) -> int:
    """The numeric cells in those lines that have at least three."""
    counts = (
        sum(bool(NUMBER.fullmatch(cell)) for cell in split_cells(line, separator)) for line in lines
    )
    return sum(count for count in counts if count >= 3)


def _find_first_row(rows: dict[int, list[str]]) -> int:
    """Without a header: the first line with numbers where most lines have them. A title differs."""
    patterns = {
        index: tuple(bool(NUMBER.fullmatch(cell)) for cell in cells)
        for index, cells in rows.items()
    }
    counts = Counter(pattern for pattern in reversed(patterns.values()) if sum(pattern) >= 3)
    [(typical, _)] = counts.most_common(1)
    for index, pattern in patterns.items():
        cells = zip(rows[index], pattern, typical, strict=False)
        has_text = any(cell and expected and not is_number for cell, is_number, expected in cells)
        if sum(pattern) >= 2 and len(pattern) >= 3 and not has_text:
            return index
    raise AssertionError("the typical row matches itself")


def _check_unrecognized_header(above: list[str], first_row: list[str], separator: str) -> None:
    """A line of names over the rows is a header, which then lacks x, y or z."""
    lines = [line for line in above if line.strip()]
    names = split_cells(lines[-1].lstrip("#/ "), separator) if lines else []
    is_text = [bool(name) and not NUMBER.fullmatch(name) for name in names]
    if sum(is_text) >= max(3, len(first_row) - 1):
        fields.find_position_fields(names)
