"""The stream of training samples. Draw n is the same in any process, at any time."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from cloudattention_core.errors import InputError
from cloudattention_core.geometry.voxels import voxelize
from cloudattention_core.preprocessing.ground_plane import fit_ground_plane
from cloudattention_core.preprocessing.network_input import build_scene_input, build_shape_input
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.simulation.library import Library, load_library
from cloudattention_core.simulation.views import simulate_view
from cloudattention_core.spec.card import NO_LABEL
from cloudattention_core.training.augmentation.mix import LabeledInput, mix_samples
from cloudattention_core.training.augmentation.paste import ObjectBank
from cloudattention_core.training.augmentation.raycast_objects import insert_raycast_objects
from cloudattention_core.training.augmentation.room_people import PeopleInserter
from cloudattention_core.training.augmentation.transforms import (
    crop_height,
    draw_linear_transform,
    move_to_viewpoint,
    perturb_sensor,
    select_sensor_view,
    truncate_class,
    warp_sample,
)
from cloudattention_core.training.data.dataset import Dataset
from cloudattention_core.training.data.sample import LOW_BACKGROUND_ID, UNKNOWN_ID, Sample
from cloudattention_core.training.recipe import SYNTHETIC_LAYOUTS, Recipe

_BANK_SCANS = 150  # searched for objects to paste
_PEOPLE_SCANS = 1000  # searched for people to insert
_SENSOR_CENTERED_LAYOUTS = ("semantickitti", "boxes", "nyu")
_MAX_BLOCKS = 64  # from one draw, so that a large map cannot fill the memory


class Sampler:
    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        supplements: Sequence[tuple[Dataset, float]] = (),
        library: Library | None = None,
        has_teacher: bool = False,
    ) -> None:
        self._unknown_id = UNKNOWN_ID if has_teacher else NO_LABEL
        self._library = (library or load_library()).select_split(is_held_out=False)
        self._dataset = dataset
        self._recipe = recipe
        self._supplements = [supplement for supplement, _ in supplements]
        self._supplement_bounds = np.cumsum([share for _, share in supplements])
        self._ground_ids = recipe.model.get_ids_with_role("ground")
        if "boxes" in recipe.layouts:
            self._ground_ids.append(LOW_BACKGROUND_ID)
        sizes = Counter(item.group for item in dataset.items)
        balance, factors = recipe.data.balance_groups, recipe.data.group_weights
        weights = np.array(
            [factors.get(item.group, 1) / sizes[item.group] ** balance for item in dataset.items]
        )
        self._probabilities = weights / weights.sum()
        self._epoch_order = functools.lru_cache(2)(self._shuffle_epoch)
        self._bank = None
        if recipe.data.pasted_objects:
            self._bank = ObjectBank(self._list_samples(_BANK_SCANS), recipe.model, self._ground_ids)
        self._people = None
        if recipe.data.inserted_people:
            samples = (sample for _, sample in self._list_samples(_PEOPLE_SCANS))
            self._people = PeopleInserter(samples, recipe.model, self._library)

    def _list_samples(self, limit: int) -> Iterator[tuple[str, Sample]]:
        """Up to `limit` evenly spaced samples of each real data set, with their groups."""
        for dataset in (self._dataset, *self._supplements):
            if dataset.layout in SYNTHETIC_LAYOUTS:
                continue
            for index in range(0, len(dataset), len(dataset) // limit + 1):
                yield dataset.items[index].group, self._load_usable(dataset, index)

    def draw_blocks(self, draw: int) -> tuple[np.ndarray, np.ndarray]:
        """One draw's blocks [B, N, 3 + channels], and their points' class ids [B, N]."""
        rng = np.random.default_rng([self._recipe.training.seed, 1, draw])
        epoch, position = divmod(draw, len(self._dataset))
        samples = [self._load_augmented(self._epoch_order(epoch)[position], rng)]
        if rng.random() < self._recipe.augmentation.mix:
            other = self._load_augmented(rng.choice(self._epoch_order(epoch)), rng)
            samples = mix_samples(samples[0], other, rng, self._recipe.model)
        blocks, labels = [], []
        for cloud, label in samples:
            selected = rng.permutation(len(cloud.blocks.owned))[:_MAX_BLOCKS]
            blocks.append(cloud.gather_blocks(selected))
            labels.append(label[cloud.blocks.members[selected]])
        return np.concatenate(blocks), np.concatenate(labels)

    def _load_augmented(self, index: int, rng: Generator) -> LabeledInput:
        """That sample of the data set or, at random, a supplement's or a simulated one."""
        if rng.random() < self._recipe.data.simulated_share:
            seed = int(rng.integers(10**6, 10**12))  # no seed of a demo or a test
            scan, label = simulate_view("outdoor", seed, self._library)
            label = self._dataset.to_class_ids(label & 0xFFFF)
            return self._augment_scene(Sample(scan, label), rng, is_real=False)
        dataset, index = self._choose_source(index, rng)
        sample = self._load_usable(dataset, index)
        if self._recipe.model.task != "scene":
            return self._augment_shape(sample, rng)
        if dataset.layout in SYNTHETIC_LAYOUTS:
            return self._augment_scene(sample, rng, is_real=False)
        return self._augment_scene(self._vary_view(sample, dataset, rng), rng, is_real=True)

    def _vary_view(self, sample: Sample, dataset: Dataset, rng: Generator) -> Sample:
        """Choose a sensor's position in a whole room, and ray-cast objects into a LiDAR scan."""
        data, views = self._recipe.data, self._recipe.augmentation
        needs_viewpoint = views.depth_camera or views.room_lidar or data.inserted_people
        if needs_viewpoint and dataset.layout not in _SENSOR_CENTERED_LAYOUTS:
            sample = select_sensor_view(move_to_viewpoint(sample, rng), rng, views)
        if count := int(rng.integers(data.simulated_objects + 1)):
            sample = insert_raycast_objects(
                sample, rng, self._library, count, self._ground_ids, dataset.to_class_ids
            )
        return sample

    def _choose_source(self, index: int, rng: Generator) -> tuple[Dataset, int]:
        """Sample `index` of the data set or, by their shares, a random sample of a supplement."""
        if self._supplements:
            choice = int(np.searchsorted(self._supplement_bounds, rng.random()))
            if choice < len(self._supplements):
                supplement = self._supplements[choice]
                return supplement, int(rng.integers(len(supplement)))
        return self._dataset, index

    def _shuffle_epoch(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng([self._recipe.training.seed, 0, epoch])
        size = len(self._dataset)
        if self._recipe.data.balance_groups or self._recipe.data.group_weights:
            return rng.choice(size, size, p=self._probabilities)
        return rng.permutation(size)

    def _load_usable(self, dataset: Dataset, index: int) -> Sample:
        """A sample's usable points."""
        sample = dataset[index]
        usable = (
            sample.scan.return_indices
            if self._recipe.model.task == "scene"
            else sample.scan.find_finite()
        )
        if not len(usable):
            raise InputError(f"{dataset.items[index].name} has no usable point")
        if len(usable) < len(sample.label):
            sample = sample.take(usable)
        return sample

    def _augment_scene(self, sample: Sample, rng: Generator, is_real: bool) -> LabeledInput:
        spec, settings = self._recipe.model, self._recipe.augmentation
        sample = perturb_sensor(sample, rng, settings)
        if self._bank and is_real:
            count = int(rng.integers(self._recipe.data.pasted_objects + 1))
            sample = self._bank.paste(sample, rng, count)
        if self._people and is_real and rng.random() < 0.5:
            count = int(rng.integers(1, self._recipe.data.inserted_people + 1))
            sample = self._people.insert(sample, rng, count)
        if "person" in spec.class_names and rng.random() < settings.truncate_people:
            sample = truncate_class(sample, spec.class_names.index("person"), rng)
        sample = warp_sample(sample, rng, settings.warp)
        pose = fit_ground_plane(sample.scan, Orientation(np.eye(3)), spec.voxel).pose
        if settings.crop_height and rng.random() < settings.crop_height:
            sample = crop_height(sample, pose, rng)
        perturbation = np.eye(4)
        perturbation[:3, :3] = draw_linear_transform(rng, settings)
        perturbation[2, 3] = rng.normal(0, 0.25 * spec.voxel)  # the ground is never found exactly
        voxels = voxelize(sample.scan.xyz, perturbation @ pose, spec.voxel)
        cloud = build_scene_input(sample.scan, voxels, spec)
        voxel_of = cloud.find_point_rows(voxels)
        label = np.full(len(cloud.xyz) + 1, self._unknown_id, np.uint8)
        # A voxel takes any one of its labels. Files may list their points class by class.
        labeled = rng.permutation(np.flatnonzero(sample.label != NO_LABEL))
        label[voxel_of[labeled]] = sample.label[labeled]
        # Scores count points, so a voxel that holds few of them is learned from less often.
        sizes = np.bincount(voxel_of + 1)[1:]
        skipped = rng.random(len(sizes)) ** 2 * self._recipe.training.full_voxel > sizes
        label[:-1][skipped] = NO_LABEL
        return cloud, label

    def _augment_shape(self, sample: Sample, rng: Generator) -> LabeledInput:
        spec, settings = self._recipe.model, self._recipe.augmentation
        sample = sample.take(rng.permutation(len(sample.label))[: spec.block_points])
        sample = warp_sample(perturb_sensor(sample, rng, settings), rng, settings.warp)
        return build_shape_input(
            sample.scan, draw_linear_transform(rng, settings), spec, sample.category
        ), sample.label
