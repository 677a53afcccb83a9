"""Augmentation and sampling."""

import numpy as np
import pytest
import torch

from cloudattention_core.model.network import CloudAttention
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.simulation.library import load_library
from cloudattention_core.spec.architecture import Architecture
from cloudattention_core.training.augmentation.paste import ObjectBank
from cloudattention_core.training.augmentation.raycast_objects import insert_raycast_objects
from cloudattention_core.training.augmentation.room_people import PeopleInserter
from cloudattention_core.training.augmentation.transforms import (
    crop_height,
    draw_linear_transform,
    estimate_beam_indices,
    perturb_sensor,
    select_sensor_view,
    truncate_class,
)
from cloudattention_core.training.data.batch_loader import Batch
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.sample import Item, Sample
from cloudattention_core.training.data.sampler import Sampler
from cloudattention_core.training.recipe import Augmentation
from cloudattention_core.training.recipe_file import load_recipe
from support import datasets
from support.scenes import GROUND, make_pose, scan_room

PERSON = 6


def create_dataset(recipe, *samples):
    items = [Item(str(i), "", (), lambda s=s: s, is_cached=False) for i, s in enumerate(samples)]
    return Dataset(items, recipe)


def load_plain_recipe(model, **augmentation):
    return load_recipe(model, ["data.inserted_people=0"]).model_copy(
        update={"augmentation": Augmentation(**augmentation)}
    )


@pytest.fixture
def streets(sweep):
    raw = Sample(Scan(sweep.xyz, sweep.intensity), sweep.label & 0xFFFF)
    return create_dataset(load_recipe("outdoor"), raw)


def test_beams_are_numbered_by_the_azimuths_wraps():
    np.testing.assert_array_equal(
        estimate_beam_indices(scan_room().xyz), np.repeat(np.arange(64), 600)
    )


@pytest.mark.parametrize(
    "change", ["drop_beams", "crop_view", "thin", "depth_camera", "room_lidar"]
)
def test_points_are_removed_with_their_labels(change):
    xyz = scan_room().xyz
    transform = select_sensor_view if change in ("depth_camera", "room_lidar") else perturb_sensor
    after = transform(
        Sample(Scan(xyz), np.arange(len(xyz))),
        np.random.default_rng(0),
        Augmentation(**{change: 1}),
    )
    assert 0 < len(after.label) < len(xyz)
    np.testing.assert_allclose(after.scan.xyz, xyz[after.label], atol=0.3)


def test_truncation_cuts_only_the_upper_part_of_one_class():
    angles, heights = np.meshgrid(np.arange(12) / 2, np.linspace(0, 1.8, 37))
    xyz = np.column_stack([5 * np.cos(angles.ravel()), 5 * np.sin(angles.ravel()), heights.ravel()])
    before = Sample(Scan(np.concatenate([xyz, 2 * xyz])), np.repeat([PERSON, 3], len(xyz)))
    after = truncate_class(before, PERSON, np.random.default_rng(0))
    person_heights = after.scan.xyz[after.label == PERSON, 2]
    assert np.sum(after.label == 3) == len(xyz)
    assert np.sum(person_heights < 0.69) == np.sum(heights < 0.69)
    assert np.sum(person_heights > 1.3) < 0.6 * np.sum(heights > 1.3)


def test_sweep_errors_are_small_and_change_only_heights_and_intensities(streets):
    before = streets[0]
    after = perturb_sensor(before, np.random.default_rng(0), Augmentation(sweep_errors=1))
    shift = np.abs(after.scan.xyz - before.scan.xyz).max(axis=0)
    assert shift[0] == shift[1] == 0 < shift[2] < 0.3
    np.testing.assert_array_equal(after.label, before.label)


def test_pasted_objects_stand_on_the_ground(streets):
    sample, size = streets[0], len(streets[0].label)
    bank = ObjectBank([("street", sample)], load_recipe("outdoor").model, [0, 1, 2])
    pasted = bank.paste(sample, np.random.default_rng(0), 30)
    people = pasted.scan.xyz[size:][pasted.label[size:] == PERSON]
    assert len(people) > 50
    assert people[:, 2].min() > -1.9
    assert people[:, 2].max() < 0.8


