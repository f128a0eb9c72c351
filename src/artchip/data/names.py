"""The names of columns, bands and classes, and how one is found under another spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from artchip.errors import InputError
from artchip.wording import listing

LABEL_NAME = re.compile(r"(class|label|target|category|type|species|y)(e?s|[ _]?(name|id))?")


def tidy(text: object) -> str:
    """Text without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", str(text)).replace("\0", "").split())


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def name_key(name: str) -> str:
    return re.sub(r"[\s_.()\[\]-]+", "", fold(name))


def finder(
    names: Iterable[str], key: Callable[[str], str] = name_key
) -> Callable[[str], str | None]:
    """A look-up of the name itself or, failing that, of the only one with the same key."""
    keys = {name: key(name) for name in names}
    counts = Counter(keys.values())
    alike = {own: name for name, own in keys.items() if counts[own] == 1}
    return lambda name: name if name in keys else alike.get(key(name))


def select(choice: str, names: list[str], noun: str) -> list[str]:
    """Resolve a list such as "red,nir" or "1-5,7". A name comes before a number."""
    chosen, find = [], finder(names)
    for item in [choice] if find(choice) else [part.strip() for part in choice.split(",")]:
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if name := find(item):
            chosen.append(name)
        elif 1 <= first <= last <= len(names):
            chosen += names[first - 1 : last]
        else:
            raise InputError(
                f"there is no {noun} {item!r}; give a number from 1 to {len(names)}, "
                f"or one of {listing(names, 40)}"
            )
    if len(set(chosen)) < len(chosen):
        raise InputError(f"{choice!r} names a {noun} twice")
    return chosen


def distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for place, given in enumerate(names, 1):
        name = given or f"column {place}"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        unique.append(name)
    return unique
