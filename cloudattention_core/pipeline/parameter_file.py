"""Read this node's settings from a ROS parameter file, without ROS."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from cloudattention_core.errors import InputError
from cloudattention_core.formats.yaml_file import parse_yaml
from cloudattention_core.pipeline.settings import NodeSettings, StreamSettings
from cloudattention_core.settings import flatten_keys, list_setting_fields, nest_keys

NODE_NAME = "cloudattention"
_PARAMETERS_KEY = "ros__parameters"


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The stream's settings, from the sections that ROS would apply to the node, in file order."""
    document = parse_yaml(path.read_bytes(), path)
    sections = dict(_list_sections(document, "", path))
    if not sections:
        return {}
    node = _select_node(sections, path)
    known_groups = set(StreamSettings.model_fields)
    live_only = {"use_sim_time", *NodeSettings.model_fields} - known_groups
    values = {}
    for pattern, section in sections.items():
        if _matches(pattern, node):
            for name, value in flatten_keys(section):
                # A wildcard section also serves other nodes, whose keys are not mistakes.
                is_foreign = pattern.endswith("*") and name not in list_setting_fields(NodeSettings)
                if name not in live_only and not is_foreign:
                    values[name] = value
    return nest_keys(values)


def _list_sections(node: Any, prefix: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node name, with its nested namespaces joined, and its parameters."""
    if node is None:
        return
    if not isinstance(node, dict):
        raise InputError(f"{path}: '{prefix or node}' is not a node with {_PARAMETERS_KEY}")
    for key, value in node.items():
        if key != _PARAMETERS_KEY:
            yield from _list_sections(value, f"{prefix}/{str(key).strip('/')}", path)
        elif isinstance(value, dict):
            yield prefix, value


def _select_node(patterns: Collection[str], path: Path) -> str:
    """The node's full name. Only the file can tell its namespace, so it must give at most one."""
    by_leaf: dict[str, set[str]] = defaultdict(set)
    for namespace, _, leaf in (pattern.rpartition("/") for pattern in patterns):
        if "*" not in namespace:
            by_leaf[leaf].add(namespace)
    namespaces = by_leaf[NODE_NAME] or (by_leaf["*"] | by_leaf["**"]) - {""}
    if len(namespaces) > 1:
        names = ", ".join(f"{namespace}/{NODE_NAME}" for namespace in sorted(namespaces))
        raise InputError(f"{path} has sections for several nodes ({names}); keep one")
    for namespace in namespaces or ("", "/any"):
        if any(_matches(pattern, f"{namespace}/{NODE_NAME}") for pattern in patterns):
            return f"{namespace}/{NODE_NAME}"
    raise InputError(f"{path} has no section for the node '{NODE_NAME}'")


def _matches(pattern: str, node: str) -> bool:
    """As in ROS, `*` stands for one name, and `**` for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    tokens = pattern.split("/")[1:]
    return bool(re.fullmatch("".join(wildcards.get(t, "/" + re.escape(t)) for t in tokens), node))
