import gc
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

from cloudattention_core.errors import DeviceError
from cloudattention_core.perception.segmenter import Segmenter
from cloudattention_core.runtime.cuda_backend import capture_batch_sizes, disable_tf32
from cloudattention_core.runtime.self_check import check_backend, generate_blocks

FORK_PROGRAM = """
import os, signal, numpy as np, torch
from cloudattention_core import Segmenter
xyz = np.random.default_rng(0).normal(0, 9, (20_000, 3))
parent = Segmenter.load("outdoor", "cpu")
expected = parent(xyz).class_id
torch.rand(999, 999).sum()  # starts OpenMP's threads
if not os.fork():
    signal.alarm(100)
    models = parent, Segmenter.load("outdoor", "cpu")
    os._exit(int(any((model(xyz).class_id != expected).any() for model in models)))
raise SystemExit(os.wait()[1] != 0)
"""
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_a_forked_child_can_load_and_label():
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", FORK_PROGRAM]).returncode == 0


def test_threads_are_capped_at_the_cores_and_end_with_the_model():
    existing = set(threading.enumerate())
    model = Segmenter.load("outdoor", "cpu", threads=256)
    threads = set(threading.enumerate()) - existing
    assert len(threads) == min(len(os.sched_getaffinity(0)), 256)
    del model
    gc.collect()
    for thread in threads:
        thread.join(30)
    assert not any(thread.is_alive() for thread in threads)


def test_batch_sizes_that_exceed_gpu_memory_are_not_captured():
    def capture(size):
        if size > 5:
            raise torch.cuda.OutOfMemoryError
        return size

    assert list(capture_batch_sizes(capture)) == [1, 2, 4]


def test_tf32_is_disabled_and_then_restored():
    matmul = torch.backends.cuda.matmul
    previous = matmul.fp32_precision
    with disable_tf32():
        assert matmul.fp32_precision == "ieee"
    assert matmul.fp32_precision == previous


def test_the_self_check_detects_a_stale_backend(outdoor):
    reference = outdoor._infer_on_cpu
    check_backend(reference, reference, outdoor.spec, 2)
    stale = reference(generate_blocks(outdoor.spec, 1))
    with pytest.raises(DeviceError, match="match the CPU's"):
        check_backend(lambda _: stale, reference, outdoor.spec, 2)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a usable GPU")
def test_an_unusable_gpu_is_an_error_unless_the_device_is_auto(sweep, caplog):
    model = Segmenter.load("outdoor", "cpu")
    model.device = torch.device("cuda", 0)
    with pytest.raises(DeviceError, match="cuda:0 is unusable"):
        model._start_cuda(may_fall_back=False)
    model._start_cuda(may_fall_back=True)
    assert "running on the CPU" in caplog.text
    assert len(model(sweep.xyz).objects)


@needs_gpu
def test_gpu_labels_match_the_cpu_for_several_block_counts(outdoor, sweep):
    gpu = Segmenter.load("outdoor", "cuda")
    for xyz in (sweep.xyz, sweep.xyz[::9], sweep.xyz * (1, -1, 1)):
        assert np.mean(gpu(xyz).class_id == outdoor(xyz).class_id) >= 0.995
