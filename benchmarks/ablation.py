"""`python -m benchmarks.ablation SHAPENETPART RUNS [EPOCHS]`: the paper's Table V.

Each row is its recipe under `paper/`, scaled down for a CPU, with three seeds. It resumes.
"""

import sys
from pathlib import Path

import numpy as np

from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.distributed import join_process_group
from cloudattention_core.training.evaluation import evaluate
from cloudattention_core.training.loop import train
from cloudattention_core.training.recipe_file import load_recipe

ROWS = ("gau", "lau", "lau_gau", "lau_gau_mst")
SEEDS = (0, 1, 2)
METRICS = ("category_miou", "instance_miou")
SCALED_DOWN = (
    "model.features=[position]",
    "model.block_points=512",
    "model.architecture.stages=[{tokens: 128, width: 48, pool_width: 48, radius: 0.3},"
    " {tokens: 32, width: 96, pool_width: 48, radius: 0.6, global_heads: 2},"
    " {tokens: 8, width: 128, pool_width: 80, radius: 1.2, global_heads: 2}]",
    "training.optimizer=soap",
    "training.learning_rate=0.004",
)


def main(data: str, runs: str, epochs: str = "12") -> None:
    with join_process_group("auto") as process_group:
        for row in ROWS:
            scores = []
            for seed in SEEDS:
                schedule = f"training.epochs={epochs}", f"training.seed={seed}"
                recipe = load_recipe(f"paper/ablation_{row}", [*SCALED_DOWN, *schedule])
                run = Path(runs, f"{row}_{seed}")
                train(recipe, Path(data), run, process_group)
                dataset = Dataset.open(Path(data), "test", recipe)
                report = evaluate(*read_checkpoint(run), dataset, process_group)
                scores.append([100 * report[metric] for metric in METRICS])
            columns = zip(METRICS, np.mean(scores, 0), np.std(scores, 0, ddof=1), strict=True)
            print(f"{row:12}", *(f"{n} {m:.1f} ± {s:.1f}" for n, m, s in columns), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
