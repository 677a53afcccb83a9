"""Train, fine-tune or resume a model.

examples:
  cloudattention train config/recipes/outdoor.yaml --data streets -o runs/outdoor
  cloudattention train shapes --data modelnet40 -o runs/shapes --set training.minutes=10
  torchrun --nproc-per-node 2 -m cloudattention_core train my.yaml --data scans -o runs/mine

Run the same command again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cloudattention_core.cli.options import add_hardware_options, add_set_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", help="a YAML recipe, a shipped one's name, or a model")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="RUN", help="the run's directory"
    )
    add_set_option(parser)
    add_hardware_options(parser)


def run(options: Namespace) -> None:
    from cloudattention_core.training.distributed import join_process_group
    from cloudattention_core.training.loop import train
    from cloudattention_core.training.recipe_file import load_recipe

    recipe = load_recipe(options.recipe, options.set)
    with join_process_group(options.device) as process_group:
        progress = train(recipe, options.data, options.output, process_group, options.threads)
        if process_group.is_main_process:
            rate = progress.points / progress.seconds
            print(f"Trained for {progress.seconds / 60:.1f} min, at {rate:,.0f} points a second.")
            print(f"The model is {options.output / 'model.safetensors'}")
