"""`python -m benchmarks.release`: arrays to labels and objects, here and in the first release.

The two alternate on each cloud, so that both meet the same load on the machine.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import platformdirs

from benchmarks import inputs

RELEASE = "a493e2c"
ROOT = Path(__file__).parents[1]
_WARM_UP_COUNT = 3


def export_release() -> Path:
    """The release's source, in the user's cache, where its compiled kernels then stay."""
    directory = platformdirs.user_cache_path("cloudattention") / RELEASE
    if not (directory / "cloudattention_core").is_dir():
        directory.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    return directory


def time_alternately(model: str, core_count: int, clouds: Iterable[np.ndarray]) -> np.ndarray:
    """Seconds [clouds, (release, working tree)]."""
    command = [sys.executable, Path(__file__).with_name("timed_call.py"), model, str(core_count)]
    seconds = []
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "cloud.npy")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = [
            stack.enter_context(
                subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tree)}, **pipes)
            )
            for tree in (export_release(), ROOT)
        ]
        for cloud, worker in itertools.product(clouds, workers):
            np.save(path, cloud)
            print(path, file=worker.stdin, flush=True)
            seconds.append(float(worker.stdout.readline().split()[0]))
    return np.reshape(seconds, (-1, 2))[_WARM_UP_COUNT:]


def print_ratios(scans: Path | None, cases: Iterable[str]) -> None:
    print(f"{'':30}{'cores':>6}{RELEASE + ' ms':>12}{'ms':>8}{'faster':>8}")
    for case, core_count in itertools.product(cases, (1, 2)):
        model = "indoor" if case == "depth frame" else "outdoor"
        count = _WARM_UP_COUNT + (5 if case.endswith("points") else 30)
        clouds = itertools.islice(inputs.generate_clouds(case, scans), count)
        seconds = time_alternately(model, core_count, clouds)
        before, after = 1000 * np.median(seconds, axis=0)
        ratio = np.median(seconds[:, 0] / seconds[:, 1])
        print(f"{case:30}{core_count:6}{before:12.1f}{after:8.1f}{ratio:7.2f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.release", description=__doc__)
    parser.add_argument("--scans", type=Path, help="a directory of KITTI scans")
    parser.add_argument("cases", nargs="*", default=["64 beams", "depth frame"])
    print_ratios(**vars(parser.parse_args()))
