"""Inference on a GPU: one CUDA graph for each batch size, all captured at start-up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cloudattention_core.geometry.pyramid import supports_triton

Infer = Callable[[Tensor], Tensor]

BATCH_SIZES = (1, 2, 4, 6, 8, 12, 16, 32)  # a batch is padded to the next of these
_CAPTURE_LOCK = threading.Lock()  # PyTorch supports one capture at a time in a process


@contextmanager
def disable_tf32() -> Iterator[None]:
    """`OffsetLinear` subtracts nearly equal terms, which TF32's 10-bit mantissa cannot resolve."""
    matmul = torch.backends.cuda.matmul
    name: str = "fp32_precision"
    value: str | bool = "ieee"
    if not hasattr(matmul, name):  # before PyTorch 2.9
        name, value = ("allow_tf32", False)
    previous = getattr(matmul, name)
    setattr(matmul, name, value)
    try:
        yield
    finally:
        setattr(matmul, name, previous)


def capture_graph(
    function: Callable[[], Tensor], device: torch.device, pool: Any = None
) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """Run `function` once, then capture it. Returns the graph and the tensor that replays write."""
    with _CAPTURE_LOCK, torch.cuda.device(device), disable_tf32():
        stream = torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function()  # compiles the Triton kernels, which a capture cannot do
        stream.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            output = function()
    return graph, output


def capture_batch_sizes(capture: Callable[[int], Any]) -> dict[int, Any]:
    """The result of `capture` for each of BATCH_SIZES, up to the first that runs out of memory."""
    graphs: dict[int, Any] = {}
    for size in BATCH_SIZES:
        try:
            graphs[size] = capture(size)
        except torch.cuda.OutOfMemoryError:
            if not graphs:
                raise
            break
    return graphs


class CudaBackend:
    """Calls `infer` on a GPU, with NumPy arrays in and out."""

    def __init__(self, infer: Infer, example_block: np.ndarray, device: torch.device) -> None:
        self._infer = infer  # it owns the weights that the graphs read
        self._device = device
        self._lock = threading.Lock()  # the graphs share one memory pool
        self._graphs: dict[int, _InferenceGraph] = {}
        if supports_triton(device):  # otherwise the search runs on the CPU, outside any graph
            pool = torch.cuda.graph_pool_handle()
            self._graphs = capture_batch_sizes(
                lambda size: _InferenceGraph(infer, np.stack([example_block] * size), device, pool)
            )
        self.max_batch = max(self._graphs, default=8)

    def __call__(self, blocks: np.ndarray) -> np.ndarray:
        """At most `max_batch` blocks [B, N, 3 + channels] to the output of `infer`."""
        with self._lock, torch.cuda.device(self._device):
            if self._graphs:
                size = min(size for size in self._graphs if size >= len(blocks))
                return self._graphs[size].replay(blocks)
            with disable_tf32():
                return self._infer(torch.from_numpy(blocks).to(self._device)).cpu().numpy()


class _InferenceGraph:
    """Neighbor search and network for one batch size, between pinned host buffers."""

    def __init__(self, infer: Infer, example: np.ndarray, device: torch.device, pool: Any) -> None:
        self._host_input = torch.from_numpy(example).pin_memory()
        self._input = self._host_input.to(device)
        self._graph, self._output = capture_graph(lambda: infer(self._input), device, pool)
        self._host_output = torch.empty(self._output.shape, pin_memory=True)

    def replay(self, blocks: np.ndarray) -> np.ndarray:
        self._host_input.numpy()[: len(blocks)] = blocks
        self._input.copy_(self._host_input, non_blocking=True)
        self._graph.replay()
        self._host_output.copy_(self._output, non_blocking=True)
        torch.cuda.current_stream().synchronize()
        return self._host_output.numpy()[: len(blocks)].copy()
