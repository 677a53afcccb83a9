"""A binary file whose reads cannot allocate more than remains in it."""

import io
from pathlib import Path


class BoundedFile(io.BufferedReader):
    """Python allocates the requested size before it reads, and a corrupt length can be any size."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.size = path.stat().st_size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size if size is None else min(size, max(self.size - self.tell(), 0)))
