"""Build vision_msgs and tf2_msgs into this virtual environment, unless ROS already has them."""

import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from cloudattention_core.formats.messages import DEFINITIONS

PREFIX = Path(sys.prefix)

CMAKE = """cmake_minimum_required(VERSION 3.20)
project({name})
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
rosidl_generate_interfaces({name} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""

MANIFEST = """<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>The messages of {name} that CloudAttention uses.</description>
  <maintainer email="maintainers@cloudattention.invalid">The CloudAttention developers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def repoint_wheels() -> None:
    """The wheels' CMake exports name include directories of the machine that built them."""
    for path in PREFIX.glob("share/*/cmake/*Export.cmake"):
        text = re.sub(r'/opt/python/[^;"]*/numpy/[^;"]*', np.get_include(), path.read_text())
        path.write_text(
            re.sub(r'/opt/python/[^/]*/include/[^;"]*', sysconfig.get_path("include"), text)
        )


def generate_package(definitions: Path, source: Path) -> None:
    name, files = definitions.name, sorted(definitions.glob("*.msg"))
    print(f"Generating {name}...", flush=True)
    (source / "msg").mkdir()
    for file in files:
        (source / "msg" / file.name).write_text(file.read_text())
    file_list = " ".join(f"msg/{file.name}" for file in files)
    (source / "CMakeLists.txt").write_text(CMAKE.format(name=name, files=file_list))
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    prefixes = os.pathsep.join(filter(None, [os.environ.get("AMENT_PREFIX_PATH"), str(PREFIX)]))
    environment = os.environ | {
        "AMENT_PREFIX_PATH": prefixes,
        "CMAKE_PREFIX_PATH": prefixes,
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    options = [f"-DCMAKE_INSTALL_PREFIX={PREFIX}", f"-DPython3_EXECUTABLE={sys.executable}"]
    for step in (["-B", "build", *options], ["--build", "build", "-j", "4", "--target", "install"]):
        process = subprocess.run(
            ["cmake", *step], cwd=source, env=environment, capture_output=True, text=True
        )
        if process.returncode:
            sys.exit(
                f"{process.stdout}{process.stderr}\n"
                f"Generating {name} needs g++ and Python's headers."
            )


if __name__ == "__main__":
    repoint_wheels()
    for package in sorted(DEFINITIONS.iterdir()):
        if not importlib.util.find_spec(package.name):
            with tempfile.TemporaryDirectory() as directory:
                generate_package(package, Path(directory))
