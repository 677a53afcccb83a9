import json
from pathlib import Path

import numpy as np
import pytest
import torch

from cloudattention_core.interop.inputs import prepare_inputs
from cloudattention_core.interop.network import load_network
from support.commands import run_command

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.mark.parametrize("model", ["outdoor", "shapes", "parts"])
def test_onnx_runtime_gives_the_same_labels_for_any_batch_size(tmp_path, sweep, model):
    path = tmp_path / "model.onnx"
    assert run_command(f"export {model} -o {path}") == 0
    assert str(Path(__file__).parents[2]).encode() not in path.read_bytes()
    session = onnxruntime.InferenceSession(path)
    network = load_network(model)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert tuple(entry["name"] for entry in classes) == network.spec.class_names

    tensors = prepare_inputs(network, sweep.xyz).tensors
    for batch_size in (1, 3):
        batch = [tensor[np.arange(batch_size) % len(tensor)] for tensor in tensors]
        arrays = dict(zip(network.input_names, (tensor.numpy() for tensor in batch), strict=True))
        [logits] = session.run(None, arrays)
        with torch.no_grad():
            expected = network(*batch).argmax(dim=1).numpy()
        assert np.mean(logits.argmax(axis=1) == expected) >= 0.999
