import numpy as np
import pytest


@pytest.fixture(autouse=True)
def write_scan(tmp_path, monkeypatch, sweep):
    """Each test runs in a directory of its own, which holds scan.bin."""
    monkeypatch.chdir(tmp_path)
    np.column_stack([sweep.xyz, sweep.intensity]).tofile("scan.bin")
