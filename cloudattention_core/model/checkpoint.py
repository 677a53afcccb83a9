"""A checkpoint: one safetensors file, with the model's card as metadata. Nothing is unpickled."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cloudattention_core.errors import InputError
from cloudattention_core.formats.atomic import write_atomically
from cloudattention_core.spec.card import ModelCard

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
RUN_MODEL_NAME = f"model{SUFFIX}"
_SHIPPED_DIRECTORY = Path(__file__).parents[1] / "weights"
_ZEROED_SECTOR = bytes(2048)  # longer than any row of weights that training can leave at zero


def list_shipped_models() -> list[str]:
    return sorted(path.stem for path in _SHIPPED_DIRECTORY.glob(f"*{SUFFIX}"))


def find_checkpoint(model: str | Path) -> Path:
    """The file for a shipped model's name, a checkpoint's path or a training run's directory."""
    if isinstance(model, str) and model in list_shipped_models():
        return _SHIPPED_DIRECTORY / f"{model}{SUFFIX}"
    path = Path(model).expanduser()
    if path.is_dir():
        path /= RUN_MODEL_NAME
    if not path.is_file():
        shipped = ", ".join(list_shipped_models())
        raise InputError(f"no model '{model}': it is neither a checkpoint nor one of {shipped}")
    return path


def read_checkpoint(model: str | Path) -> tuple[ModelCard, dict[str, np.ndarray]]:
    path = find_checkpoint(model)
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            weights = {name: file.get_tensor(name) for name in list(file.keys())}
        version = int(metadata["format_version"])
        card = json.loads(metadata["card"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a CloudAttention checkpoint: {error}") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and needs a newer CloudAttention")
    if problem := _find_corruption(weights, metadata.get("crc32")):
        raise InputError(f"{path} is corrupt: {problem}")
    return ModelCard.parse(card, path), weights


def write_checkpoint(path: Path, card: ModelCard, state: dict[str, Any]) -> None:
    """Save a PyTorch state dictionary. Matrices are stored as float16, which halves the file."""
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous().numpy()
        for name, tensor in state.items()
    }
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "card": card.model_dump_json(),
        "crc32": _compute_checksum(weights),
    }
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(safetensors.numpy.save(weights, metadata))


def _compute_checksum(weights: dict[str, np.ndarray]) -> str:
    return str(zlib.crc32(b"".join(weights[name].tobytes() for name in sorted(weights))))


def _find_corruption(weights: dict[str, np.ndarray], checksum: str | None) -> str | None:
    if checksum not in (None, _compute_checksum(weights)):
        return "the weights do not match their checksum"
    for name, values in weights.items():
        if not np.isfinite(values).all():
            return f"'{name}' is not finite"
        is_zeroed = _ZEROED_SECTOR in values.tobytes() if values.ndim > 1 else False
        has_no_variance = name.endswith("running_var") and not values.any()
        if checksum is None and (is_zeroed or has_no_variance):
            return f"'{name}' has been overwritten with zeros"
    return None
