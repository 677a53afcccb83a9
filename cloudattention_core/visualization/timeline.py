"""Labeled scans on a timeline in Rerun, which is an optional extra."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from cloudattention_core.errors import InputError
from cloudattention_core.offline.views import View
from cloudattention_core.visualization.costs import color_cells


def show_timeline(views: Iterable[View], path: Path | None = None) -> None:
    """Open the viewer, or write a recording for it to `path`."""
    try:
        import rerun
    except ImportError as error:
        remedy = "pip install rerun-sdk"
        if error.name != "rerun":  # it is installed, and the release does not suit this NumPy
            remedy = 'pip install "rerun-sdk<0.23.2", under NumPy 1'
        raise InputError(
            f"Rerun cannot be imported ({error}); run `{remedy}`, or use -o IMAGE.png"
        ) from None
    recording = rerun.RecordingStream("cloudattention")

    def log_views() -> None:
        recording.log("scene", rerun.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        for view in views:
            recording.set_time("time", timestamp=view.seconds)
            legend = [(i, entry.name, entry.color) for i, entry in enumerate(view.classes)]
            recording.log("scene", rerun.AnnotationContext(legend))
            recording.log(
                "legend", rerun.TextDocument("\n".join(f"{i}: {name}" for i, name, _ in legend))
            )
            for i, name, _ in legend:  # an entity for each class, which can then be hidden by name
                points = view.xyz[view.class_id == i]
                recording.log(
                    ["scene", "points", name],
                    rerun.Points3D(points, class_ids=i, show_labels=False),
                )
            boxes = [box for _, _, box in view.objects]
            archetype = rerun.Boxes3D(
                centers=np.reshape([box.center for box in boxes], (-1, 3)),
                sizes=np.reshape([box.size for box in boxes], (-1, 3)),
                quaternions=np.reshape(
                    [Rotation.from_matrix(box.rotation).as_quat() for box in boxes], (-1, 4)
                ),
                class_ids=[class_id for _, class_id, _ in view.objects],
                labels=[
                    f"{view.classes[class_id].name} {instance_id}"
                    for instance_id, class_id, _ in view.objects
                ],
            )
            recording.log("scene/objects", archetype)
            starts, ends = view.arrows.swapaxes(0, 1)
            arrows = rerun.Arrows3D(origins=starts, vectors=ends - starts, colors=(255, 230, 50))
            recording.log("scene/velocities", arrows)
            if view.costmap:
                centers, colors = color_cells(view.costmap)
                cells = rerun.Points3D(centers, colors=colors, radii=view.costmap.resolution / 2)
                recording.log("scene/costmap", cells)
        recording.disconnect()

    if path is None:
        recording.spawn()
    else:
        recording.save(path)
    log_views()
