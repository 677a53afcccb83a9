"""The scene models behind a `model` setting, and the choice between them from the scene itself."""

from collections.abc import Sequence

import numpy as np

from cloudattention_core.perception.segmenter import Segmenter
from cloudattention_core.preprocessing.orientation import Orientation
from cloudattention_core.preprocessing.scan import Scan
from cloudattention_core.preprocessing.validation import measure_radius
from cloudattention_core.spec.card import NO_LABEL, Domain, LabelClass
from cloudattention_core.spec.terms import is_restricted

_AUTOMATIC_MODELS = {"auto": ("outdoor", "indoor"), "auto_open": ("outdoor_open", "indoor_open")}
_MAX_BUILDING_RADIUS_M = 80.0
_LABEL_OFFSET = 1000  # between the data sets' ids of two models, which `.label` files hold
_CHECK_PERIOD_SCANS = 4
_SWITCH_SCANS = 4  # in a row, that must contradict the current domain
_SWITCH_PROBABILITY = 0.75


def list_model_names(model: str) -> tuple[str, ...]:
    return _AUTOMATIC_MODELS.get(model, (model,))


class SceneModels:
    """Immutable once loaded, so that any number of pipelines may share it."""

    def __init__(self, model: str, device: str = "auto", threads: int | None = None) -> None:
        self.segmenters = tuple(
            Segmenter.load(name, device, threads) for name in list_model_names(model)
        )
        by_name: dict[str, LabelClass] = {}
        for index, segmenter in enumerate(self.segmenters):
            for entry in segmenter.spec.classes:
                labels = tuple(label + index * _LABEL_OFFSET for label in entry.labels)
                by_name.setdefault(entry.name, entry.model_copy(update={"labels": labels}))
        self.classes = tuple(by_name.values())  # one table of ids, whichever model runs
        for segmenter in self.segmenters:
            segmenter.adopt_class_table(self.classes)
        self._domain_model = _load_domain_model(self.segmenters)

    @property
    def fixed_segmenter(self) -> Segmenter | None:
        """The model, unless it depends on the scan."""
        return self.segmenters[0] if len(self.segmenters) == 1 else None

    def estimate_domain(self, scan: Scan, orientation: Orientation) -> tuple[Domain | None, float]:
        """The likelier domain and its probability; None if no model here depends on it."""
        if self._domain_model is None or not len(scan.return_indices):
            return None, 0.0
        if measure_radius(scan) > _MAX_BUILDING_RADIUS_M:
            return "outdoor", 1.0
        upright = Orientation(orientation.rotation)  # it learned from scans without a robot's base
        result = self._domain_model.segment(Scan(scan.sampled_returns), upright)
        is_indoor = result.class_id == self._domain_model.class_names.index("indoor")
        probabilities = np.where(is_indoor, result.probability, 1 - result.probability)
        indoor = float(probabilities[result.class_id != NO_LABEL].mean())
        return ("indoor", indoor) if indoor > 0.5 else ("outdoor", 1 - indoor)

    def get_segmenter(self, domain: Domain | None) -> Segmenter:
        return next((s for s in self.segmenters if s.spec.domain == domain), self.segmenters[0])

    def select(self, scan: Scan, orientation: Orientation) -> Segmenter:
        """The model for a scan on its own."""
        return self.fixed_segmenter or self.get_segmenter(
            self.estimate_domain(scan, orientation)[0]
        )


def _load_domain_model(segmenters: Sequence[Segmenter]) -> Segmenter | None:
    """It labels a scan's sample as indoor or outdoor, and adds no restriction to their terms."""
    if not any(segmenter.spec.domain for segmenter in segmenters):
        return None
    credits = [credit for segmenter in segmenters for credit in segmenter.card.training_data]
    name = "domain" if any(map(is_restricted, credits)) else "domain_open"
    return Segmenter.load(name, "cpu", threads=1)


class DomainFilter:
    """Follows a robot through a door, and ignores a few odd scans. This is state of one sensor."""

    def __init__(self) -> None:
        self.domain: Domain | None = None
        self._scan_count = 0
        self._contradiction_count = 0

    def update(self, models: SceneModels, scan: Scan, orientation: Orientation) -> Domain | None:
        self._scan_count += 1
        is_settled = (
            self.domain and not self._contradiction_count and self._scan_count > _SWITCH_SCANS
        )
        if is_settled and self._scan_count % _CHECK_PERIOD_SCANS:
            return self.domain
        domain, probability = models.estimate_domain(scan, orientation)
        contradicts = domain != self.domain and probability > _SWITCH_PROBABILITY
        self._contradiction_count = self._contradiction_count + 1 if contradicts else 0
        if self.domain is None or self._contradiction_count >= _SWITCH_SCANS:
            self.domain = domain
            self._contradiction_count = 0
        return self.domain
