"""The player and the recorder, with the real node between them."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from vision_msgs.msg import Detection3DArray

from cloudattention_core.cli.main import main
from cloudattention_core.formats import messages
from cloudattention_core.formats.bags.reader import Bag
from support import bags
from tools.local_ros import start_node


@pytest.mark.parametrize(
    ("storage", "stop_signal"),
    [("mcap", signal.SIGINT), ("ros1", signal.SIGTERM), ("sqlite", signal.SIGHUP)],
)
def test_in_lock_step_the_node_records_what_the_command_writes(
    tmp_path, client, storage, stop_signal
):
    source = bags.write_bag(tmp_path / "drive", bags.generate_drive(), storage)
    namespace = client.get_namespace()
    with start_node("segment_node", {"record": str(tmp_path / "live")}, namespace) as node:
        with start_node("play_node", {"source": str(source), "rate": 0}, namespace) as player:
            assert player.wait(240) == 0
        node.send_signal(stop_signal)
        assert node.wait(30) == 0
    assert main(["segment", str(source), "-o", str(tmp_path / "offline"), "--drop-topics"]) == 0
    live = {
        name.removeprefix(namespace): serialized
        for name, serialized in bags.read_bag(tmp_path / "live").items()
    }
    offline = bags.read_bag(tmp_path / "offline")
    assert live.keys() == offline.keys()
    assert len(live["/cloudattention/labeled"]) == 4
    # The node announces its classes before any scan, so that message has another header.
    infos = [topics.pop("/cloudattention/label_info") for topics in (live, offline)]
    tables = [messages.deserialize(data, messages.LABEL_INFO).class_map for [data] in infos]
    assert tables[0] == tables[1]
    for name, serialized in offline.items():  # DDS pads a message to a multiple of four bytes
        assert [data.rstrip(b"\0") for data in live[name]] == [
            data.rstrip(b"\0") for data in serialized
        ]


def test_a_looping_directory_on_simulated_time_survives_a_kill(tmp_path, client, sweep):
    (tmp_path / "scans").mkdir()
    for i in range(2):
        np.save(tmp_path / f"scans/{i}.npy", sweep.xyz)
    objects = client.subscribe(Detection3DArray, "cloudattention/objects")
    namespace = client.get_namespace()
    player_parameters = {
        "source": str(tmp_path / "scans"),
        "loop": True,
        "lock_step": False,
        "use_sim_time": True,
    }
    with start_node(
        "segment_node", {"record": str(tmp_path / "bag"), "use_sim_time": True}, namespace
    ) as node:
        with start_node("play_node", player_parameters, namespace):
            stamps = [messages.get_stamp(objects.get(timeout=240)) for _ in range(8)]
        time.sleep(1)
        node.kill()
    assert set(stamps) == {1_000_000_000, 1_100_000_000}
    recorded = list(Bag(tmp_path / "bag").read_messages([f"{namespace}/cloudattention/objects"]))
    assert len(recorded) >= 8 + objects.qsize()  # this side may have been discovered late
    assert main(["repair", str(tmp_path / "bag"), "-o", str(tmp_path / "repaired")]) == 0
    repaired = bags.read_bag(tmp_path / "repaired")
    assert len(repaired[f"{namespace}/cloudattention/objects"]) == len(recorded)
    assert all(
        1 <= message.time / messages.SECOND < 2
        for message in Bag(tmp_path / "repaired").read_messages()
    )


def test_the_demo(tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=":")
    output = subprocess.check_output(
        [sys.executable, "-m", "tools.demo"], cwd=tmp_path, text=True, timeout=400
    )
    assert all(fact in output for fact in ("simulated", "Scans:    30", " Hz", "road", "vehicle x"))
    assert (tmp_path / output.split()[-1]).stat().st_size > 50_000
