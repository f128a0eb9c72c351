"""Supervised ART-I (`memory="tags"`) and Supervised ART-II (`memory="stacks"`)."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from sklearn.utils import check_random_state

from artchip.errors import InputError
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.checks import check_params, starting_over
from artchip.model.estimators.classifier import Classifier
from artchip.model.estimators.manual import with_parameters
from artchip.model.holdout import Rows
from artchip.model.labels import Labels
from artchip.progress import Progress, silent

if TYPE_CHECKING:
    from artchip.model.budget.trim import Logic


@with_parameters()
class SupervisedART(Classifier, BoxEstimator):
    """A classifier whose nodes are labelled boxes, and which learns exactly as the chip does.

    >>> clf = SupervisedART().fit([[10, 12], [12, 10], [200, 90]], ["wood", "wood", "sand"])
    >>> clf.predict([[11, 11]]).tolist()
    ['wood']

    docs/python.md lists the fitted attributes.
    """

    KIND = "SupervisedART"

    def __init__(
        self,
        vigilance: float | str = "auto",
        beta: float = 1.0,
        alpha: float | None = None,
        dynamics: str = "flying",
        memory: str = "tags",
        commit: str = "fast",
        choice: str = "weber",
        arithmetic: str = "fixed",
        bits: int = 8,
        frac_bits: int | None = None,
        capacity: int | None = None,
        stack_depth: int | list[int] | None = None,
        input_range: Any = "auto",
        budget: int | None = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        unfamiliar: float = 0.05,
    ) -> None:
        self.vigilance = vigilance
        self.beta = beta
        self.alpha = alpha
        self.dynamics = dynamics
        self.memory = memory
        self.commit = commit
        self.choice = choice
        self.arithmetic = arithmetic
        self.bits = bits
        self.frac_bits = frac_bits
        self.capacity = capacity
        self.stack_depth = stack_depth
        self.input_range = input_range
        self.budget = budget
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.unfamiliar = unfamiliar

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        effort: float = 1.0,
        logic: "Logic | None" = None,
        progress: Progress = silent,
    ) -> Self:
        """Forget everything and learn these rows.

        Rows with one value in `groups` are held out together when settings are chosen. `effort`
        scales the steps of a budgeted fit, and `logic` trims it, as `WithinLuts` asks.
        """
        check_params(effort=effort)
        if self.budget is None:
            if logic:
                raise InputError("only a budgeted fit can be trimmed; give a budget")
            return super().fit(X, y, groups, progress=progress)
        with starting_over(self):
            self._place_boxes(self._start(X, y, groups, whole=True)[0], effort, logic, progress)
        return self

    def _place_boxes(
        self, rows: Rows, effort: float, logic: "Logic | None", progress: Progress
    ) -> None:
        # Its clustering and trees take half a second to import, which other models are spared.
        from artchip.model.budget.fit import Budget

        state, setup = self._state, self._state.setup
        seed = int(check_random_state(self.random_state).randint(1 << 31))
        budget = Budget.of(
            setup.format, setup.rules, setup.params["budget"], setup.limits, rows, seed, effort
        )
        placed = budget.fit(rows, logic, progress)
        tuned = self.vigilance == "auto" and not setup.lifelong
        self._state = replace(
            state,
            network=state.network.holding(placed.weights, placed.tags),
            vigilance=placed.vigilance if tuned else state.vigilance,
        )
        self._calibrate([placed.distances])
        self._confirm(Labels(), placed.tags)
