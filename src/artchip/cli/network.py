"""The options that mirror the estimator's arguments."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, TypeVar

import typer

from artchip.errors import InputError

T = TypeVar("T")


def option(metavar: str | None, help: str, *names: str, **checks: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Network", **checks)


def values(name: str, text: str | None, kind: Callable[[str], T]) -> list[T]:
    """The items of an option such as `--bits 4,6,8`."""
    try:
        return [kind(item.strip()) for item in text.split(",")] if text is not None else []
    except ValueError:
        numbers = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{name} takes {numbers} with commas between, not {text!r}") from None


@dataclass(frozen=True)
class LearningOptions:
    vigilance: Annotated[
        str | None,
        option(
            "RHO|auto",
            "From 0 to 1. Higher makes more and smaller nodes. By default auto, and `train` "
            "tries a budget too.",
        ),
    ] = None
    beta: Annotated[float, option("BETA", "The learning rate, above 0 and at most 1.")] = 1.0
    dynamics: Annotated[
        Literal["flying", "flying-minus", "fixed", "free", "floating", "lifelong"] | None,
        option(
            "RULE",
            "The thesis' flying, flying-minus, fixed, free or floating vigilance. Or lifelong, "
            "which goes on learning in a full memory. By default flying, or with --board lifelong.",
        ),
    ] = None

    def params(self) -> dict[str, Any]:
        params = asdict(self)
        with suppress(TypeError, ValueError):
            params["vigilance"] = float(params["vigilance"])
        return params


@dataclass(frozen=True)
class FormatOptions:
    bits: Annotated[int | None, option("N", "Bits a feature, from 1 to 16. By default 8.")] = None
    frac_bits: Annotated[
        int | None,
        option("N", "More bits a weight. By default 2, or 0 if β is 1 and not lifelong."),
    ] = None
    arithmetic: Annotated[
        Literal["fixed", "float"], option(None, "Only fixed point can become a core.")
    ] = "fixed"

    def params(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class NetworkOptions:
    alpha: Annotated[
        float | None, option("ALPHA", "The choice parameter. By default 0.001; 0.125 if lifelong.")
    ] = None
    memory: Annotated[
        Literal["tags", "stacks"], option(None, "Supervised ART-I's memory, or ART-II's.")
    ] = "tags"
    commit: Annotated[
        Literal["fast", "slow"], option(None, "Whether a new node is its input, or learns it at β.")
    ] = "fast"
    choice: Annotated[
        Literal["weber", "difference"] | None,
        option(None, "The thesis' rule, by default, or one with no multiplier."),
    ] = None
    capacity: Annotated[int | None, option("N", "The size of a tag memory.")] = None
    stack_depth: Annotated[str | None, option("N|LIST", "The size of every stack, or of each.")] = (
        None
    )
    budget: Annotated[int | None, option("N", "Find the best model of at most N nodes.")] = None
    input_range: Annotated[
        str, option("RANGE", "What the codes span: auto, minmax or LOW,HIGH.")
    ] = "auto"
    epochs: Annotated[int, option("N", "Passes over the rows.")] = 1
    shuffle: Annotated[bool, option(None, "Learn the rows in a random order.")] = True
    seed: Annotated[int, option("N", "Seeds that order, and the hold-out.", min=0)] = 0

    def params(self) -> dict[str, Any]:
        params = asdict(self)
        params["random_state"] = params.pop("seed")
        if depths := values("--stack-depth", self.stack_depth, int):
            params["stack_depth"] = depths if len(depths) > 1 else depths[0]
        if "," in self.input_range:
            params["input_range"] = tuple(values("--input-range", self.input_range, float))
        return params


def params(*groups: LearningOptions | FormatOptions | NetworkOptions) -> dict[str, Any]:
    """The estimator's arguments, less those that the user left open."""
    every = {name: value for group in groups for name, value in group.params().items()}
    return {name: value for name, value in every.items() if value is not None}
