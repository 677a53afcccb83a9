"""`make bench`: time each interface beside its baselines, in one run and on the same scans."""

import argparse
import importlib
import itertools
import json
import multiprocessing
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import inputs, release
from benchmarks.timing import Timing

SCAN, MILLION, TEN_MILLION = "64 beams", "1,000,000 points", "10,000,000 points"
SCENES = {SCAN: 60, "16 beams": 60, "128 beams": 40, "depth frame": 30, MILLION: 8}  # repetitions


def list_cases(scans: Path | None) -> dict[str, list[tuple]]:
    """By group: each row's title, the baseline's input, and its timing function and arguments."""
    return {
        "python": [
            (f"Python, {case}", case, "python_calls.time_scene", case, scans, n)
            for case, n in SCENES.items()
        ],
        "shapes": [
            ("Python, 8 shapes", SCAN, "python_calls.time_shapes", name, 60)
            for name in ("shapes", "parts")
        ],
        "cli": [
            (f"command, {SCAN}", SCAN, "command_line.time_file", SCAN, scans, 5),
            (f"command, {MILLION}", MILLION, "command_line.time_file", MILLION, scans, 3),
            ("command, a scan in a bag", SCAN, "command_line.time_bag", scans),
            ("command, a scan in a directory", SCAN, "command_line.time_directory", scans),
            *(
                (f"{name}, {count:,} points", None, "command_line.time_shape_command", name, count)
                for name, count in itertools.product(("classify", "parts"), (2048, 500_000))
            ),
        ],
        "node": [("node at 10 Hz", SCAN, "live_node.time_steady", scans)],
        "training": [("training, 100,000 voxels", SCAN, "python_calls.time_training")],
        "large": [
            (f"Python, {TEN_MILLION}", None, "python_calls.time_scene", TEN_MILLION, scans, 3),
            (f"command, {TEN_MILLION}", None, "command_line.time_file", TEN_MILLION, scans, 1),
        ],
        "overload": [("node, overloaded", SCAN, "live_node.time_overload", scans)],
    }


def time_baseline(python: Path, script: str, case: str, scans: Path | None) -> Timing:
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory, f"{i}.npy") for i in range(10 if case == SCAN else 4)]
        for file, cloud in zip(files, inputs.generate_clouds(case, scans), strict=False):
            np.save(file, cloud)
        command = [python, Path(__file__).with_name(script), *files]
        result = json.loads(
            re.findall(rb"^{.*", subprocess.check_output(command), re.MULTILINE)[-1]
        )
    return Timing(result["seconds"][1:], result["megabytes"])


def time_in_subprocess(function: str, *arguments: object) -> Timing:
    """In a new process, so that the peak memory is this case's own."""
    module, name = function.split(".")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(
            getattr(importlib.import_module(f"benchmarks.{module}"), name), *arguments
        ).result()


def print_row(title: str, timing: Timing, baseline: Timing | None) -> None:
    median, worst = np.percentile(timing.seconds, [50, 99])
    ratio = f"{np.median(baseline.seconds) / median:.1f}x" if baseline else ""
    print(
        f"{title:30}{1000 * median:10,.1f}{1000 * worst:10,.1f}{timing.megabytes:8,.0f}{ratio:>8}",
        "",
        timing.note,
        flush=True,
    )


def main() -> None:
    groups = list(list_cases(None))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--baseline", type=Path, help="a Python with the baselines; default: none")
    parser.add_argument(
        "--scans", type=Path, help="a directory of KITTI scans (default: simulated)"
    )
    parser.add_argument(
        "groups",
        nargs="*",
        default=groups[:5],
        help=f"of {', '.join(groups)} (default: the first five)",
    )
    options = parser.parse_args()
    print(f"{'':30}{'median ms':>10}{'p99 ms':>10}{'MB':>8}{'faster':>8}  stages in ms, or notes")
    baselines: dict[str | None, Timing | None] = {None: None}
    for title, baseline_case, *call in itertools.chain(
        *(list_cases(options.scans)[name] for name in options.groups)
    ):
        case = baseline_case if options.baseline else None
        if case not in baselines:
            baselines[case] = time_baseline(options.baseline, "randla.py", case, options.scans)
            print_row(f"RandLA-Net, {case}", baselines[case], None)
        timing = time_in_subprocess(*call)
        print_row(title, timing, baselines[case])
        if case and title == f"Python, {SCAN}":
            ground_only = time_baseline(options.baseline, "patchwork.py", SCAN, options.scans)
            print_row("Patchwork++, ground only", ground_only, None)
            print_row(title, timing, ground_only)
    if "python" in options.groups:
        release.print_ratios(options.scans, [SCAN, "depth frame"])


if __name__ == "__main__":
    main()
