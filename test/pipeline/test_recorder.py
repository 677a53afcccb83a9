import resource
import shutil
import signal
import threading

from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.bags.writer import BagWriter
from cloudattention_core.pipeline.recorder import Recorder
from support import bags
from tools.polling import wait_until

DRIVE = bags.generate_drive()


def record_drive(path, stream=DRIVE, **options):
    recorder = Recorder(path, **options)
    for message in stream:
        recorder.add(message)
    recorder.close()
    return recorder


def test_a_bag_is_never_overwritten(tmp_path):
    for name in ("bag", "bag_2"):
        recorder = record_drive(tmp_path / "bag")
        assert recorder.path.name == name
        assert recorder.describe_problem() is None
        assert len(bags.read_bag(recorder.path)["/points"]) == 4


def test_a_slow_disk_blocks_no_caller_and_loses_only_counted_messages(tmp_path, monkeypatch):
    disk_is_ready = threading.Event()
    was_blocked = []
    write = BagWriter.write

    def write_slowly(writer, message):
        was_blocked.append(not disk_is_ready.wait(5))
        write(writer, message)

    monkeypatch.setattr(BagWriter, "write", write_slowly)
    recorder = Recorder(tmp_path / "bag", max_backlog_bytes=2 * len(DRIVE[2].data) + 5000)
    for message in DRIVE:
        recorder.add(message)
    disk_is_ready.set()
    recorder.close()
    assert not any(was_blocked)
    assert recorder.lost_count == 2
    assert len(bags.read_bag(recorder.path)["/points"]) == 2
    assert "too slow" in recorder.describe_problem()


def test_recording_stops_with_a_complete_bag_while_the_disk_has_room(tmp_path):
    recorder = Recorder(tmp_path / "bag", min_free_bytes=2 * shutil.disk_usage(tmp_path).total)
    recorder.add(DRIVE[0])
    wait_until(lambda: recorder.has_failed)
    recorder.close()
    assert "MB of the disk are free" in recorder.describe_problem()
    assert list(bags.read_bag(recorder.path)) == ["/tf_static"]


def test_a_failed_write_is_reported(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        recorder = record_drive(tmp_path / "bag")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert "has stopped: File too large" in recorder.describe_problem()


def test_messages_from_before_the_first_clock_take_its_time(tmp_path):
    recorder = record_drive(tmp_path / "bag", [DRIVE[0]._replace(time=0), *DRIVE[1:]])
    assert min(message.time for message in Bag(recorder.path).read_messages()) == DRIVE[1].time
