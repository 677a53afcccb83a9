"""The one training loop, for scenes, shapes and parts."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from cloudattention_core.errors import InputError
from cloudattention_core.model.checkpoint import read_checkpoint, write_checkpoint
from cloudattention_core.runtime.thread_pool import configure_allocator, resolve_thread_count
from cloudattention_core.training.credits import collect_credits
from cloudattention_core.training.data.batch_loader import Batch, load_rounds
from cloudattention_core.training.data.dataset import Dataset, open_library, open_supplements
from cloudattention_core.training.data.inspection import compute_data_checksum, inspect_data
from cloudattention_core.training.data.sample import Item
from cloudattention_core.training.data.sampler import Sampler
from cloudattention_core.training.distributed import ProcessGroup
from cloudattention_core.training.evaluation import HEADLINE_METRIC, evaluate
from cloudattention_core.training.monitor import Monitor
from cloudattention_core.training.recipe import Recipe
from cloudattention_core.training.rehearsal import add_rehearsal, copy_added_meshes, needs_teacher
from cloudattention_core.training.run import Progress, Run
from cloudattention_core.training.trainer import Trainer

_SAVE_INTERVAL_S = 30
_MILESTONE_COUNT = 10  # evaluations of the held-out slice in a run


def train(
    recipe: Recipe,
    data_root: Path,
    output_directory: Path,
    process_group: ProcessGroup,
    threads: int | None = None,
) -> Progress:
    """Train, or resume, the run in `output_directory`. It ends with `model.safetensors` there."""
    run = Run(output_directory, recipe)
    recipe, progress = run.recipe, run.progress
    schedule = recipe.training
    all_items = Dataset.open(data_root, "train", recipe).items
    items, held_out = split_holdout(all_items, recipe)
    dataset = Dataset(items, recipe, data_root)
    supplements = open_supplements(data_root, recipe)
    datasets = [dataset, *(supplement for supplement, _ in supplements)]
    run.bind_data(items, compute_data_checksum(datasets), process_group.size)
    has_teacher = needs_teacher(recipe, inspect_data(datasets, recipe))
    if has_teacher:
        supplements = add_rehearsal(supplements, recipe)
    library = open_library(data_root, recipe)
    trainer = _create_trainer(run, process_group, has_teacher)
    run.credits += collect_credits(recipe, datasets, library)

    def get_fraction_done() -> float:
        epochs = progress.rounds * schedule.round_samples * process_group.size / len(items)
        by_epochs = epochs / (schedule.epochs or np.inf)
        by_time = progress.seconds / 60 / (schedule.minutes or np.inf)
        return min(1, max(by_epochs, by_time))

    core_count = resolve_thread_count(threads)
    loader_count = _divide_cores(core_count, process_group.device)
    sampler = Sampler(dataset, recipe, supplements, library, has_teacher)
    rounds = load_rounds(
        sampler, trainer.network, schedule, process_group, loader_count, progress.rounds
    )
    is_main = process_group.is_main_process
    monitor = Monitor(output_directory, get_fraction_done(), trainer.steps, silent=not is_main)
    with closing(rounds), closing(monitor):
        last_save_seconds = progress.seconds
        while (fraction := get_fraction_done()) < 1:
            scalars = _train_round(run, trainer, rounds, process_group, fraction)
            is_milestone = int(get_fraction_done() * _MILESTONE_COUNT) > int(
                fraction * _MILESTONE_COUNT
            )
            if is_milestone and held_out:
                weights = {
                    name: t.cpu().numpy() for name, t in trainer.network.state_dict().items()
                }
                report = evaluate(
                    run.build_card(), weights, Dataset(held_out, recipe), process_group, core_count
                )
                scalars["held_out"] = report[HEADLINE_METRIC[recipe.model.task]]
            if is_main and (
                is_milestone or progress.seconds - last_save_seconds > _SAVE_INTERVAL_S
            ):
                _save(run, trainer, scalars.get("held_out"))
                last_save_seconds = progress.seconds
            monitor.update(get_fraction_done(), trainer.steps, scalars)
    if is_main and not run.model_path.exists():
        _save(run, trainer, progress.best)
    if is_main:
        copy_added_meshes(recipe, data_root, output_directory)
    return progress


def split_holdout(items: Sequence[Item], recipe: Recipe) -> tuple[list[Item], list[Item]]:
    """Split off the slice that selects the weights: whole groups, where frames are correlated."""
    if not recipe.training.holdout:
        return list(items), []
    keys = [item.group if recipe.model.task == "scene" else item.name for item in items]
    shuffled = np.random.default_rng(0).permutation(sorted(set(keys))).tolist()
    held_keys = set(shuffled[: max(1, round(recipe.training.holdout * len(shuffled)))])
    if len(held_keys) == len(shuffled):
        raise InputError("training.holdout would leave nothing to train on")
    kept = [item for item, key in zip(items, keys, strict=True) if key not in held_keys]
    held_out = [item for item, key in zip(items, keys, strict=True) if key in held_keys]
    return kept, held_out


def _create_trainer(run: Run, process_group: ProcessGroup, has_teacher: bool) -> Trainer:
    trainer = Trainer(run.recipe, process_group)
    if start_from := run.recipe.training.start_from:
        card, weights = read_checkpoint(start_from)
        run.credits += card.training_data
        if not run.trainer_state:
            trainer.load_pretrained(card, weights)
        if has_teacher:
            trainer.set_teacher(card, weights)
    if run.trainer_state:
        trainer.load_state(run.trainer_state)
    return trainer


def _divide_cores(core_count: int, device: torch.device) -> int:
    """Give PyTorch its threads, and return how many cores are left for loading."""
    configure_allocator()
    loader_count = max(1, core_count // 2 if device.type == "cpu" else core_count - 1)
    torch.set_num_threads(max(1, core_count - loader_count))
    return loader_count


def _train_round(
    run: Run,
    trainer: Trainer,
    rounds: Iterator[list[Batch]],
    process_group: ProcessGroup,
    fraction: float,
) -> dict[str, float]:
    """Advances `run.progress`, and returns the scalars to log."""
    progress = run.progress
    start = time.monotonic()
    torch.manual_seed(hash((run.recipe.training.seed, progress.rounds, process_group.rank)))
    batches = next(rounds)
    loss = torch.stack([trainer.step(batch, fraction) for batch in batches]).mean().item()
    trainer.check_loss(loss)
    progress.rounds += 1
    progress.points += process_group.size * sum(batch.labels.numel() for batch in batches)
    progress.seconds += process_group.gather(time.monotonic() - start)[0]
    return {
        "loss": loss,
        "learning_rate": trainer.get_learning_rate(fraction),
        "points_per_second": progress.points / progress.seconds,
    }


def _save(run: Run, trainer: Trainer, score: float | None) -> None:
    """Save the state, and the model if it is the best so far or there is no held-out slice."""
    if not run.model_path.exists():  # a model without a state would be taken for someone else's
        run.save_state(trainer.get_state())
    if not run.recipe.training.holdout or (score is not None and score >= run.progress.best):
        write_checkpoint(run.model_path, run.build_card(), trainer.network.state_dict())
        if score is not None:
            run.progress.best = score
    run.save_state(trainer.get_state())
