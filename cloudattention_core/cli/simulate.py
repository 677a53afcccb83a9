"""Write labeled scans of simulated scenes, for training.

example:
  cloudattention simulate indoor -o simulated_indoor --count 3000 --meshes meshes.npz

One scan in twenty goes to val/, and shows only meshes that train/ does not. Run the same command
again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

_VALIDATION_STRIDE = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", choices=("indoor", "outdoor"))
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--count", type=int, default=1000, help="of scans (default: 1000)")
    parser.add_argument(
        "--meshes", type=Path, metavar="FILE.npz", help="a library (default: a small sample)"
    )


def run(options: Namespace) -> None:
    from tqdm import trange

    from cloudattention_core.simulation.library import SAMPLE_LIBRARY, load_library
    from cloudattention_core.simulation.views import simulate_view
    from cloudattention_core.training.data.layouts.simulated import write_credits, write_scan

    library = load_library(options.meshes or SAMPLE_LIBRARY)
    libraries = {"train": library.select_split(False), "val": library.select_split(True)}
    write_credits(options.output, library.list_credits())
    for seed in trange(options.count, desc="simulating", disable=None):
        split = "train" if seed % _VALIDATION_STRIDE != _VALIDATION_STRIDE - 1 else "val"
        path = options.output / split / f"{options.domain}_{seed:06d}.ply"
        if not path.exists():
            write_scan(path, *simulate_view(options.domain, seed, libraries[split]))
    print(f"{options.output} holds {options.count} {options.domain} scans")
