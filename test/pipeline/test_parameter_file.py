import re

import pytest
import yaml

from cloudattention_core.errors import InputError
from cloudattention_core.pipeline.parameter_file import read_parameter_file
from cloudattention_core.pipeline.settings import NodeSettings, StreamSettings
from cloudattention_core.settings import flatten_keys, list_setting_fields


def read_settings(path):
    return StreamSettings.parse(read_parameter_file(path), path)


def format_section(name, parameters):
    return f"{name}:\n  ros__parameters: {{{parameters}}}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        (
            format_section("/**", "robot_radius: 1, range.max: 9, use_sim_time: true"),
            {"range": {"max": 9}},
        ),
        (
            format_section("cloudattention", "up: y") + format_section("planner", "up: x"),
            {"up": "y"},
        ),
        (
            format_section("cloudattention", "up: y") + format_section("/planner/*", "threads: 1"),
            {"up": "y"},
        ),
        (
            format_section("/**", "up: y, threads: 1")
            + "robot:\n  cloudattention:\n    ros__parameters: {up: x}",
            {"up": "x", "threads": 1},
        ),
    ],
)
def test_the_sections_that_ros_would_apply_are_read(tmp_path, text, expected):
    (tmp_path / "a.yaml").write_text(text)
    assert read_settings(tmp_path / "a.yaml") == StreamSettings(**expected)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            format_section("/a/cloudattention", "up: x")
            + format_section("/b/cloudattention", "up: y"),
            "/a/cloudattention, /b/cloudattention",
        ),
        (format_section("planner", "up: x"), "no section for the node"),
        (format_section("cloudattention", "up: x, up: y"), "repeats the key 'up'"),
        (format_section("cloudattention", "modle: x"), "did you mean 'model'"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, text, reason):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=reason):
        read_settings(tmp_path / "a.yaml")


def test_the_shipped_files_are_valid_and_the_default_is_the_default(pytestconfig):
    config = pytestconfig.rootpath / "config"
    values = yaml.safe_load((config / "default.yaml").read_text())["/**/cloudattention"][
        "ros__parameters"
    ]
    assert dict(flatten_keys(values)) == dict(flatten_keys(NodeSettings().model_dump(mode="json")))
    assert read_settings(config / "lidar.yaml").model == "outdoor"
    assert read_settings(config / "depth_camera.yaml").model == "indoor"


def test_the_docs_list_every_parameter_with_its_default_and_description(pytestconfig):
    text = (pytestconfig.rootpath / "docs/parameters.md").read_text()
    rows = re.findall(r"(?m)^\| `(\S+)` \| `(.*)` \| (.*) \|$", text)
    defaults = dict(flatten_keys(NodeSettings().model_dump(mode="json")))
    expected = {
        name: (defaults[name], info.description)
        for name, info in list_setting_fields(NodeSettings).items()
    }
    assert {name: (yaml.safe_load(value), meaning) for name, value, meaning in rows} == expected
