"""Start the node, and optionally a player and RViz. `--show-args` lists the arguments."""

import json
import os
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

PACKAGE = "cloudattention_ros"
CONFIG_DIRECTORY = Path(__file__).parents[1] / "config"
# Fast DDS 3, from Kilted on, renamed both its variable and its default file.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")

ARGUMENTS = {
    "points": ("points", "The PointCloud2 topic to label, or several with commas between them."),
    "model": ("", "auto, auto_open, a model's name or a checkpoint. Overrides params_file."),
    "device": ("", "auto, cpu, cuda or cuda:N. Overrides params_file."),
    "params_file": ("default", "A parameter file, or a preset: default, lidar or depth_camera."),
    "play": ("", "A bag, a point file or a directory of them, to publish once the node is ready."),
    "lock_step": ("true", "Let the player wait for each result; false plays in real time."),
    "loop": ("false", "Play repeatedly."),
    "record": ("", "The directory of a new bag for the outputs."),
    "rviz": ("false", "Open RViz on the outputs."),
    "namespace": ("", "The namespace of the nodes."),
    "use_sim_time": ("", "Follow /clock, which the player then publishes. Overrides params_file."),
}


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_create_nodes)])


def _create_nodes(context: LaunchContext) -> list[Node]:
    values = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}

    def is_enabled(name: str) -> bool:
        return IfCondition(values[name]).evaluate(context)

    def create_node(executable: str, overrides: dict[str, Any], **options: Any) -> Node:
        arguments = ["--overrides", json.dumps(overrides | clock | several)]
        return Node(
            package=PACKAGE, executable=executable, arguments=arguments, **common, **options
        )

    def on_player_exit(event: Any, _: LaunchContext) -> Shutdown | None:
        is_batch_job = values["record"] and not is_enabled("rviz")
        return Shutdown() if event.returncode or is_batch_job else None

    clock = {"use_sim_time": is_enabled("use_sim_time")} if values["use_sim_time"] else {}
    topics = [topic.strip() for topic in values["points"].split(",") if topic.strip()]
    several = {"topics": topics} if topics[1:] else {}
    common: dict[str, Any] = {
        "namespace": values["namespace"] or None,
        "remappings": [] if several else [("points", topic) for topic in topics],
        "additional_env": _get_profile_environment(),
        "output": "screen",
    }
    overrides = {name: values[name] for name in ("model", "device", "record") if values[name]}
    files = _find_parameter_files(values["params_file"])
    nodes = [create_node("segment_node", overrides, parameters=files, on_exit=Shutdown())]
    if values["play"]:
        flags = {name: is_enabled(name) for name in ("lock_step", "loop")}
        nodes.append(
            create_node("play_node", {"source": values["play"], **flags}, on_exit=on_player_exit)
        )
    if is_enabled("rviz"):
        view = ["-d", str(CONFIG_DIRECTORY / "cloudattention.rviz")]
        parameters = [clock] if clock else []
        nodes.append(
            Node(
                package="rviz2", executable="rviz2", arguments=view, parameters=parameters, **common
            )
        )
    return nodes


def _find_parameter_files(name: str) -> list[Path]:
    """Launch itself would only warn of a missing file, and continue with the defaults."""
    if name == "default":
        return []  # the node's own defaults, which a parent launch file's parameters then override
    for path in (Path(name).expanduser(), CONFIG_DIRECTORY / f"{name}.yaml"):
        if path.is_file():
            return [path]
    raise FileNotFoundError(f"params_file: '{name}' is neither a file nor a preset")


def _get_profile_environment() -> dict[str, str]:
    """The Fast DDS profile for large clouds, unless the user has one."""
    if any(map(os.environ.get, PROFILE_VARIABLES)) or any(map(os.path.exists, PROFILE_FILES)):
        return {}
    return dict.fromkeys(PROFILE_VARIABLES, str(CONFIG_DIRECTORY / "fastdds.xml"))
