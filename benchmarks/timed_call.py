"""`timed_call.py MODEL CORES`: for each cloud file named on stdin, print the seconds of one call.

It uses only the released API, so that it can time any revision of the package.
"""

import os
import sys
import time

import numpy as np


def main(model: str, core_count: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(core_count)])
    from cloudattention_core import Segmenter  # libraries count the cores when they are imported

    segmenter = Segmenter.load(model, "cpu")
    for line in sys.stdin:
        cloud = np.load(line.strip())
        is_colored = cloud.shape[1] == 6
        fields = (
            {"rgb": cloud[:, 3:].astype(np.uint8)} if is_colored else {"intensity": cloud[:, 3]}
        )
        start = time.perf_counter()
        object_count = len(segmenter(cloud[:, :3], **fields).objects)
        print(time.perf_counter() - start, object_count, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
