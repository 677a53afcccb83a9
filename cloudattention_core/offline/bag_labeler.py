"""Run the pipeline over a bag's clouds, several at once so that no core is idle."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tqdm import tqdm

from cloudattention_core.errors import InputError
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.formats.cloud_types import convert_to_pointcloud2
from cloudattention_core.offline.scan_stream import read_scans, select_transform_topics
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS
from cloudattention_core.pipeline.parameter_file import NODE_NAME
from cloudattention_core.pipeline.scan_pipeline import ScanPipeline
from cloudattention_core.pipeline.scan_result import DecodedCloud, SegmentedScan
from cloudattention_core.runtime.thread_pool import resolve_thread_count
from cloudattention_core.state.transform_history import TransformHistory

_MAX_OVERLAPPED_SCANS = 3
_MAX_REPORTED_WARNINGS = 10


def list_raw_topics(bag: Bag) -> list[Topic]:
    """The cloud topics that are not this package's own outputs."""

    def is_output(topic: Topic) -> bool:
        namespace, _, name = topic.name.rpartition("/")
        return name in ALL_OUTPUTS and namespace.rpartition("/")[2].startswith(NODE_NAME)

    return [topic for topic in bag.list_cloud_topics() if not is_output(topic)]


def select_input_topics(bag: Bag, names: Sequence[str]) -> list[Topic]:
    """The cloud topics with these names or, given none, the bag's only raw one."""
    return bag.select_cloud_topics(names, list_raw_topics(bag))


class BagLabeler:
    """Leaving its context reports the warnings, or raises InputError if no cloud was labeled.

    Of each topic, it labels one cloud in every `stride`.
    """

    def __init__(
        self, bag: Bag, topics: Sequence[Topic], configuration: Configuration, stride: int = 1
    ) -> None:
        self._strides = {topic: itertools.cycle(range(stride)) for topic in topics}
        self._bag = bag
        self._topics = topics
        self._transforms = TransformHistory()
        self.pipeline = ScanPipeline(configuration, self._transforms)
        self._depth = min(
            resolve_thread_count(configuration.settings.threads), _MAX_OVERLAPPED_SCANS
        )
        self._pool = ThreadPoolExecutor(self._depth)
        self.scan_count = sum(bag.counts[topic] for topic in topics)
        self._progress = tqdm(
            None, bag.path.name, self.scan_count, unit=" scans", leave=False, disable=None
        )
        self.warnings: Counter[str] = Counter()
        self.model_names: dict[str, None] = {}  # in order of first use
        self.labeled_count = 0
        self.skipped_count = 0  # malformed or oversized clouds

    def __enter__(self) -> "BagLabeler":
        return self

    def __exit__(self, error_type: Any, *_: Any) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._progress.close()
        if error_type:
            return
        if not self.labeled_count:
            reason = next(iter(self.warnings), "it is empty")
            raise InputError(
                f"{self._bag.path}: no cloud on {self.describe_topics()} can be labeled: {reason}"
            )
        for warning, count in self.warnings.most_common(_MAX_REPORTED_WARNINGS):
            logging.getLogger(__name__).warning(
                "%s, %d of %d scans: %s", self._bag.path, count, self.scan_count, warning
            )

    def describe_topics(self) -> str:
        return " and ".join(topic.name for topic in self._topics)

    def generate_scans(
        self,
        outputs: Collection[str],
        other_names: Collection[str] = (),
        on_message: Callable[[Message], None] | None = None,
    ) -> Iterator[tuple[int, SegmentedScan]]:
        """Each cloud's time in the bag and its result, in order.

        `on_message` gets every message that is read: clouds, TF and the topics `other_names`.
        """
        # Another robot's TF is only copied. TF from a split recording's first file is applied.
        copied_names = set(other_names) - select_transform_topics(self._bag, self._topics)
        pending: deque[tuple[int, Future[SegmentedScan]]] = deque()
        for message in read_scans(self._bag, self._topics, other_names):
            if on_message:
                on_message(message)
            if message.topic in self._topics:
                self._progress.update()
                is_selected = next(self._strides[message.topic]) == 0
                if is_selected and (future := self._submit_cloud(message, outputs)):
                    pending.append((message.time, future))
            elif message.topic.is_transform and message.topic.name not in copied_names:
                self._add_transforms(message)
            if len(pending) > (self._depth if self._depth > 1 else 0):
                yield self._collect(*pending.popleft())
        while pending:
            yield self._collect(*pending.popleft())

    def _add_transforms(self, message: Message) -> None:
        try:
            self._transforms.add_serialized(message.data, message.topic.is_static_transform)
        except InputError as error:
            self.warnings[f"skipped a message on {message.topic.name}: {error}"] += 1

    def _submit_cloud(
        self, message: Message, outputs: Collection[str]
    ) -> Future[SegmentedScan] | None:
        try:
            data = convert_to_pointcloud2(message.topic.type, message.data)
            prepared = self.pipeline.prepare(DecodedCloud.decode(data))
        except InputError as error:
            self.warnings[f"skipped a cloud: {error}"] += 1
            self.skipped_count += 1
            return None
        return self._pool.submit(self.pipeline.segment, prepared, outputs)

    def _collect(self, time: int, future: Future[SegmentedScan]) -> tuple[int, SegmentedScan]:
        segmented = future.result()
        if segmented.segmentation:
            self.labeled_count += 1
            self.model_names[segmented.segmentation.spec.name] = None
            self.warnings.update(self.pipeline.list_warnings(segmented))
        else:
            self.warnings[str(segmented.prepared.unusable_reason)] += 1
        return time, segmented
