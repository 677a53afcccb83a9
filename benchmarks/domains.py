"""`python -m benchmarks.domains DATA [MODEL]`: how often `auto` chooses rightly, from one scan.

DATA holds the data sets of the `indoor` and `outdoor` recipes, whose validation splits are read.
"""

import sys
from pathlib import Path

from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.state.model_selection import SceneModels
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.recipe_file import load_recipe
from tools.generate_domain_data import SOURCES


def main(root: str, model: str = "auto") -> None:
    models = SceneModels(model, "cpu")
    for directory, layout, domain, _ in SOURCES:
        recipe = load_recipe(domain, [f"data.layout={layout}"])
        items = Dataset.open(Path(root, directory), "test", recipe).items
        choices = [models.select(item.read().scan, Orientation.from_up("z")) for item in items]
        right_count = sum(segmenter.spec.domain == domain for segmenter in choices)
        print(f"{directory:20}{right_count:4} of {len(items)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
