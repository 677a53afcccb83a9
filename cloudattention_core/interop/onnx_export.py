"""Write a network as one ONNX file, with a free batch size and its card in the metadata."""

import json
import logging
import warnings
from pathlib import Path

import torch

from cloudattention_core.interop.network import load_network
from cloudattention_core.model.checkpoint import read_checkpoint
from cloudattention_core.spec.terms import describe_terms

_OPSET = 18
_EXAMPLE_BATCH = 2  # torch.export would take a size of 1 for a constant


def export_onnx(model: str | Path, path: Path) -> list[str]:
    """Returns the names of the inputs."""
    card, _ = read_checkpoint(model)
    spec = card.model
    network = load_network(model)
    shape = _EXAMPLE_BATCH, spec.block_points
    inputs = network.build_inputs(torch.rand(*shape, 3), torch.zeros(*shape, spec.channels))
    batch = {0: torch.export.Dim("batch")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists torchvision's absent ops
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of PyTorch's own internals
        program = torch.onnx.export(
            network,
            inputs,
            input_names=network.input_names,
            output_names=["logits"],
            dynamic_shapes=(batch, batch, (batch,) * (len(inputs) - 2)),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    keys = {"name", "color", "role", "category"}
    classes = [{"id": i, **entry.model_dump(include=keys)} for i, entry in enumerate(spec.classes)]
    program.model.metadata_props.update(
        task=spec.task,
        classes=json.dumps(classes),
        terms=describe_terms(card.training_data),
        card=card.model_dump_json(exclude={"recipe"}),
    )
    program.save(path, external_data=False)
    return network.input_names
