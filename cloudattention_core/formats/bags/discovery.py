"""Which paths are bags, and which files make up each."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

ROS1_SUFFIXES = (".bag", ".active")
ROS2_SUFFIXES = (".mcap", ".db3")
METADATA_NAME = "metadata.yaml"
METADATA_KEY = "rosbag2_bagfile_information"
_PART_NAME = re.compile(r"(.+)_(\d+)(\.\w+)")


def get_natural_sort_key(path: Path) -> list[Any]:
    """Puts `scan_2` before `scan_10`."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", str(path)))]


def get_storage_suffix(path: Path) -> str:
    """The suffix, without the `.zstd` of rosbag2's file compression."""
    return Path(path.name.lower().removesuffix(".zstd")).suffix


def is_bag(path: Path) -> bool:
    """A directory counts if it has rosbag2's metadata or, after a crash, only its file names."""
    if not path.is_dir():
        return get_storage_suffix(path) in ROS1_SUFFIXES + ROS2_SUFFIXES
    metadata_path = path / METADATA_NAME
    if metadata_path.is_file() and METADATA_KEY.encode() in metadata_path.read_bytes():
        return True
    pattern = rf"{re.escape(path.resolve().name)}(_\d+)?\.(mcap|db3)(\.zstd)?"
    parts = list_parts(path)
    return bool(parts) and all(re.fullmatch(pattern, part.name, re.IGNORECASE) for part in parts)


def list_parts(directory: Path) -> list[Path]:
    """A ROS 2 bag's storage files. `ros2 bag play` leaves decompressed copies beside the others."""
    paths = {path for path in directory.iterdir() if get_storage_suffix(path) in ROS2_SUFFIXES}
    parts = [path for path in paths if path.with_name(f"{path.name}.zstd") not in paths]
    return sorted(parts, key=get_natural_sort_key)


def find_first_part(path: Path) -> Path | None:
    """For a later file of a split recording, the first, which alone holds the latched messages."""
    match = _PART_NAME.fullmatch(path.name)
    if not match or not int(match[2]):
        return None
    first = path.with_name(f"{match[1]}_0{match[3]}")
    return first if first.is_file() else None


def read_metadata(directory: Path) -> tuple[Counter[str], bool]:
    """Each topic's message count, and whether messages are compressed one by one."""
    try:
        metadata = yaml.safe_load((directory / METADATA_NAME).read_bytes())[METADATA_KEY]
        counts: Counter[str] = Counter()
        for entry in metadata["topics_with_message_count"]:
            counts[entry["topic_metadata"]["name"]] += int(entry["message_count"])
        return counts, str(metadata.get("compression_mode")).lower() == "message"
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return Counter(), False  # the storage files describe themselves
