"""Supervised ART-I over any clusterer: the thesis' claim that its tags suit every ART network."""

from typing import Any, Self

import msgspec
import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.art1 import ART1
from artchip.model.estimators.checks import starting_over
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.manual import with_parameters
from artchip.model.family.art2 import ART2, ART2Rule
from artchip.model.family.art3 import ART3, ART3Rule
from artchip.model.family.base import FloatEstimator
from artchip.model.family.gaussian import GaussianART, TaggedGaussianRule
from artchip.model.family.overlap import BinaryRule, FuzzyRule
from artchip.model.family.rule import Keys, Rule
from artchip.model.io import schema
from artchip.model.labels import Labels, sort_labels
from artchip.model.samples import check_labels

_RULES: dict[Any, type[Rule]] = {
    GaussianART: TaggedGaussianRule,
    ART2: ART2Rule,
    ART3: ART3Rule,
    FuzzyART: FuzzyRule,
    ART1: BinaryRule,
}


@with_parameters(
    module="The clusterer whose rule and arguments to learn by, with its epochs and order: a "
    "GaussianART, ART2, ART3, FuzzyART or ART1. It is not changed. None is GaussianART()."
)
class TaggedART(ClassifierMixin, FloatEstimator):
    """A classifier made by giving each node of a clusterer a class, in floating point.

    While it learns, a winner of the wrong class raises vigilance just past its own match.

    >>> clf = TaggedART(GaussianART()).fit([[1, 2], [2, 1], [20, 9]], ["wood", "wood", "sand"])
    >>> clf.predict([[1, 1]]).tolist()
    ['wood']
    """

    KIND = "TaggedART"

    _labels: Labels

    def __init__(self, module: Any = None) -> None:
        self.module = module

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = isinstance(self.module, ART2 | ART3)
        # scikit-learn's blobs differ in neither direction nor bits.
        tags.classifier_tags.poor_score = isinstance(self.module, ART1 | ART2 | ART3)
        return tags

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        return sort_labels(self._labels.present)

    @property
    def node_labels_(self) -> np.ndarray:
        """Each node's class."""
        count = self.n_nodes_
        return self._labels.take(self._nodes.tags[:count])

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything and learn these rows."""
        return self._first(X, y, None, whole=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One more pass, in the order given.

        A class may arrive at any time; `classes` only lists it early in `classes_`.
        """
        if not self.__sklearn_is_fitted__():
            return self._first(X, y, classes, whole=False)
        self._sync()
        samples = self._rule.encode(self._rows(X))
        self._labels, tags = _tags(self._labels, y, len(samples), classes)
        self._rule.learn(self._nodes, samples, tags)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row's winning node."""
        samples = self._samples(X)
        return self._labels.take(self._nodes.tags[self._rule.classify(self._nodes, samples)])

    def to_record(self) -> schema.NetworkRecord:
        record, module = super().to_record(), self.module
        if module is not None:
            module = schema.Recipe(kind=module.KIND, params=module.get_params())
        return msgspec.structs.replace(
            record,
            params={"module": module},
            labels=schema.LabelTable.of(self._labels),
            codes=self._nodes.tags[: self.n_nodes_],
        )

    def restore(self, record: schema.NetworkRecord) -> Self:
        if self.module is not None:
            self.module = msgspec.convert(self.module, schema.Recipe).estimator(*_RULES)
        super().restore(record)
        if record.labels is None or record.codes is None or len(record.codes) != self.n_nodes_:
            raise InputError("a TaggedART needs labels, and an entry in codes for each node")
        self._labels = record.labels.read()
        if not np.isin(record.codes, self._labels.tags).all():
            raise InputError("a node's tag has no label")
        self._nodes.tags[:] = record.codes
        return self

    def _first(self, X: Any, y: Any, classes: Any, whole: bool) -> Self:
        with starting_over(self):
            X = self._rows(X, first=True)
            self._labels, tags = _tags(Labels(), y, len(X), classes)
            self._start(X, tags, whole)
        return self

    def _module(self) -> tuple[type[Rule], Keys]:
        module = GaussianART() if self.module is None else self.module
        for kind, rule in _RULES.items():
            if isinstance(module, kind):
                return rule, module.get_params()
        names = ", ".join(f"{kind.KIND}()" for kind in _RULES)
        raise InputError(f"module must be one of {names}, not {module!r:.60}")


def _tags(labels: Labels, y: Any, rows: int, classes: Any) -> tuple[Labels, np.ndarray]:
    """`labels` with every new class entered, and `y`'s tags."""
    labels, tags = labels.assign(check_labels(y, rows))
    return labels if classes is None else labels.assign(classes)[0], tags
