"""Write a file or directory so that it appears complete or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as directory:
        temporary_path = Path(directory) / path.name
        yield temporary_path
        if temporary_path.is_dir() and path.is_dir():  # rename cannot replace a non-empty directory
            path.rename(Path(directory) / f"{path.name}.replaced")
        os.replace(temporary_path, path)
