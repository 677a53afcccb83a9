"""The owner of output paths: only what this package wrote, and nobody has changed, is replaced.

Most output formats have no room for a signature, so each output's path, size and modification time
are registered in the user's state directory, with the provenance of its content.
"""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from cloudattention_core.errors import InputError
from cloudattention_core.formats.atomic import write_atomically

_LOGGER = logging.getLogger(__name__)


def compute_fingerprint(path: Path) -> str:
    """Changes when the file, or any file under the directory, does."""
    entries = sorted(path.rglob("*")) if path.is_dir() else [path]
    stats = [(entry.relative_to(path).parts, entry.stat()) for entry in entries]
    text = repr([(parts, stat.st_size, stat.st_mtime_ns) for parts, stat in stats])
    return hashlib.sha256(text.encode()).hexdigest()


def read_provenance(path: Path) -> str | None:
    """What this package recorded when it wrote `path`; None if it is missing or someone else's."""
    try:
        return _get_record_path(path, compute_fingerprint(path)).read_text()
    except OSError:
        return None


def check_output(path: Path, overwrite: bool, source: Path | None = None) -> None:
    """Raise InputError unless `path` may be written."""
    if source and source.resolve().is_relative_to(path.resolve()):
        raise InputError(f"writing {path} would destroy the input; choose another output")
    if not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir())):
        return
    if path.is_symlink() or read_provenance(path) is None:
        raise InputError(
            f"{path} exists, and cloudattention did not write it or it has changed since;"
            " choose another output, or delete it yourself"
        )
    if not overwrite:
        raise InputError(f"{path} exists; add --overwrite to replace it")


@contextmanager
def create_output(path: Path, overwrite: bool, provenance: str = "") -> Iterator[Path]:
    """Yield a temporary path, which becomes the registered output `path` if the block succeeds."""
    with write_atomically(path) as temporary_path:
        yield temporary_path
        check_output(path, overwrite)  # the job may have run for hours since the first check
        try:
            if path.exists():
                _get_record_path(path, compute_fingerprint(path)).unlink(missing_ok=True)
            record_path = _get_record_path(path, compute_fingerprint(temporary_path))
            record_path.parent.mkdir(parents=True, exist_ok=True)
            record_path.write_text(provenance)
        except OSError as error:
            _LOGGER.warning("%s is not registered, so it cannot be replaced later: %s", path, error)


def _get_record_path(path: Path, fingerprint: str) -> Path:
    key = hashlib.sha256(os.fsencode(path.resolve()) + fingerprint.encode()).hexdigest()
    return platformdirs.user_state_path("cloudattention") / "outputs" / key[:2] / key[2:32]
