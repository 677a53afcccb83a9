import re
import shutil
from pathlib import Path

import pytest

from cloudattention_core.formats.input_listing import list_inputs
from cloudattention_core.offline.segment_job import SegmentJob
from support.commands import run_command


@pytest.fixture(autouse=True)
def write_inputs(write_scan):
    Path("in/deep").mkdir(parents=True)
    for name in ("a.bin", "deep/c.bin"):
        shutil.copy("scan.bin", f"in/{name}")


def test_a_run_continues_past_failures_resumes_and_is_sharded(capsys, monkeypatch):
    Path("in/b.bin").write_text("odd")
    with monkeypatch.context() as worker:
        worker.setenv("WORLD_SIZE", "3")
        worker.setenv("RANK", "2")
        assert run_command("segment in -o out --format ply") == 0
    assert [path.name for path in Path("out").rglob("*.*")] == ["c.ply"]
    assert run_command("segment in -o out --format ply") == 1
    captured = capsys.readouterr()
    assert "1 labelled, 1 already there, 1 failed" in captured.out
    assert "b.bin" in captured.err


def test_a_changed_input_or_model_is_noticed(capsys):
    assert run_command("segment in -o out --format ply") == 0
    Path("in/a.bin").write_bytes(Path("scan.bin").read_bytes()[:160_000])
    assert run_command("segment in -o out --format ply") == 1
    assert run_command("segment in -o out --format ply --model outdoor") == 1
    assert run_command("segment in -o out --format ply --model outdoor --overwrite") == 0
    summaries = re.findall(
        r"(\d) labelled, (\d) already there, (\d) failed", capsys.readouterr().out
    )
    assert ["".join(counts) for counts in summaries] == ["200", "011", "002", "200"]


def test_unsupported_clouds_and_a_users_json_are_named(capsys):
    Path("out").mkdir()
    for name in ("in/b.e57", "in/d.pcd.gz", "in/metadata.yaml", "in/photo.jpg", "out/a.json"):
        Path(name).write_text("mine")
    assert run_command("segment in -o out --objects") == 1
    captured = capsys.readouterr()
    assert "1 labelled, 0 already there, 3 failed" in captured.out
    assert re.search(r"(?s)a\.json.*b\.e57.*d\.pcd\.gz", captured.err)
    assert Path("out/a.json").read_text() == "mine"


def test_linked_directories_are_listed_once():
    for name in ("x", "y"):
        Path(name).mkdir()
    shutil.copy("scan.bin", "y/d.bin")
    links = {
        "in/deep/up": "in",
        "in/again": "in/deep",
        "in/x": "x",
        "x/y": "y",
        "y/x": "x",
        "in/loop": "in/loop",
    }
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    assert [path.name for path in list_inputs(Path("in"))] == ["a.bin", "c.bin", "d.bin"]


def test_a_signal_during_a_kernel_ends_the_run(monkeypatch):
    def interrupt(*_, **__):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(SegmentJob, "run", interrupt)
    assert run_command("segment in -o out") == 130
