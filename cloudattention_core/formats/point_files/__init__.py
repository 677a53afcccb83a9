"""Point files, identified by their suffix. Each format's module has `read`, and most `write`."""

import importlib
from pathlib import Path
from types import ModuleType

import numpy as np

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats import fields
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.formats.point_files.content import PointFile

FORMATS = {
    ".pcd": "pcd",
    ".ply": "ply",
    **dict.fromkeys((".las", ".laz"), "las"),
    ".bin": "kitti",
    ".npy": "npy",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xyz", ".pts", ".asc"), "text"),
    ".cdr": "cdr",
    **dict.fromkeys((".off", ".obj", ".stl", ".glb"), "mesh"),
}
_MESH_SUFFIXES = [".ply", *(suffix for suffix, name in FORMATS.items() if name == "mesh")]
WRITABLE_SUFFIXES = [suffix for suffix, name in FORMATS.items() if name not in ("cdr", "mesh")]


def is_point_file(path: Path) -> bool:
    return path.suffix.lower() in FORMATS


def can_write(path: Path) -> bool:
    return path.suffix.lower() in WRITABLE_SUFFIXES


def read_points(path: Path) -> PointFile:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    codec = _import_codec(path)
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    with translate_parse_errors(path, f"{path.suffix[1:].upper()} file"):
        try:
            content: PointFile = codec.read(path)
            fields.find_position_fields(content.columns)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return content


def sample_ply_surface(path: Path, content: PointFile) -> PointFile | None:
    """Points on the faces of a PLY mesh, which `read_points` reads as its vertices."""
    if path.suffix.lower() != ".ply" or not _import_codec(path).has_faces(content):
        return None
    with translate_parse_errors(path, "mesh"):
        return importlib.import_module(f"{__name__}.mesh").read(path)


def read_mesh(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices [V, 3] and faces [F, 3]."""
    if path.suffix.lower() not in _MESH_SUFFIXES:
        raise InputError(f"{path} is not a mesh; export it as one of {' '.join(_MESH_SUFFIXES)}")
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    with translate_parse_errors(path, "mesh"):
        return importlib.import_module(f"{__name__}.mesh").read_triangles(path)


def write_points(path: Path, content: PointFile) -> None:
    with write_atomically(path) as temporary_path:
        _import_codec(path).write(temporary_path, content)


def _import_codec(path: Path) -> ModuleType:
    """Imported on use, since some of the format libraries are slow to load."""
    if not is_point_file(path):
        raise InputError(f"{path} has none of the supported suffixes: {' '.join(FORMATS)}")
    return importlib.import_module(f"{__name__}.{FORMATS[path.suffix.lower()]}")
