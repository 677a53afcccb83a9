"""Label a bag into a new one, with the topics that the live node would record."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic
from cloudattention_core.formats.bags.writer import BagWriter
from cloudattention_core.offline.bag_labeler import BagLabeler, list_raw_topics, select_input_topics
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS
from cloudattention_core.pipeline.parameter_file import NODE_NAME

_DEFAULT_NODE = f"/{NODE_NAME}"


class BagSummary(NamedTuple):
    description: str
    skipped_count: int  # malformed or oversized clouds


def label_bag(
    source: Path,
    target: Path,
    configuration: Configuration,
    topic_names: Sequence[str] = (),
    keep_topics: bool = True,
) -> BagSummary:
    """Write the new bag `target`."""
    bag = Bag(source)
    topics = select_input_topics(bag, topic_names)
    node_name = _choose_node_name(bag, topics) if keep_topics else _DEFAULT_NODE
    output_topics = {name: output.get_topic(node_name) for name, output in ALL_OUTPUTS.items()}
    replaced = {topic.name for topic in output_topics.values()}
    copied = {entry.name for entry in bag.counts if keep_topics or entry.is_transform} - replaced
    with closing(BagWriter(target)) as writer, BagLabeler(bag, topics, configuration) as labeler:

        def copy_message(message: Message) -> None:
            if message.topic.name in copied or message.topic.is_transform:
                writer.write(message)

        for time, segmented in labeler.generate_scans(ALL_OUTPUTS, copied, copy_message):
            for name, data in labeler.pipeline.finish(segmented, ALL_OUTPUTS).messages.items():
                writer.write(Message(output_topics[name], time, data))
    description = (
        f"{labeler.labeled_count} of {labeler.scan_count} scans on {labeler.describe_topics()},"
        f" {' and '.join(labeler.model_names)} model"
    )
    if node_name != _DEFAULT_NODE:
        description += f", outputs under {node_name}"
    return BagSummary(description, labeler.skipped_count)


def _choose_node_name(bag: Bag, topics: list[Topic]) -> str:
    """Earlier outputs are replaced only if they can be of no other topic than these."""
    has_outputs = any(entry.name.startswith(f"{_DEFAULT_NODE}/") for entry in bag.counts)
    if not has_outputs or set(list_raw_topics(bag)) == set(topics):
        return _DEFAULT_NODE
    return _DEFAULT_NODE + re.sub(
        r"\W", "_", "".join("/" + topic.name.strip("/") for topic in topics)
    )
