"""From what the user asked of `train` to the estimators that it tries."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from artchip.data.samples import Samples
from artchip.errors import InputError
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.estimators.voting import VotingART
from artchip.model.rules import Dynamics
from artchip.model.sensor.front_end import FrontEnd
from artchip.model.sensor.picker import Picker
from artchip.model.sensor.picking import MOST_FEATURES
from artchip.wording import counted

_BUDGET, _NODES_A_CLASS = 256, 4  # tried where the user gives none, whichever is more
_SENSOR_BUDGET, _MOST_ON_A_BOARD = 64, 1024
_BESIDE_LUTS = "bits", "budget", "input_range", "memory", "random_state", "shuffle", "unfamiliar"


@dataclass(frozen=True)
class Candidate:
    name: str  # completes "Kept ..."
    estimator: Any  # unfitted
    last_resort: bool = False  # tried only if no other beats guessing the commonest class
    rank: int | None = None  # among those that tie, the lowest is kept; by default, its nodes


@dataclass(frozen=True)
class Menu:
    """The candidates, of which `train` keeps the best."""

    candidates: list[Candidate]
    notes: list[str] = field(default_factory=list)  # for the user


def classifier(params: dict[str, Any]) -> SupervisedART:
    """An unfitted SupervisedART, whose arguments are checked before any data is read."""
    estimator = SupervisedART(**params)
    check_params(**estimator.get_params())
    return estimator


@dataclass(frozen=True)
class Recipe:
    params: dict[str, Any]  # SupervisedART's arguments, less those that the user left open
    board: str | None = None
    voters: int = 1
    cluster: bool = False
    max_features: int = MOST_FEATURES  # of a recording
    luts: int | None = None  # that the model's frozen core may take

    def __post_init__(self) -> None:
        if self.luts is not None:
            self._check_frozen()
        network = self._network()
        calibrated = self.board or network.vigilance == "auto" or self.params.get("budget")
        calibrated = calibrated or _is_lifelong(network)
        if "unfamiliar" in self.params and (self.cluster or not calibrated):
            raise InputError(
                "under --cluster, or --vigilance with no --budget, the vigilance decides what is "
                "familiar; leave out --unfamiliar, or them"
            )

    def menu(self, samples: Samples) -> Menu:
        if self.luts is not None:
            return self._for_luts(samples, self.luts)
        if samples.windows:
            return self._for_recording(samples, samples.windows.front_end)
        network, notes = self._network(), []
        if self.board:
            notes.append(_fit_board(network, self.board, samples.X.shape[1], samples))
        if self.cluster or "vigilance" in self.params or network.budget is not None:
            return Menu([Candidate("the model", self._voting(network))], notes)
        return Menu(self._rivals(network, len(samples.classes)))

    def _check_frozen(self) -> None:
        usual = SupervisedART(choice="difference").get_params()
        others = {"board": self.board, "voters": self.voters > 1, "cluster": self.cluster}
        others |= {k: v != usual[k] for k, v in self.params.items() if k not in _BESIDE_LUTS}
        if flags := [f"--{name.replace('_', '-')}" for name, given in others.items() if given]:
            raise InputError(
                "--luts makes one classifier that does not learn, with the difference choice; "
                f"drop {' and '.join(flags)}"
            )

    def _for_luts(self, samples: Samples, luts: int) -> Menu:
        from artchip.boards.sizing.luts import WithinLuts, usable_bits  # Amaranth is slow to import

        if samples.windows:
            raise InputError("--luts does not count a front end; drop --window, or use --board")
        widths = usable_bits(samples.X, samples.y, luts, self.params.get("bits"))
        fits = (WithinLuts(classifier(self.params | {"bits": bits}), luts) for bits in widths)
        return Menu(
            [Candidate(f"{x.network.bits} bits", x, rank=at) for at, x in enumerate(fits, 1)]
        )

    def _for_recording(self, samples: Samples, front_end: FrontEnd) -> Menu:
        """One small network, since every node is scanned for every window."""
        network, notes = self._network(), []
        if self.voters > 1 or network.input_range != "auto":
            raise InputError(
                "--window makes one network with its own range; drop --voters and --input-range"
            )
        if not (self.cluster or network.budget or ("vigilance" in self.params and not self.board)):
            budget = max(_SENSOR_BUDGET, _NODES_A_CLASS * len(samples.classes))
            network.set_params(budget=min(budget, network.capacity or budget))
        if self.board:
            features = min(self.max_features, samples.X.shape[1])
            notes.append(_fit_board(network, self.board, features, samples))
        elif _is_lifelong(network) and network.budget and not network.capacity:
            network.set_params(capacity=_with_spares(network.budget))
        return Menu([Candidate("the model", Picker(network, front_end, self.max_features))], notes)

    def _network(self) -> Any:
        supervised = classifier(self.params)
        open_to_it = supervised.memory == "tags" and supervised.arithmetic == "fixed"
        chosen = self.cluster or self.params.keys() & {"dynamics", "vigilance"}
        if self.board and open_to_it and not chosen:
            supervised.set_params(dynamics=Dynamics.LIFELONG.value)  # its memory is finite
        return _clusterer(supervised) if self.cluster else supervised

    def _rivals(self, network: SupervisedART, classes: int) -> list[Candidate]:
        def budgeted(nodes: int, last_resort: bool = False) -> Candidate:
            estimator = self._voting(clone(network).set_params(budget=nodes))
            return Candidate(f"a budget of {counted(nodes, 'node')}", estimator, last_resort)

        budget = max(_BUDGET, _NODES_A_CLASS * classes)
        if network.dynamics == Dynamics.LIFELONG and network.capacity is None:
            network.set_params(capacity=budget)  # or a small budget would be all its memory
        budget = min(budget, network.capacity or budget)
        plain = Candidate("a fit with no budget", self._voting(network))
        if budget < classes:
            return [plain]
        return [plain, budgeted(budget), budgeted(classes, last_resort=True)]

    def _voting(self, network: Any) -> Any:
        return VotingART(network, self.voters) if self.voters > 1 else network


def _clusterer(supervised: SupervisedART) -> FuzzyART:
    """A FuzzyART with those of the arguments that the user set."""
    defaults, estimator = SupervisedART().get_params(), FuzzyART()
    given = {k: v for k, v in supervised.get_params().items() if v != defaults[k]}
    for name in given.keys() - estimator.get_params().keys():
        raise InputError(f"--{name.replace('_', '-')} does not apply to --cluster")
    return estimator.set_params(**given | {"vigilance": supervised.vigilance})


def _is_lifelong(network: Any) -> bool:
    return network.get_params().get("dynamics") == Dynamics.LIFELONG  # a clusterer has none


def _with_spares(budget: int) -> int:
    """A lifelong memory in which a new class or two need displace nothing."""
    return budget + max(budget // 4, 2 * _NODES_A_CLASS)


def _fit_board(network: Any, board: str, features: int, samples: Samples) -> str:
    from artchip.boards.plan import node_budget  # Amaranth is slow to import

    if _is_lifelong(network):
        room = node_budget(network, board, features, len(samples.classes), spare_nodes=0)
        budget = min(network.budget or _MOST_ON_A_BOARD, max(1, 4 * room // 5))
        network.set_params(budget=budget, capacity=min(room, _with_spares(budget)))
        return f"The {board} holds {room:,} nodes. The model has room for {network.capacity:,}."
    most = node_budget(network, board, features, len(samples.classes))
    if samples.y is None:
        network.set_params(capacity=most)
    else:
        network.set_params(budget=min(most, network.budget or most))
    return f"The {board} holds {most:,} nodes, besides spare ones."
