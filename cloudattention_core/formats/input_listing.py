"""The point files and bags under a directory."""

from collections.abc import Iterator
from pathlib import Path

from cloudattention_core.formats.bags.discovery import get_natural_sort_key, is_bag
from cloudattention_core.formats.point_files import is_point_file

_NON_CLOUD_NAMES = (
    "calib.txt",
    "poses.txt",
    "times.txt",
    "readme.txt",
    "classes.txt",
    "frame_list.txt",
)
_UNSUPPORTED_SUFFIXES = (".e57", ".ptx", ".rcp", ".rcs", ".vtk", ".drc", ".pcap", ".lvx", ".lvx2")
_ARCHIVE_SUFFIXES = (".gz", ".bz2", ".xz", ".zip", ".zst", ".zstd", ".lz4")


def list_inputs(directory: Path, skip: Path | None = None) -> list[Path]:
    """At any depth, in natural order, each once. Point clouds in unsupported formats count too."""
    visited = {path.resolve() for path in (directory, skip) if path}

    def walk(parent: Path) -> Iterator[Path]:
        # Links go last, so that a target under `directory` is listed by its own name.
        children = sorted(parent.iterdir(), key=lambda p: (p.is_symlink(), get_natural_sort_key(p)))
        for path in children:
            if path.name.startswith(".") or path.name.lower() in _NON_CLOUD_NAMES:
                continue
            if not path.is_dir():
                if is_bag(path) or is_point_file(path) or _is_unsupported_cloud(path):
                    yield path
                continue
            target = path.resolve()
            is_inner_link = path.is_symlink() and (
                target.is_relative_to(root) or root.is_relative_to(target)
            )
            if target not in visited and not is_inner_link:
                visited.add(target)
                yield from [path] if is_bag(path) else walk(path)

    root = directory.resolve()
    return sorted(walk(directory), key=get_natural_sort_key)


def list_point_files(path: Path) -> list[Path]:
    """`path` itself, or the readable point files under it."""
    if not path.is_dir():
        return [path]
    return [file for file in list_inputs(path) if is_point_file(file) and not file.is_dir()]


def _is_unsupported_cloud(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in _ARCHIVE_SUFFIXES:
        return is_point_file(path.with_suffix("")) or is_bag(Path(path.stem))
    return suffix in _UNSUPPORTED_SUFFIXES
