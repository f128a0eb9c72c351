"""What a model remembers of the file that it was trained on."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from artchip.errors import InputError


@dataclass(frozen=True)
class Schema:
    features: list[str]  # the columns or bands that the model reads, in its order
    columns: list[str]  # all that the file had
    named: bool  # False where the file gave no names, so that only places can be matched
    target: str | None = None
    class_names: dict[str, str] = field(default_factory=dict)  # by label, for numbered classes
    tabular: bool = False

    def store(self, model: Any) -> None:
        model.metadata_ = {**model.metadata_, "data": asdict(self)}
        if self.tabular and self.named:
            # As if fitted on a data frame, so that Python checks a frame's columns too.
            model.feature_names_in_ = np.array(self.features, object)

    @classmethod
    def of(cls, model: Any) -> "Schema":
        """The stored schema or, for a model fitted in Python, what it knows of its features."""
        stored = model.metadata_.get("data")
        if stored is None:
            names = [str(name) for name in getattr(model, "feature_names_in_", [])]
            features = names or [f"column {n + 1}" for n in range(model.n_features_in_)]
            return cls(features, features, bool(names), tabular=True)
        try:
            schema = cls(**stored)
            texts = [*schema.columns, schema.target or "", *schema.class_names.values()]
            sound = (
                all(isinstance(text, str) for text in texts)
                and set(schema.features) <= set(schema.columns)
                and len(schema.features) == model.n_features_in_
            )
        except (TypeError, AttributeError):
            sound = False
        if not sound:
            raise InputError("the model's record of its columns is damaged; train it again")
        return schema

    def name(self, label: object) -> str:
        return self.class_names.get(str(label), str(label))

    def by_place(self, names: list[str]) -> list[str] | None:
        """Which of another file's columns or bands are the features, going by their number."""
        unlabelled = [column for column in self.columns if column != self.target]
        for layout in (self.columns, unlabelled, self.features):
            if len(layout) == len(names):
                places = dict(zip(layout, names, strict=True))
                return [places[feature] for feature in self.features]
        return None
