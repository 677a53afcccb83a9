"""The path of one PointCloud2. The node, the bag job and `SceneStream` are shells around it."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from cloudattention_core.formats import messages
from cloudattention_core.perception.obstacles import find_obstacle_points
from cloudattention_core.perception.range_image import build_range_image
from cloudattention_core.perception.traversability import analyze_traversability
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.fusion import Fusion, observe_scan
from cloudattention_core.pipeline.outputs import (
    LABEL_INFO_OUTPUT,
    SCAN_OUTPUTS,
    Need,
    build_label_info,
    get_needs,
)
from cloudattention_core.pipeline.scan_result import (
    DecodedCloud,
    FusedScan,
    PreparedScan,
    ScanResult,
    SegmentedScan,
)
from cloudattention_core.pipeline.sensor_pose import (
    find_sensor_pose,
    find_tracking_frame,
    mask_distant_points,
    mask_own_points,
)
from cloudattention_core.preprocessing.validation import (
    find_axis_problem,
    find_unit_problem,
    find_unusable_reason,
    mask_saturated_returns,
)
from cloudattention_core.runtime.stage_timer import StageTimer
from cloudattention_core.state.sensors import SensorRegistry
from cloudattention_core.state.transform_history import TransformHistory

NO_GROUND = "no ground in view, so heights are a guess and no point is removed from the obstacles"
_MAX_TF_AGE_S = 2.0


class ScanPipeline:
    """Owns the state between scans: each sensor's, and the robot's. One thread may use it.

    `process` is three stages. A caller that overlaps scans may run `segment` on other threads, as
    long as it calls `prepare` and `finish` in scan order.
    """

    def __init__(self, configuration: Configuration, transforms: TransformHistory) -> None:
        self.configuration = configuration
        self._transforms = transforms
        self._sensors = SensorRegistry()
        self._fusion = Fusion()
        self._has_announced = False

    def reconfigure(self, configuration: Configuration) -> None:
        if configuration.models is not self.configuration.models:
            self._fusion.reset()  # its class ids belong to the previous model
            self._has_announced = False
        self.configuration = configuration

    def process(self, data: bytes, requested_outputs: Collection[str]) -> ScanResult:
        """Label a serialized cloud. A malformed one raises InputError."""
        prepared = self.prepare(DecodedCloud.decode(data))
        segmented = self.segment(prepared, requested_outputs)
        return self.finish(segmented, requested_outputs)

    def prepare(self, cloud: DecodedCloud) -> PreparedScan:
        settings = self.configuration.settings
        models = self.configuration.models
        timer = StageTimer()
        sensor = self._sensors.get_state(cloud.message.header.frame_id)
        pose = find_sensor_pose(cloud.message, cloud.scan, self._transforms, settings)
        tracking_frame = find_tracking_frame(
            cloud.message, pose, self._transforms, settings, self._sensors.has_several()
        )
        context = mask_own_points(mask_saturated_returns(cloud.scan), pose.to_base, settings)
        unusable = find_unusable_reason(context, cloud.points.dtype.names or ())
        unusable = unusable or find_unit_problem(context)
        domain = (
            None if unusable else sensor.domain_filter.update(models, context, pose.orientation)
        )
        prepared = PreparedScan(
            cloud=cloud,
            context=context,
            scan=mask_distant_points(context, settings.range.max),
            pose=pose,
            tracking_frame=tracking_frame,
            sensor_index=sensor.index,
            is_one_of_several=self._sensors.has_several(),
            is_repeated=sensor.repeats.is_repeating(cloud.message),
            domain=domain,
            segmenter=None if unusable else models.get_segmenter(domain),
            unusable_reason=unusable,
            axis_problem=find_axis_problem(context, pose.orientation),
            seconds={"decode": cloud.seconds},
        )
        timer.end_stage("check")
        prepared.seconds.update(timer.seconds)
        return prepared

    def segment(self, prepared: PreparedScan, requested_outputs: Collection[str]) -> SegmentedScan:
        """Reads no state, and writes none."""
        scan = prepared.scan
        orientation = prepared.pose.orientation
        obstacles = scan.return_indices
        if prepared.segmenter is None:
            return SegmentedScan(prepared, obstacles)
        settings = self.configuration.settings
        needs = get_needs(requested_outputs)
        segmentation = prepared.segmenter.segment(prepared.context, orientation)
        timer = StageTimer()
        if scan is not prepared.context:
            segmentation = segmentation.keep_points(scan.return_indices)
        if Need.GROUND_REMOVAL in needs and not prepared.axis_problem:
            obstacles = find_obstacle_points(scan, segmentation, orientation, settings.obstacles)
            timer.end_stage("ground removal")
        observed = image = traversability = None
        if Need.OBJECTS in needs:
            unclassified = obstacles if Need.ALL_TRACKS in needs else None
            observed = observe_scan(
                prepared, segmentation, unclassified, settings.objects.min_score
            )
            timer.end_stage("observation")
        if Need.MOTION in needs:
            image = build_range_image(scan, segmentation.ground.pose)
            timer.end_stage("range image")
        if Need.COSTMAP in needs and image:
            max_step = settings.costmap.max_step
            traversability = analyze_traversability(scan, segmentation, image, obstacles, max_step)
            timer.end_stage("traversability")
        seconds = segmentation.seconds | timer.seconds
        return SegmentedScan(
            prepared, obstacles, segmentation, observed, image, traversability, seconds
        )

    def fuse(self, segmented: SegmentedScan) -> FusedScan:
        """Update the robot's tracks and costmap, as far as the scan was analyzed for them."""
        return self._fusion.update(segmented, self.configuration)

    def finish(self, segmented: SegmentedScan, requested_outputs: Collection[str]) -> ScanResult:
        prepared = segmented.prepared
        timer = StageTimer()
        fused = self.fuse(segmented)
        timer.end_stage("tracking")
        serialized = self.announce_classes(prepared.cloud.message.header)
        for output in SCAN_OUTPUTS:
            if output.name in requested_outputs and (message := output.build(fused)) is not None:
                serialized[output.name] = messages.serialize(message)
                timer.end_stage(output.name)
        return ScanResult(
            serialized,
            prepared.seconds | segmented.seconds | timer.seconds,
            prepared.cloud.message.header.frame_id,
            prepared.segmenter.spec.name if prepared.segmenter else None,
            _describe_leveling(segmented),
            prepared.tracking_frame.description,
            prepared.unusable_reason,
            tuple(self.list_warnings(segmented)),
        )

    def announce_classes(self, header: Any) -> dict[str, bytes]:
        """The `label_info` message, once for each table of classes."""
        if self._has_announced:
            return {}
        self._has_announced = True
        label_info = build_label_info(header, self.configuration.models.classes)
        return {LABEL_INFO_OUTPUT.name: messages.serialize(label_info)}

    def list_warnings(self, segmented: SegmentedScan) -> Iterator[str]:
        settings = self.configuration.settings
        prepared = segmented.prepared
        segmentation = segmented.segmentation
        to_base, to_odom = prepared.pose.to_base, prepared.tracking_frame.to_odom
        if prepared.is_repeated:
            yield "the driver repeats one scan, with the same stamp and data"
        if settings.body.is_set and to_base is None:
            yield f"body is not applied, since there is no TF to {settings.frames.base}"
        for frame, lookup in ((settings.frames.base, to_base), (settings.frames.odom, to_odom)):
            if lookup and abs(lookup.time_offset) > _MAX_TF_AGE_S:
                yield f"TF to {frame} is stale: over {_MAX_TF_AGE_S:.0f} s from the cloud's stamp"
        if segmentation is None or prepared.segmenter is None:
            return
        spec = prepared.segmenter.card.model
        if spec.domain and prepared.domain not in (None, spec.domain):
            yield f"the scene looks {prepared.domain}, which does not suit the {spec.name} model"
        if unknown := settings.obstacles.find_unknown_class(spec.class_names):
            yield f"obstacles.classes names '{unknown}', which the {spec.name} model lacks"
        if prepared.axis_problem:
            remedy = "set up or publish TF; until then no point is removed from the obstacles"
            yield f"{prepared.axis_problem}; {remedy}"
        elif not segmentation.ground.found:
            yield NO_GROUND


def _describe_leveling(segmented: SegmentedScan) -> str:
    source = segmented.prepared.pose.orientation.source
    segmentation = segmented.segmentation
    if segmentation and segmentation.ground.found and not segmented.prepared.axis_problem:
        return f"{source}, then ground at {np.degrees(segmentation.ground.tilt):.0f}°"
    return source
