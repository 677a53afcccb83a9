"""The worker's side of the node: it owns the pipeline, and publishes what comes out."""

from rclpy.node import Node

from cloudattention_core.errors import InputError, describe_error
from cloudattention_core.formats import messages
from cloudattention_core.formats.cloud_types import convert_to_pointcloud2
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.state.model_selection import SceneModels
from cloudattention_ros.diagnostics import ERROR, WARN, Diagnostics
from cloudattention_ros.publishers import OutputPublishers


class ScanProcessor:
    """Its methods run on the worker's thread, and never raise."""

    def __init__(
        self,
        node: Node,
        pipeline: ScanPipeline,
        publishers: OutputPublishers,
        diagnostics: Diagnostics,
    ) -> None:
        self._node = node
        self._pipeline = pipeline
        self._publishers = publishers
        self._diagnostics = diagnostics
        self._models: SceneModels | None = None

    def reconfigure(self, configuration: Configuration) -> None:
        self._pipeline.reconfigure(configuration)
        header = messages.make_header(self._node.get_clock().now().nanoseconds, "")
        self._publishers.publish(self._pipeline.announce_classes(header))
        models = configuration.models
        if models is not self._models:
            self._models = models
            fixed = models.fixed_segmenter
            description = fixed.spec.name if fixed else "auto, not yet chosen"
            self._diagnostics.set_models(description, str(models.segmenters[0].device))

    def process(self, message_type: str, data: bytes, arrival_time: float, max_age: float) -> None:
        diagnostics = self._diagnostics
        try:
            data = convert_to_pointcloud2(message_type, data)
            if max_age and self._measure_age(data) > max_age:
                diagnostics.counts["dropped, too old"] += 1
                diagnostics.report_issue(
                    WARN, "dropping scans older than max_age; check the clocks"
                )
                return
            result = self._pipeline.process(data, self._publishers.get_requested_outputs())
            self._publishers.publish(result.messages)
        except Exception as error:  # one cloud must not stop the next
            key = "dropped, malformed" if isinstance(error, InputError) else "dropped, failed"
            diagnostics.counts[key] += 1
            diagnostics.report_issue(ERROR, f"skipped a cloud: {describe_error(error)}")
            return
        diagnostics.record_result(result, arrival_time)

    def _measure_age(self, data: bytes) -> float:
        stamp = messages.get_stamp(messages.deserialize(data, messages.CLOUD))
        return (self._node.get_clock().now().nanoseconds - stamp) / messages.SECOND
