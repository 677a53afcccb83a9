"""What editors drop from a bag's exported scans: the class table, and which way is up.

It lies beside their directory, since annotation tools take every file inside for a scan.
"""

import re
from pathlib import Path

from pydantic import BaseModel

from cloudattention_core.errors import translate_parse_errors

Row = tuple[float, float, float]

_SUFFIX = ".scans.json"
_SCAN_NAME = re.compile(r"\d{6,}_-?\d+")


class ScanManifest(BaseModel):
    class_names: tuple[str, ...] = ()
    rotations: dict[str, tuple[Row, Row, Row]] = {}  # by scan name; each makes z point up

    def find_scan_name(self, path: Path) -> str | None:
        """The scan that `path` is, or is an edited copy of."""
        return next((n for n in _SCAN_NAME.findall(path.name) if n in self.rotations), None)


def format_scan_name(number: int, stamp_ns: int) -> str:
    return f"{number:06d}_{stamp_ns}"


def get_scan_directory(manifest_path: Path) -> Path:
    return manifest_path.resolve().with_name(manifest_path.name.removesuffix(_SUFFIX))


def get_manifest_path(directory: Path) -> Path:
    directory = directory.resolve()
    return directory.parent / (directory.name + _SUFFIX)


def find_manifests(directory: Path) -> list[Path]:
    """Those of the directories under `directory`, of itself and of its parents."""
    outer = map(get_manifest_path, (directory, *directory.resolve().parents))
    return [*sorted(directory.rglob(f"*{_SUFFIX}")), *filter(Path.is_file, outer)]


def read_manifest(path: Path) -> ScanManifest:
    with translate_parse_errors(path, "list of scans"):
        return ScanManifest.model_validate_json(path.read_bytes())
