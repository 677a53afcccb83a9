"""Read a user's meshes, upright and in meters."""

import math
from pathlib import Path

import numpy as np

from cloudattention_core.errors import InputError
from cloudattention_core.formats.point_files import read_mesh
from cloudattention_core.formats.point_files.content import METERS_PER_UNIT
from cloudattention_core.preprocessing.orientation import get_up_rotation
from cloudattention_core.simulation.mesh import Mesh
from cloudattention_core.spec.card import ModelSpec

MAX_FACES = 5_000_000
_MAX_SIZE_M = {"indoor": 8.0, "outdoor": 17.0}  # of the longest side
_MIN_SIZE_VOXELS = 2
_UNITS = ("m", "mm", "cm", "in")


def load_mesh(path: Path, units: str, up: str, spec: ModelSpec) -> Mesh:
    """Raises InputError if a model with `spec` cannot learn an object of that size."""
    vertices, faces = read_mesh(path)
    if len(faces) > MAX_FACES:
        raise InputError(f"{path} has {len(faces):,} faces, and the limit is {MAX_FACES:,}")
    vertices = (vertices - vertices.min(axis=0)) @ get_up_rotation(up).T
    _check_size(path, float(np.ptp(vertices, axis=0).max()), units, spec)
    return Mesh(vertices * METERS_PER_UNIT[units], faces)


def _check_size(path: Path, length: float, units: str, spec: ModelSpec) -> None:
    min_length, max_length = _MIN_SIZE_VOXELS * spec.voxel, _MAX_SIZE_M[spec.infer_domain()]
    lengths = {name: length * METERS_PER_UNIT[name] for name in (units, *_UNITS)}
    plausible = [name for name, meters in lengths.items() if min_length <= meters <= max_length]
    if units in plausible:
        return
    problem = (
        f"{path} is {lengths[units]:.4g} m long, and '{spec.name}' learns objects from"
        f" {min_length:g} to {max_length:g} m"
    )
    if not plausible:
        finer = "; start from a model with smaller voxels" if lengths[units] < min_length else ""
        raise InputError(problem + finer)
    likeliest = min(plausible, key=lambda name: abs(math.log(lengths[name])))
    raise InputError(f"{problem}; with --units {likeliest} it is {lengths[likeliest]:.3g} m")
