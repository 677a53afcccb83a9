"""Clouds in the layouts that drivers send, written with NumPy and without the codec."""

import numpy as np

from cloudattention_core.formats import messages, pointcloud2
from cloudattention_core.formats.messages import make_message

XYZ = "x:f4@0 y:f4@4 z:f4@8"
LIDARS = {
    "ouster": (
        f"{XYZ} intensity:f4@16 t:u4@20 reflectivity:u2@24 ring:u2@26 ambient:u2@28 range:u4@32",
        48,
    ),
    "velodyne": (f"{XYZ} intensity:f4@12 ring:u2@16 time:f4@18", 22),
    "livox": (f"{XYZ} intensity:f4@12 tag:u1@16 line:u1@17 timestamp:f8@18", 26),
    "hesai": (f"{XYZ} intensity:f4@12 ring:u2@16 timestamp:f8@18", 26),
    "autoware": (f"{XYZ} intensity:u1@12 return_type:u1@13 channel:u2@14", 16),
    "autoware, long": (
        f"{XYZ} intensity:u1@12 return_type:u1@13 channel:u2@14"
        " azimuth:f4@16 elevation:f4@20 distance:f4@24 time_stamp:u4@28",
        32,
    ),
    "gazebo": (f"{XYZ} intensity:f4@16 ring:u2@24", 32),
    "gazebo, packed": (f"{XYZ} intensity:f4@12 ring:u2@16", 18),
    "kitti": (f"{XYZ} intensity:f4@12", 16),
    "float64, shuffled": ("Intensity:u2@0 Z:f8@2 Y:f8@10 X:f8@18", 26),
}
CAMERAS = {
    "realsense": (f"{XYZ} rgb:f4@16", 20),
    "zed": (f"{XYZ} rgb:f4@12", 16),
    "separate color": (f"{XYZ} r:u1@12 g:u1@13 b:u1@14", 15),
}
DATATYPES = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8}


def build_cloud(
    xyz, layout=(XYZ, 12), *, height=1, order="<", padding=0, frame="lidar", stamp=0, **values
):
    """A PointCloud2. Fields without `values` hold noise, which must come out as it went in."""
    descriptions = [part.replace(":", "@").split("@") for part in layout[0].split()]
    data = np.random.default_rng(0).integers(64, size=(len(xyz), layout[1]), dtype=np.uint8)
    values |= dict(zip("xyz", xyz.T, strict=True))
    for name, code, offset in descriptions:
        if name.lower() in values:
            column = np.ascontiguousarray(values[name.lower()], order + code)[:, None].view("u1")
            data[:, int(offset) : int(offset) + column.shape[1]] = column
    rows = np.pad(data.reshape(height, data.size // height), ((0, 0), (0, padding)))
    return make_message(
        messages.CLOUD,
        header=messages.make_header(stamp, frame),
        height=height,
        width=len(xyz) // height,
        fields=[
            make_message(
                "sensor_msgs/PointField", name=n, offset=int(o), datatype=DATATYPES[c], count=1
            )
            for n, c, o in descriptions
        ],
        is_bigendian=order == ">",
        point_step=layout[1],
        row_step=rows.shape[1],
        data=rows.ravel(),
        is_dense=True,
    )


def serialize_points(*arguments, **options):
    return messages.serialize(build_cloud(*arguments, **options))


def decode_points(data):
    return pointcloud2.decode(messages.deserialize(data, messages.CLOUD)).ravel()


def generate_malformed_cloud(rng):
    """One serialized cloud, corrupted in one of many ways."""
    message = build_cloud(rng.normal(size=(80, 3)), LIDARS["velodyne"], intensity=rng.random(80))
    extreme = int(rng.choice([0, 1, 3, 81, 2**16, 5_000_001, 2**31, 2**32 - 1]))
    field = message.fields[rng.integers(len(message.fields))]
    match rng.integers(9):
        case 0:
            message.data = message.data[: rng.integers(len(message.data))]
        case 1:
            setattr(message, rng.choice(["width", "height", "point_step", "row_step"]), extreme)
        case 2:
            setattr(field, rng.choice(["offset", "count"]), extreme)
        case 3:
            field.datatype = int(rng.integers(256))
        case 4:
            field.name = str(rng.choice(["", "x", "rgb", "class_id", "\N{SNOWMAN}"]))
        case 5:
            message.fields = message.fields[: rng.integers(3)]
        case 6:
            message.data = rng.integers(256, size=len(message.data), dtype=np.uint8)
        case 7:
            xyz = rng.normal(size=(80, 3)) * rng.choice(
                [0, 1e-40, 1e5, 1e8, 1e30, np.inf, np.nan], 3
            )
            message = build_cloud(
                xyz, LIDARS["kitti"], intensity=rng.choice([-1e38, 0, 3e38, np.nan], 80)
            )
        case _:
            message = build_cloud(np.zeros((0, 3)))
    return messages.serialize(message)
