"""Start the real node and player, on this machine only and in a ROS domain of their own."""

import os
import random
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

PROFILE = Path(__file__).parents[1] / "config" / "fastdds.xml"


def isolate_ros_domain() -> None:
    """Set the environment of this process and its children."""
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        ROS_DOMAIN_ID=str(_find_free_domain()),
        FASTRTPS_DEFAULT_PROFILES_FILE=str(PROFILE),
        FASTDDS_DEFAULT_PROFILES_FILE=str(PROFILE),
    )
    if os.environ.get("ROS_DISTRO") == "humble":  # which has no discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


@contextmanager
def start_node(
    executable: str,
    parameters: dict[str, Any],
    namespace: str = "/",
    ros_arguments: Sequence[str] = (),
    **options: Any,
) -> Iterator[subprocess.Popen]:
    """Run `segment_node` or `play_node` until the block ends. `options` go to Popen."""
    command = [
        sys.executable,
        "-m",
        f"cloudattention_ros.{executable}",
        "--ros-args",
        "-r",
        f"__ns:={namespace}",
        *ros_arguments,
    ]
    for name, value in parameters.items():
        text = yaml.safe_dump(
            value,
            default_style='"' if isinstance(value, str) else None,
            default_flow_style=True,
            width=10**6,
        )
        command += ["-p", f"{name}:={text.splitlines()[0]}"]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _find_free_domain() -> int:
    """One whose first discovery port nobody holds."""
    for domain in random.sample(range(30, 100), 70):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7410 + 250 * domain))
            except OSError:
                continue
        return domain
    raise OSError("every ROS domain from 30 to 99 is in use")
