"""Reduce a colored mesh to a face count."""

import fast_simplification
import numpy as np
import trimesh
from scipy.spatial import KDTree

from cloudattention_core.simulation.mesh import Mesh


def decimate_mesh(mesh: Mesh, max_faces: int) -> Mesh:
    """Each remaining face takes the color of the nearest original one."""
    if len(mesh.faces) <= max_faces:
        return mesh
    welded = trimesh.Trimesh(mesh.vertices, mesh.faces)
    vertices, faces = fast_simplification.simplify(
        np.asarray(welded.vertices), np.asarray(welded.faces), target_count=max_faces
    )
    centers = KDTree(mesh.vertices[mesh.faces].mean(axis=1), balanced_tree=False)
    return Mesh(vertices, faces, mesh.colors[centers.query(vertices[faces].mean(axis=1))[1]])
