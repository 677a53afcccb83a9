"""LAS and LAZ. An output keeps a LAS input's header and records, and adds extra dimensions."""

import copy
import math
import struct
from pathlib import Path

import laspy
import numpy as np
import pyproj
from laspy.point.dims import VERSION_TO_POINT_FMT
from laspy.vlrs.vlrlist import VLRList

from cloudattention_core.errors import InputError, translate_parse_errors
from cloudattention_core.formats import fields
from cloudattention_core.formats.bounded_file import BoundedFile
from cloudattention_core.formats.fields import Columns
from cloudattention_core.formats.point_files.content import (
    METERS_PER_UNIT,
    PointFile,
    is_classes_comment,
    parse_comments,
)
from cloudattention_core.formats.point_files.laz import check_compressed_sizes

_USER_ID = "cloudattention"
_BYTES_PER_READ = 2**25
_MAX_POINT_BYTES = 4096  # lazrs buffers 50,000 points
_VLR_HEADER_BYTES = 54
_EVLR_HEADER_BYTES = 60
_MAX_NAME_BYTES = 32
_OLDEST_WRITABLE_VERSION = laspy.header.Version(1, 1)  # which has the same layout as 1.0

# GeoTIFF's keys and codes.
_MODEL_TYPE_KEY = 1024
_HORIZONTAL_UNITS_KEY = 3076
_VERTICAL_UNITS_KEY = 4099
_PROJECTED, _GEOGRAPHIC, _GEOCENTRIC = 1, 2, 3
_UNIT_NAMES = {9001: "m", 9002: "ft", 9003: "us-ft"}


def read(path: Path) -> PointFile:
    _check_record_counts(path)
    with laspy.open(BoundedFile(path), laz_backend=laspy.LazBackend.Lazrs) as reader:
        header = reader.header
        _check_header(header)
        for record in header.vlrs.get("LasZipVlr"):
            check_compressed_sizes(
                path, record.record_data, header.offset_to_point_data, header.point_count
            )
        # In pieces, so that a false point count fails before it is allocated.
        piece_size = _BYTES_PER_READ // header.point_format.size
        pieces = [piece.array for piece in reader.chunk_iterator(piece_size)]
    records = np.concatenate([np.zeros(0, header.point_format.dtype()), *pieces])
    if len(records) != header.point_count:
        raise InputError(
            f"it is truncated: it has {len(records):,} of its {header.point_count:,} points"
        )
    data = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))
    names = [name for name in data.point_format.dimension_names if name not in ("X", "Y", "Z")]
    crs, meters_per_unit = _read_coordinate_system(header)
    comments = (record.record_data.decode() for record in header.vlrs.get_by_id(_USER_ID))
    return PointFile(
        {name: np.asarray(data[name]) for name in ["x", "y", "z", *names]},
        meters_per_unit=meters_per_unit,
        crs=crs.to_wkt() if crs else "",
        original=data,
        **parse_comments(comments),
    )


def write(path: Path, content: PointFile) -> None:
    is_las = isinstance(content.original, laspy.LasData)
    data, extras = _copy_las(content) if is_las else _convert_to_las(content)
    for name, values in extras.items():
        if values.dtype.kind not in "bfiu" or len(name.encode()) > _MAX_NAME_BYTES:
            raise InputError(f"LAS cannot hold the field '{name}'; write .npy or .csv")
        code = values.dtype.str[1:]
        extras[name] = values.astype({"b1": "u1", "f2": "f4"}.get(code, code))
    data.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype) for name, v in extras.items()])
    for name in data.point_format.extra_dimension_names:
        if ":" in name:  # laspy writes through the buffer protocol, which reserves the colon
            raise InputError(f"LAS cannot hold the field '{name}'; write .npy or .csv")
    for name, values in extras.items():
        data[name] = values
    data.vlrs[:] = [record for record in data.vlrs if record.user_id != _USER_ID]
    for comment in filter(is_classes_comment, content.format_comments()):
        data.vlrs.append(laspy.VLR(_USER_ID, 1, "class names", comment.encode()))
    # "ignore" passes non-ASCII bytes of the header through, where the default would raise.
    with laspy.open(str(path), "w", header=data.header, encoding_errors="ignore") as writer:
        writer.write_points(data.points)
        if data.evlrs:
            writer.write_evlrs(data.evlrs)


def _check_header(header: laspy.LasHeader) -> None:
    fields.check_point_count(header.point_count)
    point_format = header.point_format
    version = str(max(header.version, _OLDEST_WRITABLE_VERSION))
    if point_format.id not in VERSION_TO_POINT_FMT.get(version, ()):
        raise InputError(f"LAS {header.version} has no point format {point_format.id}")
    if point_format.size > _MAX_POINT_BYTES:
        raise InputError(
            f"a point has {point_format.size:,} bytes; the limit is {_MAX_POINT_BYTES:,}"
        )


