"""The interpreter accepts code that Triton's compiler does not. Compiling needs no GPU."""

import os
import subprocess
import sys

import pytest


def compile_kernels():
    import triton
    from triton.backends.compiler import GPUTarget

    from cloudattention_core.geometry.search_triton import _sample_farthest, _search_nearest
    from cloudattention_core.kernels.gather_triton import _attend, _blend, _pool

    types = {"selected": "*i32", "index": "*i32", "limit": "fp32"}
    sizes = {"size": 1536, "count": 384, "k": 16, "rows": 4, "padded": 2048, "padded_k": 16}
    sizes |= {"points": 1536, "tokens": 384, "channels": 48, "heads": 3, "head_width": 16}
    sizes |= {"scale_count": 2, "scale_bits": 0x8001, "tile": 8, "backward": True}
    for kernel in (_sample_farthest, _search_nearest, _pool, _attend, _blend):
        constants = {name: sizes[name] for name in kernel.arg_names if name in sizes}
        signature = {
            name: "constexpr" if name in sizes else types.get(name, "*fp32")
            for name in kernel.arg_names
        }
        source = triton.compiler.ASTSource(kernel, signature, constants)
        print(len(triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 8}).asm["cubin"]))


def test_the_kernels_compile_for_an_h100(tmp_path):
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    sizes = subprocess.check_output([sys.executable, __file__], env=environment, text=True).split()
    assert len(sizes) == 5
    assert min(map(int, sizes)) > 1000


if __name__ == "__main__":
    compile_kernels()
