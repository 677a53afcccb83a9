"""What a run learns from, for its model's card."""

from collections.abc import Sequence

from cloudattention_core.simulation.library import Library
from cloudattention_core.spec.card import Credit
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.layouts import simulated
from cloudattention_core.training.recipe import Recipe

# These layouts are particular to one data set. The others are also used for a user's own scans.
_LAYOUT_CREDITS = {
    "s3dis": Credit(name="S3DIS", authors="Armeni et al. 2016", terms="non-commercial research"),
    "nyu": Credit(name="NYU Depth v2", authors="Silberman et al. 2012", terms="research only"),
    "modelnet": Credit(name="ModelNet40", authors="Wu et al. 2015", terms="academic research"),
    "shapenetpart": Credit(
        name="ShapeNetPart", authors="Yi et al. 2016", terms="non-commercial research"
    ),
}


def collect_credits(recipe: Recipe, datasets: Sequence[Dataset], library: Library) -> list[Credit]:
    """The recipe's, and those of the data and meshes. No data set is left without an entry."""
    credits = list(recipe.data.credits)
    for dataset in datasets:
        if dataset.layout == "simulated" and (recorded := simulated.read_credits(dataset.root)):
            credits += recorded
        elif dataset.layout != "generated" and not recipe.data.credits:
            unstated = Credit(name=f"scans in the {dataset.layout} layout", terms="not stated")
            credits.append(_LAYOUT_CREDITS.get(dataset.layout, unstated))
    data = recipe.data
    if data.simulated_share or data.simulated_objects or data.inserted_people:
        credits += library.list_credits()
    return credits
