import numpy as np
import pytest

from cloudattention_core.errors import InputError
from cloudattention_core.formats import messages
from cloudattention_core.pipeline.configuration import Configuration
from cloudattention_core.pipeline.outputs import ALL_OUTPUTS
from cloudattention_core.pipeline.scan_pipeline import NO_GROUND
from cloudattention_core.simulation.depth_camera import DepthCamera
from cloudattention_core.simulation.interior import generate_interior
from cloudattention_core.simulation.library import load_library
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.street import generate_street
from cloudattention_core.state.transform_history import TransformHistory
from support import bags
from support.clouds import XYZ, decode_points, generate_malformed_cloud, serialize_points
from support.pipelines import create_pipeline, get_class_ids
from support.scenes import (
    GROUND,
    WALL,
    add_block,
    create_floor,
    make_pose,
    render_depth_frame,
    scan_room,
)

AUTO_FLOOR_ID = 8


def test_only_requested_outputs_are_built_and_they_keep_frame_and_stamp(sweep):
    pipeline = create_pipeline(model="outdoor")
    data = serialize_points(sweep.xyz, stamp=12345, frame="roof")
    assert list(pipeline.process(data, ["objects"]).messages) == ["label_info", "objects"]
    for name, serialized in pipeline.process(data, ALL_OUTPUTS).messages.items():
        message = messages.deserialize(serialized, ALL_OUTPUTS[name].message_type)
        stamped = message.markers[-1] if name == "markers" else message
        assert stamped.header == messages.make_header(12345, "roof")


@pytest.mark.parametrize("base_frame", ["base_link", "robot1/base_link"])
def test_an_inverted_sensor_is_leveled_by_tf(outdoor, sweep, base_frame):
    transforms = TransformHistory()
    transforms.add(
        messages.make_transform(0, base_frame, "lidar", make_pose(1.73, np.diag([1, -1, -1]))),
        static=True,
    )
    result = create_pipeline(transforms=transforms).process(
        serialize_points(sweep.xyz * (1, -1, -1)), ["labeled"]
    )
    assert result.orientation_source.startswith("TF to base_link")
    assert np.mean(get_class_ids(result) == outdoor(sweep.xyz).class_id) > 0.95


def test_an_optical_frame_is_leveled_without_tf():
    xyz, labels, _ = render_depth_frame(
        add_block(create_floor(), WALL, (4, 5), (-9, 9), (0, 3)), 1.2, 15
    )
    result = create_pipeline().process(
        serialize_points(xyz, frame="camera_depth_optical_frame"), ["labeled"]
    )
    assert np.mean(get_class_ids(result)[labels == GROUND] == AUTO_FLOOR_ID) > 0.9


def test_auto_follows_the_scene_with_one_table_of_ids(sweep):
    pipeline = create_pipeline()
    room, street = serialize_points(scan_room().xyz), serialize_points(sweep.xyz)
    results = [
        pipeline.process(data, []) for data in [room] * 6 + [street] + [room] * 4 + [street] * 9
    ]
    models = [result.model_name for result in results]
    assert models[:12] == ["indoor"] * 12  # one odd scan changes nothing
    assert models[-1] == "outdoor"
    [label_info] = [result.messages["label_info"] for result in results if result.messages]
    entries = messages.deserialize(label_info, messages.LABEL_INFO).class_map
    assert [entry.class_name for entry in entries[5:9]] == ["vehicle", "person", "ceiling", "floor"]
    assert len(entries) == 20


@pytest.mark.parametrize("suffix", ["", "_open"])
def test_auto_decides_by_the_scene_and_not_by_the_range(suffix):
    rng = np.random.default_rng(0)
    hall = generate_interior("warehouse", rng, load_library())
    in_hall = Lidar(32, 1024, -22, 22, 1.0).sweep(hall).xyz
    in_street = DepthCamera().capture(generate_street(3), make_pose(1.0), rng).xyz
    results = [
        create_pipeline(model=f"auto{suffix}").process(serialize_points(xyz), [])
        for xyz in (in_hall, in_street)
    ]
    assert [result.model_name for result in results] == [f"indoor{suffix}", f"outdoor{suffix}"]


def test_an_unsuitable_model_and_a_missing_ground_are_warned_of(sweep):
    result = create_pipeline(model="indoor").process(serialize_points(sweep.xyz), [])
    assert "does not suit the indoor model" in result.warnings[0]
    result = create_pipeline().process(serialize_points(scan_room(lowest=-12).xyz), [])
    assert result.warnings == (NO_GROUND,)


def test_range_max_does_not_change_the_labels_within_it(sweep):
    data = serialize_points(sweep.xyz)
    whole, trimmed = (
        get_class_ids(
            create_pipeline(model="outdoor", range={"max": limit}).process(data, ["labeled"])
        )
        for limit in (0, 10)
    )
    is_within = np.linalg.norm(sweep.xyz, axis=1) <= 10
    np.testing.assert_array_equal(trimmed, np.where(is_within, whole, 255))


