"""A network with its optimizer: one training step, and the state that resumes it."""

import math
from typing import Any

import numpy as np
import pytorch_optimizer
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.pyramid import supports_triton
from cloudattention_core.model.network import CloudAttention, build_network
from cloudattention_core.runtime.cuda_backend import capture_graph, disable_tf32
from cloudattention_core.spec.card import ModelCard
from cloudattention_core.training.data.batch_loader import Batch
from cloudattention_core.training.distributed import ProcessGroup
from cloudattention_core.training.losses import compute_loss
from cloudattention_core.training.recipe import Recipe
from cloudattention_core.training.teacher import Teacher

_MAX_GRADIENT_NORM = 2.0


class Trainer:
    def __init__(self, recipe: Recipe, process_group: ProcessGroup) -> None:
        self._recipe = recipe
        self._device = process_group.device
        torch.manual_seed(recipe.training.seed)
        self.network = build_network(recipe.model).to(process_group.device)
        if recipe.data.layout == "generated":  # so that the other classes cannot change
            self.network.encoder.requires_grad_(False)
            self.network.head.requires_grad_(False)
        self._forward: torch.nn.Module = self.network
        if process_group.size > 1:
            self._forward = DistributedDataParallel(self.network)
        self._optimizer = _create_optimizer(self.network, recipe)
        self._is_object = None
        if "boxes" in recipe.layouts:
            roles = [entry.role == "object" for entry in recipe.model.classes]
            self._is_object = torch.tensor(roles, device=process_group.device)
        self._uses_graph = process_group.size == 1 and supports_triton(process_group.device)
        self._graph: tuple[torch.cuda.CUDAGraph, Batch, Tensor] | None = None
        self._teacher: Teacher | None = None
        self.steps = 0

    def load_pretrained(self, card: ModelCard, weights: dict[str, np.ndarray]) -> None:
        """Load a model's weights. In a last layer, a class takes the row of its own name."""
        spec, pretrained = self._recipe.model, card.model
        # A first added head starts as a copy of the other one.
        weights = {f"added_{k}": v for k, v in weights.items() if k.startswith("head.")} | weights
        state = self.network.state_dict()
        has_same_shapes = all(
            name in weights and (".classify." in name or tensor.shape == weights[name].shape)
            for name, tensor in state.items()
        )
        is_same_input = (spec.task, spec.features) == (pretrained.task, pretrained.features)
        if not is_same_input or not has_same_shapes:
            raise InputError(
                f"to start from '{pretrained.name}', a recipe needs its task, features and widths;"
                f" begin it with 'extends: {self._recipe.training.start_from}'"
            )
        for name, tensor in state.items():
            source = torch.tensor(weights[name]).to(tensor)
            if ".classify." not in name:
                tensor.copy_(source)
                continue
            names, source_names = (
                s.added_names if name.startswith("added_") else s.class_names
                for s in (spec, pretrained)
            )
            for shared_name in set(names) & set(source_names):
                tensor[names.index(shared_name)] = source[source_names.index(shared_name)]

    def set_teacher(self, card: ModelCard, weights: dict[str, np.ndarray]) -> None:
        """The norms' statistics then stay those of the starting model's data."""
        self._teacher = Teacher(card.model, weights, self._recipe.model).to(self._device)
        for module in self.network.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.eval()

    def get_learning_rate(self, progress: float) -> float:
        """Cosine annealing over `progress` from 0 to 1, after a linear warm-up."""
        schedule = self._recipe.training
        warmup = min(1, (self.steps + 1) / (schedule.warmup_steps + 1))
        return schedule.learning_rate * warmup * (1 + math.cos(math.pi * progress)) / 2

    def step(self, batch: Batch, progress: float) -> Tensor:
        """Learn from one batch. Returns the loss, which is NaN if any gradient is not finite."""
        if self._uses_graph:
            loss = self._replay_backward(batch)  # checked by the caller, to spare a synchronization
        else:
            with disable_tf32():
                loss = self._backward(batch)
            self.check_loss(loss.item())
        for group in self._optimizer.param_groups:
            group["lr"] = self.get_learning_rate(progress)
        self._optimizer.step()
        self.steps += 1
        return loss

    def check_loss(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"the loss became NaN or infinite by step {self.steps + 1};"
                " lower training.learning_rate, and check the data for extreme values"
            )

    def _backward(self, batch: Batch) -> Tensor:
        xyz, features = batch.blocks[..., :3].contiguous(), batch.blocks[..., 3:].contiguous()
        levels = batch.levels or self.network.build_levels(xyz)
        logits, labels = self._forward(xyz, features, levels), batch.labels.long()
        targets = self._teacher(xyz, features, levels, logits, labels) if self._teacher else None
        loss = compute_loss(logits, labels, self._recipe.training, self._is_object, targets)
        self._optimizer.zero_grad(set_to_none=True)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        return torch.where(norm.isfinite(), loss.detach(), torch.nan)

    def _replay_backward(self, batch: Batch) -> Tensor:
        """`_backward` as one CUDA graph, captured on first use."""
        if self._graph is None:
            inputs = Batch(batch.blocks.clone(), batch.labels.clone(), [])
            graph, loss = capture_graph(lambda: self._backward(inputs), self._device)
            self._graph = graph, inputs, loss
        graph, inputs, loss = self._graph
        inputs.blocks.copy_(batch.blocks)
        inputs.labels.copy_(batch.labels)
        graph.replay()
        return loss.clone()

    def get_state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            **{name: component.state_dict() for name, component in self._get_components().items()},
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        for name, component in self._get_components().items():
            component.load_state_dict(state[name])

    def _get_components(self) -> dict[str, Any]:
        return {"network": self.network, "optimizer": self._optimizer}


def _create_optimizer(network: CloudAttention, recipe: Recipe) -> torch.optim.Optimizer:
    schedule = recipe.training
    parameters = [p for p in network.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    if schedule.optimizer == "soap":
        return pytorch_optimizer.SOAP(groups, precondition_frequency=20, max_precondition_dim=512)
    if schedule.optimizer == "lamb":
        return pytorch_optimizer.Lamb(groups)
    return torch.optim.AdamW(groups, fused=parameters[0].is_cuda or None)
