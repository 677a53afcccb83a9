"""Load or compile every kernel, so that the first real scan is as fast as the rest."""

import gc
from dataclasses import replace

import numpy as np

from cloudattention_core.formats import fields, messages, pointcloud2
from cloudattention_core.perception.boxes import fit_box
from cloudattention_core.perception.instances import split_cluster
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import SCAN_OUTPUTS
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.scan_result import DecodedCloud
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.preprocessing.terrain import flatten_terrain
from cloudattention_core.state.transform_history import TransformHistory


def warm_up(configuration: Configuration) -> None:
    """Process a synthetic scan in both precisions, with each model and every output."""
    rng = np.random.default_rng(0)
    xyz = rng.uniform((-4, -4, -1), (4, 4, 1), (9000, 3))
    xyz[:6000, 2] = -1
    attributes = {name: rng.random(len(xyz), np.float32) for name in ("intensity", "r", "g", "b")}
    requested_outputs = [output.name for output in SCAN_OUTPUTS]
    for segmenter in configuration.models.segmenters:
        pipeline = ScanPipeline(
            replace(configuration, settings=StreamSettings()), TransformHistory()
        )
        for dtype, stride in ((np.float32, 1), (np.float32, 4), (np.float64, 4)):
            columns = dict(zip("xyz", xyz.T.astype(dtype), strict=True)) | attributes
            points = fields.to_records(columns)[::stride].copy()
            cloud = pointcloud2.encode(points, messages.make_header(0, ""))
            prepared = pipeline.prepare(DecodedCloud.decode(messages.serialize(cloud)))
            segmented = pipeline.segment(replace(prepared, segmenter=segmenter), requested_outputs)
            pipeline.finish(segmented, requested_outputs)
    # The scan may have held no object, and is no map.
    fit_box(xyz.astype(np.float32), 0.1)
    split_cluster(xyz.astype(np.float32), 0.5)
    flatten_terrain(xyz.astype(np.float32), 0.005)


def freeze_heap() -> None:
    """Exempt what exists now from garbage collection, whose full pass would stall two scans."""
    gc.unfreeze()  # an earlier configuration may have become garbage
    gc.collect()
    gc.freeze()
