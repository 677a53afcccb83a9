"""The lifecycle node. Clouds stay serialized on their way in and out, which saves two copies."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from cloudattention_core.errors import InputError, describe_error
from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.topic import TF_STATIC_TOPIC, TF_TOPIC, Topic
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.parameter_file import NODE_NAME
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.settings import NodeSettings
from cloudattention_core.pipeline.warm_up import freeze_heap, warm_up
from cloudattention_core.state.transform_history import TransformHistory
from cloudattention_ros.diagnostics import ERROR, WARN, Diagnostics, Issue
from cloudattention_ros.liveness import LivenessMonitor
from cloudattention_ros.parameters import (
    apply_changes,
    declare_parameters,
    read_launch_overrides,
    validate_requests_together,
)
from cloudattention_ros.process import SpinOnce
from cloudattention_ros.publishers import OutputPublishers, make_qos
from cloudattention_ros.scan_processor import ScanProcessor
from cloudattention_ros.subscriber import CloudSubscriber
from cloudattention_ros.worker import Worker

_READ_ONLY_PARAMETERS = ("topics", "autostart", "record", "record_topics")
_TF_QUEUE_DEPTH = 1000
_DIAGNOSTICS_PERIOD_S = 1.0
_STALL_TIMEOUT_S = 3.0


class SegmentNode(LifecycleNode):
    """Configured, it has a warm model, subscribes to TF and records. Active, it labels."""

    def __init__(self) -> None:
        super().__init__(NODE_NAME, parameter_overrides=read_launch_overrides())
        self._settings = declare_parameters(self, NodeSettings, _READ_ONLY_PARAMETERS)
        self._validated: tuple[NodeSettings, Configuration | None] | None = None
        self._configuration: Configuration | None = None
        self._transforms = TransformHistory()
        self._diagnostics = Diagnostics(self.get_logger())
        self._outputs: OutputPublishers | None = None
        self._processor: ScanProcessor | None = None
        self._worker: Worker | None = None
        self._tf_subscriptions: list[Subscription] = []
        self._subscribers: dict[str, CloudSubscriber] = {}  # by resolved topic name
        self._liveness = LivenessMonitor(())
        self._status_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Simulated time stands still without a /clock, just when a diagnostic is needed most.
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_DIAGNOSTICS_PERIOD_S, self._publish_status, clock=steady_clock)
        self.add_on_set_parameters_callback(self._validate_parameters)
        validate_requests_together(self)
        self._refuse_invalid_transitions()

    def run(self, spin_once: SpinOnce) -> None:
        if self._settings.autostart:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise SystemExit(1)
        while True:
            spin_once(0.2)
            self._apply_parameters()

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        return self._run_transition(self._configure, undo=self.close)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        return self._run_transition(self._activate, undo=self._deactivate)

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        return self._run_transition(self._deactivate)

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        return self._run_transition(self.close)

    on_shutdown = on_error = on_cleanup

    def close(self) -> None:
        self._deactivate()
        if self._worker:
            self._worker.close()
        while self._tf_subscriptions:
            self.destroy_subscription(self._tf_subscriptions.pop())
        if self._outputs:
            self._outputs.close()
            if self._outputs.recorder and (problem := self._outputs.recorder.describe_problem()):
                self.get_logger().error(problem)
        self._configuration = self._outputs = self._processor = self._worker = None

    def _run_transition(
        self, action: Callable[[], None], undo: Callable[[], None] | None = None
    ) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would swallow it
            self.get_logger().error(describe_error(error))
            if undo:
                undo()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _refuse_invalid_transitions(self) -> None:
        """rclpy raises out of the executor for a transition id that the current state lacks."""
        [service] = [service for service in self.services if service.srv_type is ChangeState]
        change_state = service.callback

        def change_state_if_valid(request: Any, response: Any) -> Any:
            valid_ids = [entry[0] for entry in self._state_machine.available_transitions]
            if request.transition.label or request.transition.id in valid_ids:
                return change_state(request, response)
            self.get_logger().warning(f"transition {request.transition.id} is not valid now")
            return response

        service.callback = change_state_if_valid

    def _configure(self) -> None:
        self.get_logger().info("loading; the first start compiles the kernels, for a minute or two")
        configuration = Configuration.load(self._settings)
        warm_up(configuration)
        freeze_heap()
        self._diagnostics = Diagnostics(self.get_logger())
        self._outputs = OutputPublishers(self, self._settings)
        pipeline = ScanPipeline(configuration, self._transforms)
        self._processor = ScanProcessor(self, pipeline, self._outputs, self._diagnostics)
        self._worker = Worker()
        self._use_configuration(configuration)
        if self._outputs.recorder:
            self.get_logger().info(f"recording to {self._outputs.recorder.path}")
        # Robots with a namespace often remap /tf into it, so subscribe to both.
        for topic in (TF_TOPIC, TF_STATIC_TOPIC):
            qos = make_qos(topic.is_static_transform, _TF_QUEUE_DEPTH)
            callback = partial(self._on_transforms, topic)
            for name in {self.resolve_topic_name(n) for n in (topic.name, topic.name.lstrip("/"))}:
                subscription = self.create_subscription(TFMessage, name, callback, qos, raw=True)
                self._tf_subscriptions.append(subscription)

    def _activate(self) -> None:
        topics = {self.resolve_topic_name(topic): topic for topic in self._settings.topics}
        self._liveness = LivenessMonitor(topics)
        for name, topic in topics.items():
            self._subscribers[name] = CloudSubscriber(self, topic, partial(self._on_cloud, name))
        self.get_logger().info(f"ready for clouds on {', '.join(topics)}")

    def _deactivate(self) -> None:
        while self._subscribers:
            self._subscribers.popitem()[1].close()

    def _use_configuration(self, configuration: Configuration) -> None:
        assert self._worker
        assert self._processor
        self._configuration = configuration
        self._worker.submit_command(partial(self._processor.reconfigure, configuration))

    def _validate_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        """Loads any new model, and changes nothing: after a failed swap, the old one runs on."""
        settings, configuration = self._validated or (self._settings, self._configuration)
        try:
            settings = apply_changes(settings, changes)
            if configuration:
                configuration = Configuration.load(settings, previous=configuration)
        except Exception as error:
            return SetParametersResult(successful=False, reason=describe_error(error))
        self._validated = settings, configuration
        return SetParametersResult(successful=True)

    def _apply_parameters(self) -> None:
        if self._validated:
            self._settings, configuration = self._validated
            self._validated = None
            if configuration:
                self._use_configuration(configuration)

    def _on_transforms(self, topic: Topic, data: bytes) -> None:
        assert self._outputs
        self._outputs.record(topic, data)
        try:
            self._transforms.add_serialized(data, topic.is_static_transform)
        except InputError as error:
            self._diagnostics.report_issue(WARN, f"skipped a message on {topic.name}: {error}")

    def _on_cloud(self, topic: str, message_type: str, data: bytes) -> None:
        assert self._worker
        assert self._processor
        frame = messages.peek_frame(data)
        self._diagnostics.counts["received"] += 1
        self._liveness.record_input(topic, frame)
        arguments = message_type, data, time.monotonic(), self._settings.max_age
        if self._worker.submit_scan((topic, frame), partial(self._processor.process, *arguments)):
            self._diagnostics.counts["dropped, busy"] += 1
            text = "scans come faster than they are labeled; the newest is used"
            self._diagnostics.report_issue(WARN, text)

    def _publish_status(self) -> None:
        for subscriber in self._subscribers.values():
            subscriber.match_publishers()
        if self._outputs and (recorder := self._outputs.recorder):
            self._diagnostics.facts["recording"] = str(recorder.path)
            self._diagnostics.facts["not recorded"] = str(recorder.lost_count)
            if problem := recorder.describe_problem():
                self._diagnostics.report_issue(ERROR if recorder.has_failed else WARN, problem)
        status = self._diagnostics.build_status(
            [Issue(WARN, text) for text in self._check_liveness()]
        )
        status.name = self.resolve_topic_name("~").lstrip("/")
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._status_publisher.publish(report)

    def _check_liveness(self) -> Iterator[str]:
        if not (self._subscribers and self._worker):
            yield "not active"
            return
        for topic, frame, seconds in self._liveness.list_silences():
            reason = f"the sensor '{frame}' is silent"
            if frame is None:
                reason = self._subscribers[topic].explain_silence()
            text = f"no input for {seconds:.0f} s on {topic}: {reason}"
            self.get_logger().warning(text, throttle_duration_sec=30)
            yield text
        if (seconds := self._worker.get_busy_seconds()) > _STALL_TIMEOUT_S:
            yield f"labeling has stalled: one scan has taken {seconds:.0f} s"
