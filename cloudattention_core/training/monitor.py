"""Show a run's progress: a bar in the terminal, and curves for TensorBoard."""

from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

_BAR = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"


class Monitor:
    def __init__(self, directory: Path, fraction_done: float, step: int, silent: bool) -> None:
        """Curves past `step`, which a killed run left, are dropped."""
        self._bar = tqdm(
            None, "training", 1, initial=fraction_done, bar_format=_BAR, disable=silent
        )
        self._writer = None if silent else SummaryWriter(str(directory), purge_step=step + 1)

    def update(self, fraction_done: float, step: int, scalars: dict[str, float]) -> None:
        if self._writer:
            for name, value in scalars.items():
                self._writer.add_scalar(name, value, step)
        self._bar.set_postfix(scalars, refresh=False)
        self._bar.update(fraction_done - self._bar.n)

    def close(self) -> None:
        self._bar.close()
        if self._writer:
            self._writer.close()
