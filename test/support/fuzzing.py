"""Mutation fuzzing of the parsers. Each must return or raise InputError."""

import itertools
from functools import partial

import numpy as np
from plyfile import PlyData

from cloudattention_core.formats.bags.reader import Bag
from cloudattention_core.formats.livox import convert_custom_message
from cloudattention_core.formats.point_files import read_points, write_points
from cloudattention_core.formats.point_files.content import PointFile
from cloudattention_core.formats.point_files.pcd import PcdOptions
from cloudattention_core.pipeline.parameter_file import read_parameter_file
from cloudattention_core.pipeline.scan_result import DecodedCloud
from cloudattention_core.preprocessing.scan import Scan
from support import bags
from support.clouds import LIDARS, serialize_points

_TOKENS = [
    *(b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 8, b"-1", b"0", b"99999999999", b"1e999"),
    *(b"\n", b" ", b'"', b",", b";", b"#", b"nan", b"x", b"[", b":", b"\xc3", b"list uchar int"),
]


def mutate(data, rng):
    """A few edits, most of them near the start or the end, where headers and indexes are."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        span = min(len(data), 400) + 1
        start = rng.choice(
            [rng.integers(span), len(data) - rng.integers(span), rng.integers(len(data) + 1)]
        )
        token = _TOKENS[rng.integers(len(_TOKENS))]
        match rng.integers(6):
            case 0:
                data[start : start + 1] = rng.bytes(1)
            case 1 | 2:
                data[start : start + len(token)] = token
            case 3:
                data[start:start] = token
            case 4:
                del data[start : start + rng.integers(1, 12)]
            case _ if rng.random() < 0.3:
                del data[start:]
    return bytes(data)


def _write_point_files(directory, originals):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(0, 9, 30).astype("f4") for name in ("x", "y", "z", "intensity")}
    for name, original in originals.items():
        write_points(directory / name, PointFile(columns, class_names=("a",), original=original))
    return [directory / name for name in originals]


def _write_text_files(directory, texts):
    for name, text in texts.items():
        (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [directory / name for name in texts]


def _write_bag_file(directory, storage):
    path = bags.write_bag(directory / "bag", bags.generate_drive(2, columns=2), storage)
    if storage == "ros1":
        unindexed = path.read_bytes()[:-900]
        return [path, *_write_text_files(directory, {"unindexed.bag": unindexed})]
    return [file for file in path.iterdir() if file.suffix != ".yaml"]


def _convert_point_file(path):
    content = read_points(path)
    Scan.from_columns(content.columns)
    labeled = content.add_columns({"class_id": np.zeros(len(content), "u1")}, ("a",))
    write_points(path.with_stem("output"), labeled)


def _read_bag(path):
    for _ in Bag(path).read_messages():
        pass


_TABLES = {
    "a.csv": 'Title\nid,X (mm),y,z,note\n007,1.5,2,3,"a\n# b"\n#2,4,5.25,-6,c\n# end\n',
    "b.txt": "1,5;2;3;4\n\n4;5,25;-6;7 # note\n",
    "c.pts": "2\n1 2 3.5 -9 1 2 3\n1 5 6 -9 1 2 3\n1\n7 8 9 -9 1 2 3\n",
}
_PARAMETERS = (
    "/**:\n  ros__parameters: {a: 1}\nns:\n  cloudattention:\n    ros__parameters:\n"
    "      range: {max: 3}\n"
)
_POINTS = np.random.default_rng(0).normal(size=(9, 3))

# Each parser's function that writes seed files, and the function that parses one.
TARGETS = {
    "pcd": (
        partial(
            _write_point_files,
            originals={f"{e}.pcd": PcdOptions(e) for e in ("ascii", "binary", "binary_compressed")},
        ),
        _convert_point_file,
    ),
    "ply": (
        partial(_write_point_files, originals={"a.ply": None, "b.ply": PlyData(text=True)}),
        _convert_point_file,
    ),
    "las": (
        partial(_write_point_files, originals={"a.las": None, "b.laz": None}),
        _convert_point_file,
    ),
    "array": (
        partial(_write_point_files, originals={"a.bin": None, "b.npy": None}),
        _convert_point_file,
    ),
    "text": (partial(_write_text_files, texts=_TABLES), _convert_point_file),
    "pointcloud2": (
        partial(_write_text_files, texts={"a": serialize_points(_POINTS, LIDARS["velodyne"])}),
        lambda path: DecodedCloud.decode(path.read_bytes()),
    ),
    "livox": (
        partial(_write_text_files, texts={"a": bags.serialize_livox(_POINTS)}),
        lambda path: convert_custom_message(path.read_bytes()),
    ),
    "parameters": (partial(_write_text_files, texts={"a.yaml": _PARAMETERS}), read_parameter_file),
    **{
        storage: (partial(_write_bag_file, storage=storage), _read_bag)
        for storage in ("mcap", "sqlite", "ros1")
    },
}


def generate_cases(name, directory, seed=0):
    """Endless functions, each of which parses one mutated file."""
    write_seeds, parse = TARGETS[name]
    seeds = [(path.suffix, path.read_bytes()) for path in write_seeds(directory)]
    rng = np.random.default_rng(seed)
    for suffix, data in itertools.cycle(seeds):
        (path := directory / f"mutated{suffix}").write_bytes(mutate(data, rng))
        yield partial(parse, path)
