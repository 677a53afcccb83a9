import ast
import subprocess
import sys
from pathlib import Path

import pytest

from cloudattention_core import __version__

ROOT = Path(__file__).parents[1]
CORE = ROOT / "cloudattention_core"
# Each package may import only from those before it.
LAYERS = [
    "errors",
    "settings",
    "spec",
    "formats",
    "kernels",
    "geometry",
    "model",
    "preprocessing",
    "runtime",
    "perception",
    "interop",
    "state",
    "pipeline",
    "offline",
    "visualization",
    "simulation",
    "training",
    "cli",
]


def list_imports(directory):
    for path in directory.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


def list_packages(directory):
    return {path.parent.name for path in directory.glob("*/*.py")}


@pytest.mark.parametrize("package", sorted(list_packages(CORE)))
def test_imports_run_one_way(package):
    imported = {
        name[1] for name in list_imports(CORE / package) if name[0] == CORE.name and name[1:]
    }
    assert imported <= set(LAYERS[: LAYERS.index(package) + 1])


@pytest.mark.parametrize("package", ["spec", "formats"])
def test_data_packages_import_neither_pytorch_nor_numba(package):
    assert {name[0] for name in list_imports(CORE / package)}.isdisjoint({"torch", "numba"})


def test_the_core_imports_no_ros():
    packages = {name[0] for name in list_imports(CORE)}
    assert not [
        name for name in packages if name.endswith(("_msgs", "_ros")) or name.startswith("rcl")
    ]


def test_the_test_directories_mirror_the_source():
    assert list_packages(ROOT / "test") - {"ros", "support"} <= list_packages(CORE)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cloudattention_core", "segment", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in process.stdout
    assert not [name for name in ("torch", "numba", "numpy") if name in process.stderr]


def test_the_version_is_the_manifests():
    assert f"<version>{__version__}</version>" in (ROOT / "package.xml").read_text()