def test_raycast_objects_shorten_the_scans_own_rays_and_leave_the_rest(streets):
    before = streets[0]
    after = insert_raycast_objects(
        before, np.random.default_rng(0), load_library(), 30, [0, 1, 2], streets.to_class_ids
    )
    is_hit = (after.scan.xyz != before.scan.xyz).any(axis=1)
    old, new = before.scan.xyz[is_hit], after.scan.xyz[is_hit]
    ratio = np.linalg.norm(new, axis=1) / np.linalg.norm(old, axis=1)
    np.testing.assert_allclose(new, old * ratio[:, None], atol=1e-3)
    np.testing.assert_array_equal(after.label[~is_hit], before.label[~is_hit])
    people = new[after.label[is_hit] == PERSON]
    assert np.median(ratio) < 1
    assert len(people) > 50
    assert np.abs(people[:, 2] + 0.7).max() < 1.3


def test_a_voxels_label_does_not_follow_the_order_of_its_points():
    xyz = scan_room().xyz
    twice = Sample(Scan(np.tile(xyz, (2, 1))), np.repeat([2, 11], len(xyz)))
    recipe = load_plain_recipe("indoor")
    _, labels = Sampler(create_dataset(recipe, twice), recipe).draw_blocks(0)
    assert (labels == 11).mean() == pytest.approx(0.5, abs=0.03)


def test_mixed_samples_exchange_points_with_their_features_and_labels():
    xyz, recipe = scan_room().xyz, load_plain_recipe("indoor", mix=1)
    colored = Scan(xyz, rgb=np.float32(np.abs(xyz) * 30))
    rooms = Sample(Scan(xyz), np.full(len(xyz), 2)), Sample(colored, np.full(len(xyz), 11))
    sampler = Sampler(create_dataset(recipe, *rooms), recipe)
    blocks, labels = map(np.concatenate, zip(*map(sampler.draw_blocks, range(6)), strict=True))
    np.testing.assert_array_equal(blocks[..., -1] == 1, labels == 11)  # the flag for color
    assert np.ptp(labels, axis=1).any()


def test_people_inserted_into_a_room_stand_on_its_floor_and_occlude_it():
    sweep = scan_room()
    spec = load_recipe("indoor").model
    spec = spec.model_copy(
        update={"classes": (*spec.classes[:2], load_recipe("outdoor").model.classes[PERSON])}
    )
    before = Sample(Scan(sweep.xyz), (sweep.label == GROUND).astype(np.uint8))
    after = PeopleInserter([], spec, load_library()).insert(before, np.random.default_rng(0), 5)
    is_person = after.label == 2
    assert is_person.sum() > 300
    assert after.scan.xyz[is_person, 2].min() == pytest.approx(-1.2, abs=0.15)
    shortening = np.linalg.norm(before.scan.xyz, axis=1) - np.linalg.norm(after.scan.xyz, axis=1)
    np.testing.assert_array_equal(shortening > 1e-4, is_person)


def test_cropping_by_height_keeps_the_low_points(streets):
    cropped = crop_height(streets[0], make_pose(1.73), np.random.default_rng(0))
    is_near = np.linalg.norm(cropped.scan.xyz, axis=1) < 10
    assert (cropped.label == 0).sum() == (streets[0].label == 0).sum()
    assert cropped.scan.xyz[is_near, 2].max() < 0


def test_a_rotated_batch_has_the_neighbor_indices_that_a_new_search_finds():
    network = CloudAttention(Architecture(stages=datasets.STAGES), 1, 2, per_point=True)
    blocks = torch.rand(2, 200, 4, generator=torch.Generator().manual_seed(0))
    batch = Batch(blocks, blocks[..., 0], network.build_levels(blocks[..., :3])).rotate(
        torch.tensor([1.0, 2.0])
    )
    torch.testing.assert_close(
        batch.levels, network.build_levels(batch.blocks[..., :3]), atol=1e-3, rtol=0
    )


def test_keep_square_leaves_that_fraction_of_shapes_square_to_the_axes():
    rng = np.random.default_rng(0)
    settings = Augmentation(keep_square=0.5, tilt=3, lay_down=0.4)
    matrices = np.array([draw_linear_transform(rng, settings) for _ in range(400)])
    is_square = (np.abs(matrices) > 1e-9).sum(axis=(1, 2)) == 3
    assert is_square.mean() == pytest.approx(0.5, abs=0.08)