def _check_record_counts(path: Path) -> None:
    """laspy would iterate over as many variable-length records as the header claims."""
    with path.open("rb") as file:
        header = file.read(247)
    if not header.startswith(b"LASF"):
        raise InputError("it does not begin with LASF, so it is not a LAS file")
    size = path.stat().st_size
    point_offset, vlr_count = struct.unpack_from("<II", header, 96)
    is_version_4 = header[25] >= 4
    evlr_count = struct.unpack_from("<I", header, 243)[0] if is_version_4 else 0
    if max(point_offset, vlr_count * _VLR_HEADER_BYTES + evlr_count * _EVLR_HEADER_BYTES) > size:
        raise InputError(f"it is truncated or corrupt: its header describes over {size:,} bytes")


def _read_coordinate_system(
    header: laspy.LasHeader,
) -> tuple[pyproj.CRS | None, tuple[float, float, float] | None]:
    """The CRS and the meters per unit. GeoKeys give the unit of a user-defined projection."""
    directories = header.vlrs.get("GeoKeyDirectoryVlr")
    keys = {key.id: key.value_offset for record in directories for key in record.geo_keys}
    model_type = keys.get(_MODEL_TYPE_KEY)
    try:
        crs = header.parse_crs()
    except pyproj.exceptions.CRSError:  # such as an empty WKT record
        crs = None
    if crs and crs.is_geographic and model_type == _PROJECTED:
        crs = None  # it is only the datum of the projection
    if model_type == _GEOGRAPHIC or (crs and crs.is_geographic):
        raise InputError("its coordinates are degrees; project them to meters or feet first")
    if model_type == _GEOCENTRIC or (crs and crs.is_geocentric):
        raise InputError("its coordinates are geocentric, so z is not up; project them first")

    def get_unit(key: int) -> float | None:
        return METERS_PER_UNIT.get(_UNIT_NAMES.get(keys.get(key, 0), ""))

    crs_units = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    horizontal = get_unit(_HORIZONTAL_UNITS_KEY) or next(iter(crs_units), None)
    if horizontal is None:
        return crs, None
    vertical = crs_units[2] if len(crs_units) > 2 else get_unit(_VERTICAL_UNITS_KEY) or horizontal
    return crs, (horizontal, horizontal, vertical)


def _copy_las(content: PointFile) -> tuple[laspy.LasData, Columns]:
    """The original without what would become untrue, and the fields to add to it."""
    header = copy.deepcopy(content.original.header)
    header.vlrs[:] = [record for record in header.vlrs if record.user_id != "copc"]
    if header.evlrs:
        header.evlrs = VLRList(record for record in header.evlrs if record.user_id != "copc")
    header.version = max(header.version, _OLDEST_WRITABLE_VERSION)
    header.start_of_waveform_data_packet_record = 0
    header.global_encoding.waveform_data_packets_internal = False
    data = laspy.LasData(header, content.original.points)
    renamed = [name for name in header.point_format.extra_dimension_names if name in fields.OUTPUTS]
    data.remove_extra_dims([name for name in renamed if f"original_{name}" in content.columns])
    present = {"x", "y", "z", *data.point_format.dimension_names}
    return data, {name: values for name, values in content.columns.items() if name not in present}


def _convert_to_las(content: PointFile) -> tuple[laspy.LasData, Columns]:
    """LAS 1.4 at the finest decimal scale that fits, and the fields that it has no slot for."""
    xyz = fields.get_positions(content.columns).astype(np.float64)
    rgb = fields.get_colors(content.columns)
    if not np.isfinite(xyz).all():
        raise InputError("LAS cannot hold non-finite points; write .pcd or .ply to keep them")
    header = laspy.LasHeader(version="1.4", point_format=6 if rgb is None else 7)
    header.global_encoding.wkt = True  # required for point formats from 6 on
    if len(xyz):
        header.offsets = ((xyz.min(axis=0) + xyz.max(axis=0)) / 2).round()
        extent = max(1.0, np.abs(xyz - header.offsets).max())
        header.scales = np.full(3, 10.0 ** math.ceil(math.log10(extent / 2e9)))
    if content.crs:
        with translate_parse_errors("the input's coordinate system", "WKT string"):
            header.add_crs(pyproj.CRS(content.crs))
    data = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    data.x, data.y, data.z = xyz.T
    data.return_number = data.number_of_returns = np.ones(len(xyz), np.uint8)
    if rgb is not None and rgb.dtype == np.uint8:
        data.red, data.green, data.blue = rgb.T.astype(np.uint16) * 257
    axes = fields.find_position_fields(content.columns)
    columns = fields.flatten_columns(content.columns)
    standard = {dimension.name: dimension for dimension in header.point_format.dimensions}
    extras = {}
    for name, values in columns.items():
        if name in axes:
            continue
        if name not in standard:
            extras[name] = values
        elif name not in ("X", "Y", "Z") and _fits_dimension(values, standard[name]):
            data[name] = values.astype(standard[name].dtype or "u1")
        else:
            extras[fields.make_unique_name(f"original_{name}", columns)] = values
    return data, extras


def _fits_dimension(values: np.ndarray, dimension: laspy.DimensionInfo) -> bool:
    if not fields.is_numeric(values):
        return False
    is_float = dimension.kind == laspy.DimensionKind.FloatingPoint
    is_in_range = (dimension.min <= values) & (values <= dimension.max)
    return bool((is_in_range & (is_float or values == np.floor(values))).all())
