"""`patchwork.py CLOUD.npy...`: time Patchwork++, which finds only the ground, on one core."""

import json
import resource
import sys
import time

import numpy as np
import pypatchworkpp

if __name__ == "__main__":
    estimator = pypatchworkpp.patchworkpp(pypatchworkpp.Parameters())
    seconds = []
    for cloud in map(np.load, sys.argv[1:]):
        start = time.perf_counter()
        estimator.estimateGround(cloud)
        estimator.getNongroundIndices()
        seconds.append(time.perf_counter() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"seconds": seconds, "megabytes": megabytes}), flush=True)
