"""Finding a model's bands in another scene, and reading them in the units that it learned."""

import math
import re
from dataclasses import replace

import numpy as np

from artchip.data import fills
from artchip.data.names import finder, fold, name_key
from artchip.data.scenes.scene import Scene
from artchip.data.schema import Schema, Units
from artchip.errors import InputError
from artchip.wording import counted, listing

_OUR_NAME = re.compile(r"(band|column) \d+")
_NUMBER = re.compile(r"(?<![a-z])(?:b|band|ch|channel)[ _.-]?0*(\d+a?)(?![a-z\d])")
_COLOUR = re.compile(
    r"\b(coastal|blue|green|red ?edge ?\d?|red|nir|swir ?\d?|pan|thermal|^[rgb]$)\b"
)
_UNDECLARED = 1.0, 0.0


def has_names(names: list[str]) -> bool:
    return not all(map(_OUR_NAME.fullmatch, names))


def match(
    scene: Scene, schema: Schema, choice: str | None, nodata: tuple[float, ...] = ()
) -> Scene:
    """The bands that hold a model's features, with its fill values and in its units."""
    wanted = len(schema.features)
    names = _find_bands(scene, schema) if choice is None else scene.choose(choice).names
    if len(names) != wanted:
        raise InputError(
            f"the model reads {counted(wanted, 'band')} ({listing(schema.features)}), not "
            f"{len(names)}; give the same bands as in training, or choose them with --bands"
        )
    scene = scene.only(names).filled(fills.declared(nodata, wanted, schema))
    return _converted(scene, schema.units) if schema.units else scene


def _find_bands(scene: Scene, schema: Schema) -> list[str]:
    """By name where both sides have names that can be compared, and otherwise by place."""
    placed = schema.by_place(scene.names) or scene.names
    if not (has_names(scene.names) and has_names(schema.columns)):
        return placed
    described = {band.description: band.name for band in scene.bands}
    spellings = [{name: name for name in scene.names}]
    if len(described) == len(scene.bands) and has_names(list(described)):
        spellings.append(described)
    moved = False
    for key in name_key, lambda n: _colour(n) or name_key(n), lambda n: _number(n) or name_key(n):
        for bands in spellings:
            found = [bands.get(own or "") for own in map(finder(bands, key), schema.features)]
            if all(found) and len(set(found)) == len(found):
                return [name for name in found if name]
            moved |= any(own not in (None, name) for own, name in zip(found, placed, strict=False))
    # A name that differs from the model's is harmless unless it says which band it is.
    differing = [pair for pair in zip(schema.features, placed, strict=False) if _differ(*pair)]
    if moved or any(map(_say_which, zip(*differing, strict=True))):
        raise InputError(
            f"the model reads {listing(schema.features)} and the scene has "
            f"{listing(scene.names)}; list the bands to use, in order, with --bands"
        )
    return placed


def _colour(name: str) -> str | None:
    words = re.sub(r"near ?infra ?red|near ir", "nir", re.sub(r"[\W_]+", " ", fold(name)))
    found = _COLOUR.search(words)
    return found and {"r": "red", "g": "green", "b": "blue"}.get(found[1], name_key(found[1]))


def _number(name: str) -> str | None:
    """B4 for B04, SR_B4 and Band 4 alike."""
    found = _NUMBER.search(fold(name))
    return found and f"b{found[1]}"


def _differ(one: str, other: str) -> bool:
    return not any(key(one) and key(one) == key(other) for key in (name_key, _colour, _number))


def _say_which(names: tuple[str, ...]) -> bool:
    """Single letters are too often just a, b and c."""
    return any(len(name) > 1 and (_colour(name) or _number(name)) for name in names)


def _converted(scene: Scene, learned: list[Units]) -> Scene:
    """Undo a change of scale or offset since training."""
    bands, doubtful = list(scene.bands), []
    for place, (band, units) in enumerate(zip(scene.bands, learned, strict=True)):
        old = units.scale, units.offset
        if units.scale and not all(map(_close, band.units, old)):
            scale, offset = band.units
            convert = scale / units.scale, (offset - units.offset) / units.scale
            bands[place] = replace(band, convert=convert)
            doubtful += [place] * (_UNDECLARED in (band.units, old))
    if doubtful and not _needs_converting(
        Scene([bands[n] for n in doubtful]), [learned[n] for n in doubtful]
    ):
        for place in doubtful:
            bands[place] = scene.bands[place]
    return Scene(bands)


def _close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6)


def _needs_converting(scene: Scene, learned: list[Units]) -> bool:
    """A file that declares no scale may hold true values, or may have lost its tags in a copy.

    Whichever reading lies within the training range is the right one.
    """
    shape = min(scene.grid.height, 128), min(scene.grid.width, 128)
    low, high = np.array([(units.low, units.high) for units in learned]).T
    misfits = []
    for reading in scene, Scene([replace(band, convert=None) for band in scene.bands]):
        values, valid = reading.read(shape=shape)
        X = values[:, valid].T
        misfits.append(np.mean((low > X) | (high < X)) if len(X) else 1)
    if min(misfits) < min(0.25, max(misfits) / 2):
        return bool(misfits[0] < misfits[1])
    band, units = scene.bands[0], learned[0]
    raise InputError(
        f"{band.name} has scale {band.units[0]:g} and offset {band.units[1]:g}, against "
        f"{units.scale:g} and {units.offset:g} in training, and its values do not tell whether "
        "that is so; give both scenes their true scale and offset, as with gdal_edit -scale"
    )
