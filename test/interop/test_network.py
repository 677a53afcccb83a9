import re
from pathlib import Path

import numpy as np
import pytest
import torch

from cloudattention_core import Classifier, InputError, PartSegmenter, Segmenter
from cloudattention_core.interop.inputs import prepare_inputs
from cloudattention_core.interop.network import load_network

SHAPE = np.random.default_rng(0).random((3000, 3)) * (4, 2, 1.4)


def label_points(network, inputs):
    with torch.no_grad():
        return network(*inputs.tensors).argmax(dim=1).flatten()[inputs.output_index].numpy()


@pytest.mark.parametrize("model", ["outdoor", "indoor"])
def test_a_scene_gets_the_segmenters_labels(model, sweep):
    xyz = sweep.xyz[np.linalg.norm(sweep.xyz, axis=1) < 12]
    xyz[7] = np.nan
    network = load_network(model)
    inputs = prepare_inputs(network, xyz)
    expected = Segmenter.load(model, "cpu")(xyz).class_id
    assert inputs.output_index[7] == -1
    assert np.mean(label_points(network, inputs) == expected) > 0.998


def test_a_shape_gets_the_classifiers_class_and_its_parts():
    network = load_network("shapes")
    logits = network(*prepare_inputs(network, SHAPE).tensors)
    assert logits.argmax(dim=1).tolist() == [Classifier.load("shapes", "cpu")(SHAPE).class_id]
    network = load_network("parts")
    labels = label_points(network, prepare_inputs(network, SHAPE, category="table"))
    assert np.mean(labels == PartSegmenter.load("parts", "cpu")(SHAPE, "table").class_id) > 0.998


def test_each_blocks_point_names_a_point_of_its_own_voxel(sweep):
    inputs = prepare_inputs(load_network("outdoor"), sweep.xyz)
    representatives = inputs.point_index.flatten()[inputs.output_index]
    assert np.abs(sweep.xyz[representatives] - sweep.xyz).max() < 0.7


def test_an_exported_program_follows_its_inputs():
    network = load_network("shapes")
    first, second = (prepare_inputs(network, xyz).tensors for xyz in (SHAPE, SHAPE[:, ::-1]))
    program = torch.export.export(network, first)
    torch.testing.assert_close(program.module()(*second), network(*second))


def test_gradients_reach_the_coordinates():
    network = load_network("shapes", class_count=3, pretrained=False)
    xyz = torch.rand(2, 500, 3, requires_grad=True)
    network(*network.build_inputs(xyz, torch.zeros(2, 500, 3))).sum().backward()
    assert xyz.grad.any()


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="384 or more"):
        load_network("shapes").build_inputs(torch.rand(1, 10, 3), torch.rand(1, 10, 3))


def test_the_documented_training_loop_learns():
    page = (Path(__file__).parents[2] / "docs/research.md").read_text()
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    assert len(example.splitlines()) <= 30
    namespace = {}
    exec(example, namespace)
    assert namespace["accuracy"] > 0.9
