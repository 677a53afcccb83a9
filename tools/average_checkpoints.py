"""`python -m tools.average_checkpoints RUN OUTPUT`: average a run with the model it started from.

The result keeps more of that model's behavior on data that the run lacked.
"""

import sys
from pathlib import Path

import torch

from cloudattention_core.model.checkpoint import read_checkpoint, write_checkpoint


def main(run: str, output: str) -> None:
    card, trained = read_checkpoint(run)
    _, initial = read_checkpoint(card.recipe["training"]["start_from"])
    averages = {
        name: torch.tensor((values + initial[name]) / 2).to(torch.tensor(values).dtype)
        for name, values in trained.items()
    }
    write_checkpoint(Path(output), card, averages)


if __name__ == "__main__":
    main(*sys.argv[1:])
