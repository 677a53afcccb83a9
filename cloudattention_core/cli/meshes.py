"""Build the simulator's mesh library, from furniture catalogs and posed bodies.

example:
  cloudattention meshes /usr/share/sweethome3d/furniture -o meshes.npz

It needs the `simulation` extra, and the catalogs of Debian's sweethome3d-furniture.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("catalogs", type=Path, metavar="DIR", help="a directory of .sh3f files")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.npz")
    parser.add_argument("--bodies", type=int, default=480, help="how many to pose (default: 480)")


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from cloudattention_core.simulation.library import Library

    try:
        from cloudattention_core.simulation.assets.bodies import MIN_BODY_COUNT, generate_bodies
        from cloudattention_core.simulation.assets.furniture import read_catalog
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; pip install anny fast-simplification") from None
    if not (catalogs := sorted(options.catalogs.glob("*.sh3f"))):
        raise InputError(f"{options.catalogs} holds no .sh3f file")
    if options.bodies < MIN_BODY_COUNT:
        raise InputError(f"--bodies must be at least {MIN_BODY_COUNT}, to cover every posture")
    if options.output.exists():
        raise InputError(f"{options.output} exists; choose another name")
    assets = [asset for path in tqdm(catalogs, "catalogs") for asset in read_catalog(path)]
    assets += tqdm(generate_bodies(options.bodies), "bodies", options.bodies)
    Library(assets).write(options.output)
    print(f"Wrote {len(assets)} meshes to {options.output}")
