"""A mesh, read as points spread evenly over its surface, the same on every run."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files.content import PointFile

_SAMPLE_COUNT = 4096


def read(path: Path) -> PointFile:
    """A file without faces is read as its vertices."""
    scene = _load_scene(path)
    mesh = scene.to_mesh()
    if len(mesh.faces):
        if not mesh.area > 0:
            raise InputError("its faces have no area to sample")
        xyz, faces = trimesh.sample.sample_surface(mesh, _SAMPLE_COUNT, seed=0)[:2]
        rows = np.concatenate([xyz.T, mesh.face_normals[faces].T])
        return PointFile(dict(zip(("x", "y", "z", "nx", "ny", "nz"), rows, strict=True)))
    parts: list[Any] = scene.dump()
    if not parts:
        raise InputError("it has no vertices")
    xyz = np.concatenate([part.vertices for part in parts])
    return PointFile(dict(zip("xyz", xyz.T, strict=True)))


def read_triangles(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that faces use, and the faces."""
    mesh = _load_scene(path).to_mesh()
    if not len(mesh.faces):
        raise InputError(f"{path} has no faces; it is a point cloud, and a mesh is needed")
    mesh.remove_unreferenced_vertices()
    if not np.isfinite(mesh.vertices).all() or not mesh.area > 0:
        raise InputError(f"{path} has a vertex that is not finite, or faces without area")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def _load_scene(path: Path) -> trimesh.Scene:
    data = io.BytesIO(path.read_bytes())
    return trimesh.load_scene(data, file_type=path.suffix[1:].lower(), process=False)
