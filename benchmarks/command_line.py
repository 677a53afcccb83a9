"""Time a `cloudattention` command, from the start of its process to the end."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.timing import Timing, read_memory_mb


def time_file(case: str, scans: Path | None, repetitions: int) -> Timing:
    runs = []
    with tempfile.TemporaryDirectory() as directory:
        for cloud in itertools.islice(inputs.generate_clouds(case, scans), repetitions):
            cloud.tofile(source := Path(directory, "scan.bin"))
            runs.append(_run_segment(source, Path(directory, "labeled.pcd")))
    seconds, peaks = zip(*runs, strict=True)
    return Timing(list(seconds), max(peaks), "with start-up, objects and a PCD written")


def time_bag(scans: Path | None) -> Timing:
    """The time for a scan is the difference between a short bag and one ten times as long."""
    runs = []
    for count in (30, 300):
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "scans")
            clouds = itertools.islice(inputs.generate_clouds("64 beams", scans), count)
            inputs.write_bag(source, clouds)
            runs.append(_run_segment(source, Path(directory, "labeled")))
            shutil.rmtree(source)
    (short, short_peak), (long, peak) = runs
    return Timing(
        [(long - short) / 270], peak, f"300 scans, every output; 30 take {short_peak:.0f} MB"
    )


def time_directory(scans: Path | None) -> Timing:
    """The time for a file is the difference between 10 files and 100."""
    runs = []
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as directory:
            (source := Path(directory, "scans")).mkdir()
            clouds = itertools.islice(inputs.generate_clouds("64 beams", scans), count)
            for index, cloud in enumerate(clouds):
                cloud.tofile(source / f"{index}.bin")
            runs.append(_run_segment(source, Path(directory, "labeled")))
    (short, _), (long, peak) = runs
    return Timing([(long - short) / 90], peak, "100 scans, each with a label file written")


def time_shape_command(name: str, point_count: int) -> Timing:
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "shape.npy")
        np.save(source, inputs.generate_shapes(0, point_count)[0])
        output = ["-o", Path(directory, "parts.ply")] if name == "parts" else []
        seconds, peak = _run_command(name, source, *output)
    return Timing([seconds], peak, "with start-up")


def _run_segment(source: Path, target: Path) -> tuple[float, float]:
    return _run_command("segment", source, "-o", target, "--overwrite")


def _run_command(*arguments: str | Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "cloudattention_core", *arguments, "--device", "cpu"]
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(IndexError):  # it has just ended
                peak = read_memory_mb(process.pid)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak
