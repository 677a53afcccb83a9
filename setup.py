"""Read by both pip and colcon. Humble's setuptools predates metadata in pyproject.toml."""

from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "cloudattention_ros"
HERE = Path(__file__).resolve().parent  # `--symlink-install` runs this through a link
REQUIREMENTS = (HERE / "requirements.txt").read_text()
manifest = ElementTree.parse(HERE / "package.xml")

setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["cloudattention_*"]),
    package_data={
        "cloudattention_core": [
            "weights/*",
            "formats/definitions/*/*.msg",
            "simulation/*.npz",
            "py.typed",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/recipes", glob("config/recipes/*.yaml")),
        (f"share/{NAME}/config/recipes/paper", glob("config/recipes/paper/*.yaml")),
    ],
    install_requires=[line.partition("#")[0].strip() for line in REQUIREMENTS.splitlines()],
    extras_require={
        "view": ["rerun-sdk>=0.23"],
        "export": ["onnxscript>=0.3"],
        "simulation": ["anny>=0.6", "fast-simplification>=0.1.9"],
    },
    entry_points={
        "console_scripts": [
            "cloudattention = cloudattention_core.cli.main:main",
            "segment_node = cloudattention_ros.segment_node:main",
            "play_node = cloudattention_ros.play_node:main",
        ]
    },
)
