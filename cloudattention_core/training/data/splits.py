"""Which of a data set's files belong to the training split, and which to the test split."""

from collections.abc import Callable, Collection
from pathlib import Path

from cloudattention_core.errors import InputError
from cloudattention_core.training.data.sample import Split

_SPLIT_NAMES = ("train", "val", "test")


def find_split_directory(root: Path, split: Split) -> tuple[Path, bool]:
    """The directory for this split, and whether it holds nothing but that split."""
    for name in ("train",) if split == "train" else ("val", "test"):
        if (root / name).is_dir():
            return root / name, True
    if split == "test" and (root / "train").is_dir():
        raise InputError(
            f"{root} has train/ but neither val/ nor test/; name the directory to score"
        )
    if split == "train" and root.name in ("val", "test"):
        raise InputError(f"{root} is a {root.name} split, which is not for training")
    return root, root.name in _SPLIT_NAMES


def select_groups(
    root: Path,
    split: Split,
    test_groups: Collection[str],
    list_groups: Callable[[Path], list[Path]],
) -> list[Path]:
    """The groups in train/ or val/ or, without those, the ones that `test_groups` selects."""
    directory, is_single_split = find_split_directory(root, split)
    groups = list_groups(directory)
    if is_single_split or not test_groups or not groups:
        return groups
    names = [group.name for group in groups]
    if missing := [name for name in test_groups if name not in names]:
        raise InputError(
            f"data.test_groups names '{missing[0]}', and {root} has only {', '.join(names[:20])};"
            " correct it, or add --set data.test_groups=[] to use every group"
        )
    return [group for group in groups if (group.name in test_groups) == (split == "test")]


def glob_directories(pattern: str) -> Callable[[Path], list[Path]]:
    return lambda directory: sorted(path for path in directory.glob(pattern) if path.is_dir())
