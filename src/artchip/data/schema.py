"""What a model remembers of the file that it was trained on."""

from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

import msgspec
import numpy as np

from artchip.data.legend import Legend, with_colours, with_values
from artchip.errors import InputError
from artchip.wording import listing


@dataclass(frozen=True)
class Units:
    """What a band's stored values meant in training, and the range that they covered."""

    scale: float
    offset: float
    low: float
    high: float


@dataclass(frozen=True)
class Schema:
    features: list[str]  # the columns or bands that the model reads, in its order
    columns: list[str]  # all that the file had
    named: bool  # False where the file gave no names, so that only places can be matched
    target: str | None = None
    class_names: dict[str, str] = field(default_factory=dict)  # by label, for numbered classes
    tabular: bool = False
    fills: list[list[float]] = field(default_factory=list)  # for each feature, or empty
    units: list[Units] = field(default_factory=list)  # likewise
    # By label. A forgotten class stays here, so that no other class takes its place in a map.
    pixel_values: dict[str, Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]] = field(
        default_factory=dict
    )
    colours: dict[str, Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{6}$")]] = field(
        default_factory=dict
    )
    # A recording's features come from these columns, and `fills` are theirs.
    channels: list[str] = field(default_factory=list)
    takes: list[str] = field(default_factory=list)  # columns whose change no window spans

    @property
    def of_channels(self) -> "Schema":
        """A recording's schema, as that of a table of time steps."""
        return replace(self, features=self.channels, channels=[])

    def store(self, model: Any) -> None:
        model.metadata_ = {**model.metadata_, "data": asdict(self._covering(model))}
        if self.tabular and self.named and not self.channels:
            # As if fitted on a data frame, so that Python checks a frame's columns too.
            model.feature_names_in_ = np.array(self.features, object)

    @classmethod
    def of(cls, model: Any) -> "Schema":
        """The stored schema or, for a model fitted in Python, what it knows of its features."""
        stored = model.metadata_.get("data")
        front_end = getattr(model, "front_end_", None)
        if stored is None and front_end:
            channels = [f"column {n + 1}" for n in range(front_end.channels)]
            own = cls(front_end.names(channels), channels, False, tabular=True, channels=channels)
            return own._covering(model)
        if stored is None:
            names = [str(name) for name in getattr(model, "feature_names_in_", [])]
            features = names or [f"column {n + 1}" for n in range(model.n_features_in_)]
            return cls(features, features, bool(names), tabular=True)._covering(model)
        damaged = InputError("the model's record of its columns is damaged; train it again")
        try:
            schema = msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise damaged from error
        read = schema.channels if front_end else schema.features
        sizes = {len(read), *filter(None, [len(schema.fills), len(schema.units)])}
        if (
            sizes != {front_end.channels if front_end else model.n_features_in_}
            or len(schema.features) != model.n_features_in_
            or not {*read, *schema.takes} <= set(schema.columns)
        ):
            raise damaged
        return schema._covering(model)

    def _covering(self, model: Any) -> "Schema":
        """With a pixel value and a colour for each of the model's classes."""
        classes = getattr(model, "classes_", np.array([])).tolist()
        if self.pixel_values and classes:
            # In order of arrival, so that one more class taught from Python moves no other.
            tagged = getattr(model, "code_labels_", model.classes_).tolist()
            classes = [label for label in tagged if label is not None]
        return replace(
            self,
            pixel_values=with_values(self.pixel_values, classes),
            colours=with_colours(self.colours, classes),
        )

    def taught(self, lesson: "Schema") -> "Schema":
        """A model's schema, with what a lesson that was read for it says of its classes."""
        return replace(self, class_names=lesson.class_names, colours=self.colours | lesson.colours)

    def name(self, label: object) -> str:
        return self.class_names.get(str(label), str(label))

    def find_class(self, text: str, classes: np.ndarray) -> Any:
        """The class that has this label or, failing that, this name."""
        for spelled in str, self.name:
            for label in classes.tolist():
                if spelled(label) == text:
                    return label
        names = listing(map(self.name, classes.tolist()), 40)
        raise InputError(f"the model has no class {text!r}; it has {names}")

    def legend(self, classes: np.ndarray) -> Legend:
        labels = classes.tolist()
        values, colours = with_values(self.pixel_values, labels), with_colours(self.colours, labels)
        return Legend(
            np.array([values[str(label)] for label in labels]),
            [self.name(label) for label in labels],
            np.array([list(bytes.fromhex(colours[str(label)])) for label in labels], np.uint8),
        )

    def by_place(self, names: list[str]) -> list[str] | None:
        """Which of another file's columns or bands are the features, going by their number."""
        unlabelled = [column for column in self.columns if column != self.target]
        for layout in (self.columns, unlabelled, self.features):
            if len(layout) == len(names):
                places = dict(zip(layout, names, strict=True))
                return [places[feature] for feature in self.features]
        return None
