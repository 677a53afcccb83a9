import numpy as np
import pytest
import safetensors.numpy

from cloudattention_core import InputError
from cloudattention_core.model.checkpoint import (
    find_checkpoint,
    list_shipped_models,
    read_checkpoint,
)
from cloudattention_core.training.recipe_file import load_recipe


@pytest.mark.parametrize(
    "name", ["indoor", "outdoor", "indoor_open", "outdoor_open", "parts", "shapes"]
)
def test_a_shipped_model_is_small_complete_and_matches_its_recipe(name, pytestconfig):
    card, weights = read_checkpoint(name)
    architecture = card.model.architecture
    assert name in list_shipped_models()
    assert find_checkpoint(name).stat().st_size < 6e6
    assert sum(array.size for array in weights.values()) < 2.8e6
    assert architecture.mst
    assert architecture.lau
    assert architecture.gau
    assert architecture.stages[-1].global_heads
    assert all(credit.authors and credit.terms for credit in card.training_data)
    assert load_recipe(name) == load_recipe(pytestconfig.rootpath / f"config/recipes/{name}.yaml")


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(find_checkpoint("parts").read_bytes()[:-9])
    with pytest.raises(InputError, match="not a CloudAttention checkpoint"):
        read_checkpoint(path)
    safetensors.numpy.save_file({"a": np.zeros(1)}, path, {"format_version": "99", "card": "{}"})
    with pytest.raises(InputError, match="needs a newer"):
        read_checkpoint(path)


@pytest.mark.parametrize("fill", [b"\0", b"\xff"], ids=["zeros", "NaN"])
@pytest.mark.parametrize("has_checksum", [True, False])
def test_corrupt_weights_are_refused(tmp_path, fill, has_checksum):
    data = bytearray(find_checkpoint("parts").read_bytes())
    data[500_000:504_096] = fill * 4096
    (tmp_path / "model.safetensors").write_bytes(
        data if has_checksum else data.replace(b'"crc32"', b'"other"')
    )
    with pytest.raises(InputError, match="is corrupt"):
        read_checkpoint(tmp_path)
