"""The base of every typed group of settings: architectures, model cards, recipes, parameters."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

import pydantic
from pydantic.fields import FieldInfo

from cloudattention_core.errors import InputError

SettingsType = TypeVar("SettingsType", bound="Settings")


def find_closest_name(name: str, known: Any) -> str:
    """The known name that a mistyped one most likely meant."""
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0)[0]


class Settings(pydantic.BaseModel):
    """Immutable and validated. An unknown key is refused with the closest known one."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                closest = find_closest_name(str(key), cls.model_fields)
                raise ValueError(f"unknown key '{key}'; did you mean '{closest}'?")
        return values

    @classmethod
    def parse(cls: type[SettingsType], values: Any, source: object) -> SettingsType:
        """Validate values from `source`, which an error then names."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            reason = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, [str(source), location, reason]))) from None


def list_setting_fields(settings_class: type[Settings], prefix: str = "") -> dict[str, FieldInfo]:
    """Every setting, by its dotted name."""
    settings: dict[str, FieldInfo] = {}
    for name, info in settings_class.model_fields.items():
        if isinstance(info.default, Settings):
            settings |= list_setting_fields(type(info.default), f"{prefix}{name}.")
        else:
            settings[prefix + name] = info
    return settings


def nest_keys(values: dict[str, Any]) -> dict[str, Any]:
    """{"range.min": 1} as {"range": {"min": 1}}."""
    nested: dict[str, Any] = {}
    for name, value in values.items():
        group, _, key = name.rpartition(".")
        target = nested.setdefault(group, {}) if group else nested
        if not isinstance(target, dict):
            raise InputError(f"'{group}' is given both a value and the key '{key}'")
        target[key] = value
    return nested


def flatten_keys(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The inverse of `nest_keys`."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flatten_keys(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
