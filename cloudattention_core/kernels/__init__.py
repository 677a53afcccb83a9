"""SIMD intrinsics, and the Numba and Triton kernels of the network's operations."""