def test_tracks_and_costmap_are_in_the_odometry_frame_if_there_is_one(sweep):
    transforms = TransformHistory()
    pipeline = create_pipeline(make_pose(1.73), transforms)
    result = pipeline.process(serialize_points(sweep.xyz), ["costmap"])
    assert result.tracking_frame == "lidar (no odometry: no TF to odom)"
    transforms.add(messages.make_transform(0, "robot/odom", "base_link", np.eye(4)), static=False)
    for name, data in pipeline.process(
        serialize_points(sweep.xyz), ["tracks", "costmap"]
    ).messages.items():
        assert (
            messages.deserialize(data, ALL_OUTPUTS[name].message_type).header.frame_id
            == "robot/odom"
        )


@pytest.mark.parametrize("up", ["auto", "z"])
def test_range_and_body_leave_points_unlabeled(sweep, up):
    body = {"min": (4, -1, -1), "max": (8, 1, 1)}
    pipeline = create_pipeline(make_pose(1.73), up=up, range={"min": 4, "max": 30}, body=body)
    result = pipeline.process(serialize_points(sweep.xyz), ["labeled", "obstacles"])
    distance = np.linalg.norm(sweep.xyz, axis=1)
    is_in_body = (abs(sweep.xyz - (6, 0, -1.73)) < (2, 1, 1)).all(axis=1)
    np.testing.assert_array_equal(
        get_class_ids(result) == 255, (distance < 4) | (distance > 30) | is_in_body
    )
    assert abs(decode_points(result.messages["obstacles"])["x"]).max() <= 30


def test_body_erases_nothing_without_tf(sweep):
    pipeline = create_pipeline(body={"min": (-9, -9, -9), "max": (9, 9, 9)})
    result = pipeline.process(serialize_points(sweep.xyz), ["labeled"])
    assert 255 not in get_class_ids(result)
    assert "body is not applied" in result.warnings[0]


@pytest.mark.parametrize(
    ("layout", "scale", "reason"),
    [
        ((XYZ, 12), (1, 1, 0), "2D scanner"),
        ((f"{XYZ} doppler:f4@12", 16), 1, "radar"),
        ((XYZ, 12), 1000, "millimeters"),
    ],
)
def test_an_unusable_scan_gets_no_labels_and_no_objects_and_stays_obstacles(layout, scale, reason):
    xyz = np.random.default_rng(0).normal(0, 9, (500, 3)) * scale
    result = create_pipeline().process(serialize_points(xyz, layout), ALL_OUTPUTS)
    assert reason in result.unusable_reason
    assert (get_class_ids(result) == 255).all()
    assert len(decode_points(result.messages["obstacles"])) == 500
    assert "objects" not in result.messages


def test_a_class_that_the_selected_model_lacks_is_named():
    pipeline = create_pipeline(obstacles={"classes": ["road"]})
    [warning] = pipeline.process(serialize_points(scan_room().xyz), []).warnings
    assert "'road', which the indoor model lacks" in warning


def test_a_repeated_scan_and_stale_tf_are_warned_of(sweep):
    transforms = TransformHistory()
    transforms.add(messages.make_transform(0, "odom", "base_link", np.eye(4)), static=False)
    pipeline = create_pipeline(make_pose(1.73), transforms)
    data = serialize_points(sweep.xyz[::4], stamp=600 * messages.SECOND)
    warnings = [pipeline.process(data, []).warnings for _ in range(4)]
    assert warnings[0] == ("TF to odom is stale: over 2 s from the cloud's stamp",)
    assert "repeats one scan" in warnings[-1][0]


def read_detections(result):
    return messages.deserialize(result.messages["objects"], messages.DETECTIONS).detections


def test_parked_vehicles_keep_their_ids_on_points_and_objects():
    transforms = TransformHistory()
    pipeline = create_pipeline(transforms=transforms, objects={"classifier": "shapes"})
    large_ids, all_ids = [], []
    for message in bags.generate_drive():
        if message.topic.is_transform:
            transforms.add_serialized(message.data, message.topic.is_static_transform)
            continue
        result = pipeline.process(message.data, ["labeled", "objects"])
        instance_ids = decode_points(result.messages["labeled"])["instance_id"]
        assert {int(entry.id) for entry in read_detections(result)} == set(instance_ids) - {0}
        assert all(len(entry.results) == 2 for entry in read_detections(result))
        large_ids.append(set(np.flatnonzero(np.bincount(instance_ids) > 150)))
        all_ids.append(set(instance_ids))
    assert len(large_ids[-1]) > 1
    assert large_ids[-1] <= all_ids[0] | all_ids[1]


def test_reconfiguration_keeps_the_tracks_unless_the_model_changes(sweep):
    pipeline = create_pipeline(model="outdoor")

    def get_ids_after(**changes):
        settings = pipeline.configuration.settings.model_copy(update=changes)
        pipeline.reconfigure(Configuration.load(settings, previous=pipeline.configuration))
        return {
            entry.id
            for entry in read_detections(pipeline.process(serialize_points(sweep.xyz), ["objects"]))
        }

    first = get_ids_after()
    models = pipeline.configuration.models
    assert get_ids_after(up="z") == first
    assert pipeline.configuration.models is models
    assert get_ids_after(model="auto").isdisjoint(first)


def test_a_malformed_cloud_raises_nothing_but_input_errors():
    pipeline = create_pipeline(model="outdoor")
    rng = np.random.default_rng(1)
    refused_count = 0
    for _ in range(400):
        try:
            pipeline.process(generate_malformed_cloud(rng), ALL_OUTPUTS)
        except InputError:
            refused_count += 1
    assert 100 < refused_count < 400
