"""Settings with the models that they name. Immutable, so one thread can hand it to another."""

from dataclasses import dataclass

from cloudattention_core.errors import InputError
from cloudattention_core.perception.classifier import Classifier
from cloudattention_core.pipeline.settings import StreamSettings
from cloudattention_core.settings import find_closest_name
from cloudattention_core.state.model_selection import SceneModels


@dataclass(frozen=True)
class Configuration:
    settings: StreamSettings
    models: SceneModels
    classifier: Classifier | None

    @classmethod
    def load(
        cls, settings: StreamSettings, previous: "Configuration | None" = None
    ) -> "Configuration":
        """Reuses the models of `previous` that still apply. Raises InputError for a bad setting."""
        hardware = settings.device, settings.threads
        if previous and (previous.settings.device, previous.settings.threads) != hardware:
            previous = None
        if previous and previous.settings.model == settings.model:
            models = previous.models
        else:
            models = SceneModels(settings.model, *hardware)
        shape_model = settings.objects.classifier
        if previous and previous.settings.objects.classifier == shape_model:
            classifier = previous.classifier
        else:
            classifier = Classifier.load(shape_model, *hardware) if shape_model else None
        names = [entry.name for entry in models.classes]
        if unknown := settings.obstacles.find_unknown_class(names):
            closest = find_closest_name(unknown, ["ground", *names])
            raise InputError(f"obstacles.classes: no class '{unknown}'; did you mean '{closest}'?")
        ground_names = [entry.name for entry in models.classes if entry.role == "ground"]
        if unknown := settings.costmap.find_unknown_class(ground_names):
            raise InputError(
                f"costmap.costs: '{unknown}' is no ground class; try {', '.join(ground_names)}"
            )
        return cls(settings, models, classifier)
