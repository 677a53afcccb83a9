"""Read Sweet Home 3D's furniture catalogs: zip files of OBJ meshes, with names and true sizes."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh

from cloudattention_core.simulation.assets.decimation import decimate_mesh
from cloudattention_core.simulation.library import Asset
from cloudattention_core.simulation.mesh import Mesh

_MAX_FACES = 6000
_MAX_TREE_FACES = 30_000  # decimation removes a crown's leaves
_MAX_FILE_BYTES = 5_000_000
_MIN_OPACITY = 0.7  # depth sensors see through what is clearer
_VEHICLE_CATEGORIES = ("car", "truck", "bicycle", "motorcycle")
_PROP_SIZE_M = (0.12, 0.65)
# The first pattern that matches "catalog category/name" gives the category. None leaves it out.
_CATEGORIES = {
    r"/(sitting|lying|mannequin)|contemporary|hammock|under snow|pool|piano bench": None,
    r"^characters/.*\b(male|female|boy|girl)": "standing person",
    r"^characters/.*(dog|cat)": "animal",
    r"^vehicles/(.*sedan|vw|ford|seat|peugeot|renault|suv|chevrolet|smart)": "car",
    r"^vehicles/(truck|van|.*bus)": "truck",
    r"^vehicles/(bike|bicycle)": "bicycle",
    r"^vehicles/(scooter|yamaha)|/motorbike": "motorcycle",
    r"/(fork lift|pallet|barrel|crate|.*step ladder|workbench)$": "equipment",
    r"^exterior/(acacia|ficus|.*pine|.*tree|copper|cypress|.*maple|poplar|peach)": "tree",
    r"^exterior/.*(bench|bank|trashcan|hydrant|mailbox|letters|lantern|railing|plant box)"
    r"|/(cone|recycling bin|stroller|bullet trash can)$": "street furniture",
    r"^lights/(street|classic lamppost|park)": "street lamp",
    r"^(living room|office|kitchen)/.*(chair( with cushion)?|stool|class seat)$"
    r"|/(cafe|folding|teck) chair": "chair",
    r"^living room/.*(sofa|couch)|sofa bz$": "sofa",
    r"^(living room|office)/.*(table|desk)\b": "table",
    r"/(.*bookcase|shelves|vertical shelves)$": "bookcase",
    r"^bedroom/.*(bed|crib|futon)$": "bed",
    r"^kitchen/.*(upper|hood)"
    r"|/(frame|wall flat tv|.*internal unit|wall hanger|hanging clothes)": "wall item",
    r"cabinet|wardrobe|cupboard|dresser|fridge|refrigerator|stove|washing machine|dryer machine"
    r"|freezer|cooker$|vanity|locker|bedside|tv stand|upright piano|toilets unit|bath$|fireplace"
    r"|water cooler|/chest|/safe|clothes rack": "cabinet",
    r"plant$|yucca|^living room/(bamboo|ficus|christmas)|/(suitcase|dustbin|clothes basket|puff"
    r"|pedestal vase lamp|clothes horse|indoor bike|wheelchair|speaker"
    r"|.*cardboard box|trunck)$": "floor item",
    r"/backpack|/handbag|/briefcase": "bag",
    r"^(office|kitchen|living room|bedroom|lights)/|/(vase|book|radio|box|mini stereo)$": "prop",
}


def read_catalog(path: Path) -> Iterator[Asset]:
    """The usable meshes of one `.sh3f` file."""
    with zipfile.ZipFile(path) as archive:
        lines = archive.read("PluginFurnitureCatalog.properties").decode("latin-1").splitlines()
        catalog = dict(line.split("=", 1) for line in lines if re.match(r"\w.*=", line))
        for number in re.findall(r"^name(#\d+)$", "\n".join(catalog), re.MULTILINE):
            entry = {
                key.removesuffix(number): value
                for key, value in catalog.items()
                if key.endswith(number)
            }
            size = np.array([float(entry[key]) for key in ("depth", "width", "height")]) / 100
            category = _choose_category(f"{entry['category']}/{entry['name']}".lower(), size)
            model = entry["model"].lstrip("/")
            if category is None or archive.getinfo(model).file_size > _MAX_FILE_BYTES:
                continue
            if mesh := _read_mesh(archive, model, entry.get("modelRotation"), size):
                mesh = decimate_mesh(mesh, _MAX_TREE_FACES if category == "tree" else _MAX_FACES)
                if category in _VEHICLE_CATEGORIES and size[1] > size[0]:  # modeled sideways
                    mesh = Mesh(mesh.vertices[:, [1, 0, 2]] * (1, -1, 1), mesh.faces, mesh.colors)
                yield Asset(mesh, category, entry["name"], entry["creator"], catalog["license"])


def _choose_category(title: str, size: np.ndarray) -> str | None:
    matches = (name for pattern, name in _CATEGORIES.items() if re.search(pattern, title))
    category = next(matches, None)
    if category == "prop" and not _PROP_SIZE_M[0] < size.max() < _PROP_SIZE_M[1]:
        return None
    return category


def _read_mesh(
    archive: zipfile.ZipFile, model: str, rotation: str | None, size: np.ndarray
) -> Mesh | None:
    """None if all of it is transparent."""
    directory = posixpath.dirname(model)
    files = {
        posixpath.relpath(name, directory): io.BytesIO(archive.read(name))
        for name in archive.namelist()
        if name.startswith(f"{directory}/") and name != model
    }
    resolver = trimesh.resolvers.ZipResolver(files)
    scene = trimesh.load_scene(io.BytesIO(archive.read(model)), "obj", resolver, process=False)
    parts = [part for part in scene.geometry.values() if _is_opaque(part)]
    if not parts:
        return None
    matrix = np.array((rotation or "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    corners = np.concatenate([part.triangles for part in parts]).reshape(-1, 3) @ matrix.T
    corners = corners[:, [2, 0, 1]]  # from y up, with the front towards +z
    corners = (corners - corners.min(axis=0)) / np.ptp(corners, axis=0).clip(1e-9) * size
    welded = trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3))
    return Mesh(welded.vertices, welded.faces, np.concatenate([_get_colors(p) for p in parts]))


def _is_opaque(part: trimesh.parent.Geometry) -> bool:
    if not isinstance(part, trimesh.Trimesh):
        return False
    properties = getattr(getattr(part.visual, "material", None), "kwargs", {})
    return float(np.ravel(properties.get("d", 1))[-1]) >= _MIN_OPACITY


def _get_colors(part: trimesh.Trimesh) -> np.ndarray:
    """Each face's color: its texture's at its center, or else its material's."""
    visual = part.visual
    if not isinstance(visual, trimesh.visual.TextureVisuals):
        return np.full(part.faces.shape, 160, np.uint8)
    colors = None
    if visual.uv is not None:
        colors = visual.material.to_color(visual.uv[part.faces].mean(axis=1))
    if colors is None:
        colors = visual.material.main_color
    return np.broadcast_to(np.asarray(colors)[..., :3], part.faces.shape).astype(np.uint8)
