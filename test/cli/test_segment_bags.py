import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.topic import Message, Topic
from support import bags
from support.clouds import build_cloud, decode_points
from support.commands import run_command
from tools.polling import wait_until

OUTPUT_NAMES = ("labeled", "obstacles", "colored", "markers", "objects", "tracks", "costmap")


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_a_bag_keeps_its_topics_and_gains_the_nodes(storage):
    source = bags.write_bag(Path("drive"), bags.generate_drive(), storage)
    assert run_command(f"segment {source} -o out") == 0
    assert run_command(f"segment {source} -o bare --drop-topics") == 0
    topics = bags.read_bag(Path("out"))
    expected = {"/points": 4, "/tf": 4, "/tf_static": 1, "/cloudattention/label_info": 1}
    expected |= {f"/cloudattention/{name}": 4 for name in OUTPUT_NAMES}
    assert {name: len(entries) for name, entries in topics.items()} == expected
    labeled, original = (
        decode_points(topics[name][3]) for name in ("/cloudattention/labeled", "/points")
    )
    np.testing.assert_array_equal(labeled["x"], original["x"])
    assert set(bags.read_bag(Path("bare"))) == set(topics) - {"/points"}


def test_labeling_a_second_topic_keeps_the_first_ones_results():
    drive = bags.generate_drive(2)
    bags.write_bag(
        Path("drive"), [*drive, drive[-1]._replace(topic=Topic("/rear", messages.CLOUD))]
    )
    assert run_command("segment drive -o first --topic /points") == 0
    assert run_command("segment first -o second --topic /rear") == 0
    topics = bags.read_bag(Path("second"))
    assert (
        topics["/cloudattention/labeled"] == bags.read_bag(Path("first"))["/cloudattention/labeled"]
    )
    assert len(topics["/cloudattention_rear/labeled"]) == 1


def test_several_topics_share_one_set_of_outputs():
    drive = bags.generate_drive(2)
    rear = [m._replace(topic=Topic("/rear", messages.CLOUD)) for m in drive if m.topic.is_cloud]
    bags.write_bag(Path("drive"), sorted(drive + rear, key=lambda message: message.time))
    assert run_command("segment drive -o out --topic /points --topic /rear") == 0
    topics = bags.read_bag(Path("out"))
    assert len(topics["/cloudattention/labeled"]) == 4
    assert len(decode_points(topics["/cloudattention/tracks"][-1])) > 0


def test_a_livox_bag_is_labeled(outdoor, sweep):
    xyz = sweep.xyz[::9]
    topic = Topic("/livox/lidar", bags.LIVOX_TYPE, definition=bags.LIVOX_DEFINITION.encode())
    bags.write_bag(Path("livox"), [Message(topic, 1, bags.serialize_livox(xyz))])
    assert run_command("segment livox -o out") == 0
    [message] = Bag(Path("out")).read_messages(["/cloudattention/labeled"])
    expected = outdoor(xyz, np.arange(len(xyz)) % 256).class_id
    np.testing.assert_array_equal(decode_points(message.data)["class_id"], expected)


def test_an_oversized_cloud_is_counted_and_fails_the_command(capsys):
    drive = bags.generate_drive(1)
    oversized = build_cloud(np.ones((9, 3)))
    oversized.width = 5_000_001
    bags.write_bag(Path("drive"), [*drive, drive[-1]._replace(data=messages.serialize(oversized))])
    assert run_command("segment drive -o out") == 1
    assert "1 clouds were skipped" in capsys.readouterr().err
    assert len(bags.read_bag(Path("out"))["/cloudattention/labeled"]) == 1


def test_an_option_overrides_the_parameter_file(capsys):
    bags.write_bag(Path("drive"), bags.generate_drive(1))
    Path("a.yaml").write_text("cloudattention: {ros__parameters: {model: indoor}}")
    assert run_command("segment drive -o out --params-file a.yaml --model auto") == 0
    assert "outdoor model" in capsys.readouterr().out


def test_sigterm_leaves_no_partial_output():
    bags.write_bag(Path("drive"), bags.generate_drive(1) * 100)
    before = set(Path().iterdir())
    with subprocess.Popen(
        [sys.executable, "-m", "cloudattention_core", "segment", "drive", "-o", "out"]
    ) as process:
        wait_until(lambda: list(Path().glob(".partial-*/out/*.mcap")), 240)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert set(Path().iterdir()) == before
