"""YAML for recipes and parameter files. Scalars stay strings, and the settings give them types.

YAML 1.1 would otherwise read the class name `off` as false, and the sequence `010` as 8.
"""

from typing import Any, ClassVar

import yaml

from cloudattention_core.errors import InputError

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _StringLoader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first_character: [entry for entry in resolvers if entry[0] in _KEPT_TAGS]
        for first_character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                raise yaml.YAMLError(
                    f"line {key.start_mark.line + 1} repeats the key '{key.value}'"
                )
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, source: object) -> Any:
    """Raises InputError, which names `source`, for invalid YAML and for a repeated key."""
    try:
        return yaml.load(text, _StringLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from None
