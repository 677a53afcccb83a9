import subprocess
import sys

KERNEL = """
from cloudattention_core.kernels.jit import kernel
from helper import get_value

@kernel
def call_helper():
    return get_value()

print(call_helper())
"""
HELPER = """
from cloudattention_core.kernels.jit import inline

@inline
def get_value():
    return {}
"""


def test_a_cached_kernel_is_recompiled_when_a_helper_in_another_file_changes(tmp_path):
    (tmp_path / "main.py").write_text(KERNEL)
    for value in ("1", "22"):
        (tmp_path / "helper.py").write_text(HELPER.format(value))
        output = subprocess.check_output([sys.executable, tmp_path / "main.py"], text=True)
        assert output.strip() == value
