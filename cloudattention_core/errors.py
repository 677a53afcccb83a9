"""The exceptions for bad input and for a failed GPU, as opposed to a bug in this code."""

import struct
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE_DIRECTORY = str(Path(__file__).parent)
_PARSE_ERRORS = (ValueError, LookupError, EOFError, OverflowError, MemoryError, struct.error)


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the cause, in one line."""


class DeviceError(RuntimeError):
    """An accelerator failed, or its predictions differ from the CPU's."""


@contextmanager
def translate_parse_errors(source: object, format_name: str) -> Iterator[None]:
    """Raise InputError for whatever a format library raises on corrupt bytes, which is anything."""
    try:
        yield
    except (InputError, PermissionError, FileNotFoundError, IsADirectoryError):
        raise
    except BaseException as error:
        if not _is_parse_error(error):
            raise
        reason = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{source} is truncated, corrupt or not a valid {format_name}: {reason}"
        ) from None


def _is_parse_error(error: BaseException) -> bool:
    if not isinstance(error, Exception):
        return type(error).__name__ == "PanicException"  # of a Rust extension; it has no module
    origin = traceback.extract_tb(error.__traceback__)[-1].filename
    is_bug = origin.startswith(_PACKAGE_DIRECTORY) and type(error).__module__ == "builtins"
    return not is_bug or isinstance(error, (*_PARSE_ERRORS, OSError))


def reraise_interruption(error: Exception) -> None:
    """Numba wraps what a signal handler raises during a kernel in a SystemError."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__
    if isinstance(cause, SystemExit | KeyboardInterrupt):
        raise cause from None


def describe_error(error: Exception) -> str:
    """One line that tells bad input from exhausted memory, a GPU failure and a bug."""
    text = " ".join(str(error).split())
    if isinstance(error, InputError | DeviceError | OSError):
        return text
    if isinstance(error, MemoryError):
        return "out of memory"
    if "cuda" in text.lower():
        return f"GPU failure: {text}"
    frames = traceback.extract_tb(error.__traceback__)
    location = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"internal error{location}: {type(error).__name__}: {text}"
