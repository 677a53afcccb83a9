"""A settings class as a node's parameters, with their descriptions and ranges."""

import json
from argparse import ArgumentParser
from collections.abc import Collection, Sequence
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from cloudattention_core.settings import (
    Settings,
    SettingsType,
    find_closest_name,
    flatten_keys,
    list_setting_fields,
    nest_keys,
)


def read_launch_overrides() -> list[Parameter]:
    """The launch arguments, from `--overrides JSON`.

    ROS merges parameter files by node pattern and not by order, so a file could outrank them.
    """
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--overrides", type=json.loads, default={})
    overrides = parser.parse_known_args()[0].overrides
    return [Parameter(name, value=value) for name, value in overrides.items()]


def declare_parameters(
    node: Node, settings_class: type[SettingsType], read_only: Collection[str] = ()
) -> SettingsType:
    """Declare a parameter for each setting, and return the settings that the node started with."""
    known = list_setting_fields(settings_class)
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in given.keys() - known.keys():
        if not node.has_parameter(name):  # only a warning: a file's `/**` section serves all nodes
            closest = find_closest_name(name, known)
            node.get_logger().warning(f"there is no parameter '{name}'; did you mean '{closest}'?")
    values = {name: value for name, value in given.items() if name in known}
    settings = settings_class.parse(nest_keys(values), "parameter")
    for name, value in _get_values(settings).items():
        descriptor = _build_descriptor(known[name], name in read_only)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def apply_changes(settings: SettingsType, changes: Sequence[Parameter]) -> SettingsType:
    """The settings with these new values. Raises InputError with the reason if one is invalid."""
    values = _get_values(settings)
    values |= {change.name: change.value for change in changes if change.name in values}
    return type(settings).parse(nest_keys(values), "parameter")


def validate_requests_together(node: Node) -> None:
    """Make `set_parameters` try a whole request at once, so that its order does not matter.

    rclpy sets parameters one by one, and `body.min` alone may exceed the old `body.max`.
    """
    [service] = [service for service in node.services if service.srv_type is SetParameters]
    set_one_by_one = service.callback

    def set_parameters(request: Any, response: Any) -> Any:
        changes = [Parameter.from_parameter_msg(message) for message in request.parameters]
        if len(changes) > 1 and all(node.has_parameter(change.name) for change in changes):
            result = node.set_parameters_atomically(changes)
            if result.successful:
                response.results = [result] * len(changes)
                return response
        return set_one_by_one(request, response)

    service.callback = set_parameters


def _get_values(settings: Settings) -> dict[str, Any]:
    return dict(flatten_keys(settings.model_dump(mode="json")))


def _build_descriptor(setting: FieldInfo, read_only: bool) -> ParameterDescriptor:
    # Typing is left to the settings, which accept `1` for `1.0` where ROS would refuse it.
    descriptor = ParameterDescriptor(
        description=setting.description, read_only=read_only, dynamic_typing=True
    )
    limits = [
        getattr(rule, bound)
        for bound in ("ge", "le")
        for rule in setting.metadata
        if hasattr(rule, bound)
    ]
    if limits and setting.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1], step=1)]
    elif limits:
        low, high = map(float, limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
