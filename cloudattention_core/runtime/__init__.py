"""Where a network runs: device selection, the thread pool and the CUDA backend."""
